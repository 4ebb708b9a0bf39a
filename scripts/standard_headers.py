"""Find out by experiment which standard names each header brings.

    python -m scripts.standard_headers --compiler g++ --compiler NEWER --cuda HOME --cuda OTHER

A header brings a name only if it does so with each compiler and each toolkit that is given.
PyTorch's headers are those of the installed release.
"""

import argparse
import json
import re
import subprocess
import sysconfig
import tempfile
from importlib.util import find_spec
from pathlib import Path

import tomli

from migrator.catalogue.standard import DATA
from migrator.program.cxx.headers import BRINGS, CUDA_LANGUAGE

SUBJECTS = tomli.loads(Path(__file__).with_suffix(".toml").read_text())
STANDARDS = (14, 20)
_MARKER_OR_INCLUDE = re.compile(r'^#(?: \d+ "(.*)"|include [<"](.*)[>"])', re.MULTILINE)
_SYSTEM_FOLDER = re.compile(r"/usr/include/(?!python)|/usr/lib/gcc/|.*/(include/c\+\+|sysroot)/")


def probes() -> dict[str, tuple[str, str]]:
    """For each name, its own header and a line that compiles only where the name can be used."""
    found = {}
    for header, names in SUBJECTS["macros"].items():
        found |= {name: (header, f"#ifndef {name}\nmissing x;\n#endif") for name in names.split()}
    for header, names in SUBJECTS["c"].items():
        for name in names.split():
            found[name] = header, f"using ::{name};"
            found[f"std::{name}"] = header, f"using std::{name};"
    for header, names in SUBJECTS["std"].items():
        for written in names.split():
            # Many headers declare a class that they do not define.
            name, is_class, _ = written.partition("<")
            size = f"auto size = sizeof(std::{written.removesuffix('<>')});"
            found[f"std::{name}"] = header, size if is_class else f"using std::{name};"
    return found


def usable(compiler: str, standard: int, header: str) -> set[str]:
    lines = probes()
    source = f"#include <{header}>\n" + "".join(
        f'#line 1 "probe {name}"\nnamespace probe_{number} {{\n{line}\n}}\n'
        for number, (name, (_, line)) in enumerate(lines.items())
    )
    command = [compiler, f"-std=c++{standard}", "-fsyntax-only", "-w", "-xc++", "-"]
    command += ["-fdiagnostics-plain-output", "--param=cxx-max-namespaces-for-diagnostic-help=1"]
    errors = subprocess.run(command, input=source, capture_output=True, text=True).stderr
    if "fatal error" in errors:
        return set()
    return lines.keys() - set(re.findall(r"^probe (\S+?):\d+:\d+: error", errors, re.MULTILINE))


def system_includes(header: str, cuda: Path) -> set[str] | None:
    """The system's headers that a library's header asks for. None if it cannot be included."""
    [torch] = _folders("torch")
    folders = [*cuda.glob("targets/*/include"), cuda / "include", cuda / "include/cccl"]
    folders += [Path(sysconfig.get_path("include"))]
    folders += [torch / "include", torch / "include/torch/csrc/api/include"]
    folders += [path for root in _folders("nvidia") for path in root.glob("*/include")]
    flags = ["-E", "-std=c++20", *(f"-I{folder}" for folder in folders)]
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "probe.cpp")
        source.write_text("" if header == CUDA_LANGUAGE else f"#include <{header}>\n")
        if header == CUDA_LANGUAGE or re.match(r"thrust/|cuda/|cooperative|mma|.*\.cuh", header):
            command = [str(cuda / "bin/nvcc"), "-x", "cu", "-arch=sm_80", "-Xcompiler=-dI"]
        else:
            command = ["g++", "-dI", "-fdirectives-only"]
        result = subprocess.run([*command, *flags, source], capture_output=True, text=True)
    found, is_library = set(), True
    for file, included in _MARKER_OR_INCLUDE.findall(result.stdout):
        if file:
            is_library = not _SYSTEM_FOLDER.match(file)
        elif is_library:
            found.add(included)
    return None if result.returncode else found


def library_includes(system: list[str], homes: list[Path]) -> dict[str, str]:
    libraries = {*SUBJECTS["libraries"].split(), *BRINGS}.difference(system)
    includes = {}
    for header in sorted(libraries):
        # What PyTorch's own headers ask for hardly depends on the toolkit.
        is_torchs = re.match(r"(torch|ATen|c10|THC|pybind11)/.*\.h$|Python", header)
        toolkits = homes[:1] if is_torchs else homes
        answers = [a for cuda in toolkits if (a := system_includes(header, cuda)) is not None]
        if answers:
            includes[header] = " ".join(sorted(set(system).intersection(*answers)))
        print(header, len(answers), flush=True)
    return includes


def _folders(package: str) -> list[Path]:
    spec = find_spec(package)
    return [Path(folder) for folder in spec.submodule_search_locations or ()] if spec else []


def _version(program: str | Path) -> str:
    text = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    return str(re.findall(r"\d+\.\d+\.\d+", text)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--compiler", action="append", required=True, help="a g++")
    parser.add_argument("--cuda", action="append", required=True, type=Path, help="a CUDA_HOME")
    options = parser.parse_args()
    homes = {name: header for name, (header, _) in probes().items()}
    system = sorted({*homes.values(), *SUBJECTS["system"].split()})
    brings: dict[int, dict[str, str]] = {standard: {} for standard in STANDARDS}
    for header in system:
        for standard in STANDARDS:
            names = set(homes).intersection(
                *(usable(c, standard, header) for c in options.compiler)
            )
            brings[standard][header] = " ".join(_grouped(names, homes))
        print(header, flush=True)
    data = {
        "g++": [_version(compiler) for compiler in options.compiler],
        "nvcc": [_version(cuda / "bin/nvcc") for cuda in options.cuda],
        "names": {
            h: " ".join(n for n in homes if homes[n] == h) for h in sorted({*homes.values()})
        },
        "brings": brings,
        "includes": library_includes(system, options.cuda),
    }
    DATA.write_text(json.dumps(data, indent=1) + "\n")


def _grouped(names: set[str], homes: dict[str, str]) -> list[str]:
    """`<header>` stands for all of that header's names."""
    whole = set(homes.values()) - {homes[name] for name in homes.keys() - names}
    return sorted({f"<{homes[name]}>" if homes[name] in whole else name for name in names})


if __name__ == "__main__":
    main()
