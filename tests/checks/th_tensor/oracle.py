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
OPERATIONS = (HERE / "tensors.cpp.in").read_text() + (HERE / "operations.cpp.in").read_text()
ELEMENTS = {"Float": "float", "Double": "double", "Int": "int", "Long": "long", "Byte": "uint8_t"}
SEEDS = 24
DIGEST = 4
FAILS = "-" * DIGEST
THROWN = "threw: "
# TH's fill and zero took a few views with gaps for dense ones, and wrote beside their elements.
FAULTS_OF_TH = {
    ("Double newWithTensor", 5),
    ("Double select", 4),
    ("Int newClone", 19),
    ("Long fill", 19),
}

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
_MEMORY = {
    "cpu": """
template <class T> std::vector<T> load(T* data, long count) {
  return std::vector<T>(data, data + count);
}
template <class T> void store(T* data, std::vector<T>& values) {
  std::copy(values.begin(), values.end(), data);
}
""",
    "cuda": """
template <class T> at::Tensor row_at(T* data, long count, at::DeviceType device) {
  return at::from_blob(data, {count}, at::dtype<T>().device(device));
}
template <class T> std::vector<T> load(T* data, long count) {
  std::vector<T> values(count);
  if (count) row_at(values.data(), count, at::kCPU).copy_(row_at(data, count, at::kCUDA));
  return values;
}
template <class T> void store(T* data, std::vector<T>& values) {
  long count = values.size();
  if (count) row_at(data, count, at::kCUDA).copy_(row_at(values.data(), count, at::kCPU));
}
""",
}
_ENTRY = """
extern "C" const char* run_DEVICE_Float(const char* name, unsigned start) {
  report.clear();
  seed = start;
  try {
    operate(name);
  } catch (const std::exception& error) {
    report = std::string("threw: ") + error.what();
  }
  return report.c_str();
}
"""


def is_floating(dtype):
    return dtype in ("Float", "Double", "Half")


def operations(dtype):
    floating = r"(?s)#if IS_FLOATING\n(.*?)#endif\n"
    return re.sub(floating, r"\1" if is_floating(dtype) else "", OPERATIONS)


def typed_source(dtype, device):
    """THC's functions are TH's under other names, with the state before their arguments."""
    text = operations(dtype) + _ENTRY.replace("DEVICE", device)
    text = text.replace("Float", dtype).replace("float", ELEMENTS.get(dtype, "at::Half"))
    if device == "cuda":
        text = re.sub(r"\bTH(?:Float)?(\w*(?:Tensor|Storage))", r"THCuda\1", text)
        text = re.sub(r"\bTHCuda\w+\(", r"\g<0>state, ", text).replace("state, )", "state)")
    return f"namespace {device}_{dtype} {{{_MEMORY[device]}\n{text}}}\n"


def legacy_source():
    return PROLOGUE + "".join(typed_source(dtype, "cpu") for dtype in ELEMENTS)


def names(dtype):
    return re.findall(r'name == "(\w+)"', operations(dtype))


def reports(library, dtype, device="cpu", without=()):
    """For each operation, what every seed gives. Half takes the seeds of Float."""
    run, found = ctypes.CDLL(str(library))[f"run_{device}_{dtype}"], {}
    run.restype = ctypes.c_char_p
    for name in (name for name in names(dtype) if name not in without):
        key = f"{dtype.replace('Half', 'Float')} {name}"
        seeds = (zlib.crc32(f"{key} {n}".encode()) for n in range(SEEDS))
        found[name] = [run(name.encode(), ctypes.c_uint(seed)).decode() for seed in seeds]
    return found


def digest(text):
    return FAILS if text.startswith(THROWN) else f"{zlib.crc32(text.encode()):08x}"[:DIGEST]


def digests(library):
    return {
        f"{dtype} {name}": "".join(map(digest, texts))
        for dtype in ELEMENTS
        for name, texts in reports(library, dtype).items()
    }


def recorded():
    return {
        key: [text[at : at + DIGEST] for at in range(0, len(text), DIGEST)]
        for key, text in json.loads(RECORDED.read_text()).items()
    }


def listed(differing):
    """One seed of each operation, for a failed test."""
    last = {name: f"{name}, seed {seed}: {text[:600]}" for (name, seed), text in differing.items()}
    return "\n".join([f"{len(differing)} results differ", *last.values()])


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
