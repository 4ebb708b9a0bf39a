"""Runs operations.cpp.in on random shapes and strides, and records what the real TH computes.

    python tests/checks/th_tensor/oracle.py FOLDER

FOLDER is `torch` from the wheel of PyTorch 1.0.1 for Linux. It is linked against, not imported.
"""

import ctypes
import json
import re
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

HERE = Path(__file__).parent
RECORDED = HERE / "recorded.json"
OPERATIONS = (HERE / "operations.cpp.in").read_text()
ELEMENTS = {"Float": "float", "Double": "double", "Int": "int", "Long": "long", "Byte": "uint8_t"}
SEEDS = 24
DIGEST = 4
FAILS = "-" * DIGEST

PROLOGUE = """\
#include <TH/TH.h>
#include <algorithm>
#include <cstdio>
#include <string>
#include <vector>

static std::string report;
static unsigned seed;
static int below(int n) { return ((seed = seed * 1664525u + 1013904223u) >> 16) % n; }
static void say(double x) {
  char text[32];
  snprintf(text, sizeof text, x == (long)x ? "%.0f " : "%.4g ", x + 0.0);
  report += text;
}
"""
ENTRY = """
extern "C" const char* run_Float(const char* name, unsigned start) {
  report.clear();
  seed = start;
  try {
    of_Float::operate(name);
  } catch (const std::exception&) {
    return NULL;
  }
  return report.c_str();
}
"""


def is_floating(dtype):
    return dtype in ("Float", "Double")


def legacy_source():
    typed = f"namespace of_Float {{\n{OPERATIONS}}}\n{ENTRY}"
    return PROLOGUE + "".join(
        typed.replace("IS_FLOATING", "1").replace("Float", dtype).replace("float", element)
        if is_floating(dtype)
        else re.sub(r"(?s)#if IS_FLOATING.*?#endif", "", typed)
        .replace("Float", dtype)
        .replace("float", element)
        for dtype, element in ELEMENTS.items()
    )


def reports(library):
    """For each type and operation, what every seed gives; None where it throws."""
    loaded, found = ctypes.CDLL(str(library)), {}
    for dtype in ELEMENTS:
        run = loaded[f"run_{dtype}"]
        run.restype = ctypes.c_char_p
        text = OPERATIONS if is_floating(dtype) else OPERATIONS.partition("#if IS_FLOATING")[0]
        for name in re.findall(r'name == "(\w+)"', text):
            key = f"{dtype} {name}"
            seeds = (zlib.crc32(f"{key} {n}".encode()) for n in range(SEEDS))
            found[key] = [run(name.encode(), ctypes.c_uint(seed)) for seed in seeds]
    return found


def digests(library):
    return {
        key: "".join(
            FAILS if text is None else f"{zlib.crc32(text):08x}"[:DIGEST] for text in texts
        )
        for key, texts in reports(library).items()
    }


def compile_legacy(torch, source, output, *options):
    lib = torch.resolve() / "lib"
    flags = ["-std=c++14", "-w", "-D_GLIBCXX_USE_CXX11_ABI=0", f"-I{lib}/include", *options]
    link = [f"-L{lib}", f"-Wl,-rpath,{lib}", "-lcaffe2", "-lc10"]
    subprocess.run(["g++", *flags, source, "-o", output, *link], check=True)
    return output


def build_legacy(torch, folder):
    source = folder / "legacy.cpp"
    source.write_text(legacy_source())
    return compile_legacy(torch, source, folder / "legacy.so", "-shared", "-fPIC")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        results = digests(build_legacy(Path(sys.argv[1]), Path(scratch)))
    RECORDED.write_text(json.dumps(results, indent=0) + "\n")
