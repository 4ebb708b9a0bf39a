"""Records what old PyTorch computes for the calls in tests/fixtures/operator_calls.cpp.

    python scripts/record_operators.py OLD/1.0.1/bin/python OLD/1.1.0/bin/python ...

Give one interpreter for each release that names a section of that file.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

CALLS = Path(__file__).parents[1] / "tests/fixtures/operator_calls.cpp"
RESULTS = CALLS.with_suffix(".jsonl")
SECTION = re.compile(r"^  // section (\S+)\n", re.MULTILINE)
DESCRIBE = "import torch; print(torch.__version__.split('+')[0].split('.post')[0], *torch.__path__)"


def run_on(torch: Path, program: str) -> str:
    lib = torch / "lib"
    include = torch / "include" if (torch / "include").exists() else lib / "include"
    libraries = [
        f"-l{name}" for name in ("caffe2", "torch", "c10") if any(lib.glob(f"lib{name}.*"))
    ]
    with tempfile.TemporaryDirectory() as folder:
        source, binary = Path(folder, "calls.cpp"), Path(folder, "calls")
        source.write_text(program)
        flags = ["-std=c++14", "-w", "-fpermissive", "-D_GLIBCXX_USE_CXX11_ABI=0", f"-I{include}"]
        flags += ["-include", "stdexcept", "-include", "limits"]
        link = [f"-L{lib}", f"-Wl,-rpath,{lib},--no-as-needed,--allow-shlib-undefined", *libraries]
        subprocess.run(["g++", *flags, source, "-o", binary, *link], check=True)
        return subprocess.check_output([binary], text=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="+")
    pythons = parser.parse_args().pythons
    described = (subprocess.check_output([python, "-c", DESCRIBE], text=True) for python in pythons)
    folders = dict(line.strip().split(maxsplit=1) for line in described)
    head, *sections, _, tail = SECTION.split(CALLS.read_text())
    calls = dict(zip(sections[::2], sections[1::2], strict=True))
    if missing := calls.keys() - folders.keys():
        parser.error(f"no interpreter has PyTorch {', '.join(sorted(missing))}")
    printed = [run_on(Path(folders[release]), head + calls[release] + tail) for release in calls]
    RESULTS.write_text("".join(printed))


if __name__ == "__main__":
    main()
