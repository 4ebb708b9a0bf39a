"""Records what the expressions of expressions.toml give on each release of PyTorch.

    python -m scripts.behaviour.record [--only python|cxx] PYTHON...

Each PYTHON is an interpreter that has another release, the oldest first. A recording lists, for
each expression, the releases in which its result changed.
"""

import argparse
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import tomli

HERE = Path(__file__).parent
RECORDINGS = HERE.parents[1] / "tests/checks/arithmetic"
TABLE: dict[str, Any] = tomli.loads((HERE / "expressions.toml").read_text())
PRELUDE = (HERE / "program.cpp.in").read_text()
_CHOICES = {"$T": "tensors", "$U": "tensors", "$I": "integers", "$N": "numbers"}
_DESCRIBE = "import torch as t; print(t.__version__, *t.__path__, +t._C._GLIBCXX_USE_CXX11_ABI)"


def expressions(language: str) -> Iterator[str]:
    for template in TABLE[language]["expressions"]:
        holes = [hole for hole in _CHOICES if hole in template]
        for chosen in product(*(TABLE[_CHOICES[hole]] for hole in holes)):
            text = template
            for hole, choice in zip(holes, chosen, strict=True):
                text = text.replace(hole, choice)
            yield text


def probe(name: str, expression: str) -> str:
    """A C++ function that gives the expression's value, on one line."""
    operands = TABLE["cxx"]["operands"].items()
    made = [f"auto {word} = {how}" for word, how in operands if word in expression]
    *statements, last = expression.split("; ")
    return f"at::Tensor {name}() {{ {'; '.join([*made, *statements, f'return {last}'])}; }}\n"


def main_function(probes: Sequence[str]) -> str:
    return "int main() {\n" + "".join(f"  show({name});\n" for name in probes) + "}\n"


def _output(*command: str | Path, given: str = "") -> str:
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


def _in_python(python: str) -> list[str]:
    asked = {"operands": TABLE["python"]["operands"], "expressions": list(expressions("python"))}
    results: list[str] = []
    while len(results) < len(asked["expressions"]):
        command = [python, str(HERE / "evaluate.py"), str(len(results))]
        try:
            results += _output(*command, given=json.dumps(asked)).splitlines()
        except subprocess.CalledProcessError as error:
            if error.returncode > 0:
                raise
            results += [*error.stdout.splitlines(), "raises"]  # some releases abort instead
    return results


def _in_cxx(release: str, torch: Path, abi: str) -> list[str]:
    texts = list(expressions("cxx"))
    include = next(
        folder for folder in (torch / "include", torch / "lib/include") if folder.is_dir()
    )
    wanted = (
        ("torch_cpu", "c10")
        if (torch / "lib/libtorch_cpu.so").exists()
        else ("torch", "caffe2", "c10")
    )
    flags = ["-w", "-fpermissive", "-include", "stdexcept", "-include", "limits"]
    flags += [
        f"-std=c++{14 if release.startswith('1.') else 20}",
        f"-D_GLIBCXX_USE_CXX11_ABI={abi}",
    ]
    flags += [f"-I{include}", f"-I{include}/torch/csrc/api/include", f"-Wl,-rpath,{torch}/lib"]
    flags += ["-Wl,--allow-shlib-undefined"]  # some wheels leave MKL or the CUDA driver open
    libraries = [str(path) for name in wanted for path in torch.glob(f"lib/lib{name}.so*")]
    # A failed attempt costs a whole compilation, so what is known to fail is left out at once.
    has_floor_divide = "floor_divide" in "".join(
        p.read_text() for p in include.glob("ATen/Functions.h")
    )
    refused = {n for n, text in enumerate(texts) if "floor_divide" in text and not has_floor_divide}
    with tempfile.TemporaryDirectory() as scratch:
        source, program = Path(scratch, "probes.cpp"), Path(scratch, "probes")
        while True:
            kept = [number for number in range(len(texts)) if number not in refused]
            probes = "".join(f'#line {n + 1} "probe"\n{probe(f"p{n}", texts[n])}' for n in kept)
            source.write_text(PRELUDE + probes + main_function([f"p{n}" for n in kept]))
            try:
                _output("g++", *flags, source, "-o", program, *libraries)
                break
            except subprocess.CalledProcessError as error:
                lines = {
                    int(n) - 1 for n in re.findall(r"^probe:(\d+):", error.stderr, re.MULTILINE)
                }
                if lines <= refused:
                    raise SystemExit(error.stderr) from error
                refused |= lines
        results = dict(zip(kept, _output(program).splitlines(), strict=True))
    return [results.get(number, "does not compile") for number in range(len(texts))]


def _write(language: str, results: Mapping[str, list[str]]) -> None:
    lines = []
    for number, text in enumerate(expressions(language)):
        changes: dict[str, str] = {}
        for release, values in results.items():
            if [values[number]] != list(changes.values())[-1:]:
                changes[release] = values[number]
        # What never changed in C++ shows that a fix leaves it so. In Python it is only bulk.
        if len(changes) > 1 or language == "cxx":
            lines.append(f"{json.dumps(text)}: {json.dumps(changes)}")
    body = ",\n".join(lines)
    text = f'{{"releases": {json.dumps(list(results))}, "results": {{\n{body}\n}}}}\n'
    (RECORDINGS / f"recorded_{language}.json").write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("python", "cxx"))
    parser.add_argument("pythons", nargs="+")
    options = parser.parse_args()
    for language in [options.only] if options.only else ["python", "cxx"]:
        results = {}
        for python in options.pythons:
            version, folder, abi = _output(python, "-c", _DESCRIBE).split()
            release = ".".join(version.split(".")[:2])
            is_cxx = language == "cxx"
            results[release] = _in_cxx(release, Path(folder), abi) if is_cxx else _in_python(python)
            _write(language, results)


if __name__ == "__main__":
    main()
