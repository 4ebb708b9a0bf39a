"""Runs loops.cpp.in on random shapes and strides, and records what the real TH's loops do.

    python -m tests.checks.th_loops.oracle FOLDER

FOLDER is `torch` from the wheel of PyTorch 1.0.1 for Linux. It is linked against, not imported.
"""

import ctypes
import json
import re
import sys
import tempfile
import zlib
from pathlib import Path

HERE = Path(__file__).parent
RECORDED = HERE / "recorded.json"
SOURCE = (HERE / "loops.cpp.in").read_text()
LOOPS = re.findall(r'name == "(\w+)"', SOURCE)
SEEDS = 120


def digests(library):
    """For each loop, a word for each seed: `-` where it throws."""
    run = ctypes.CDLL(str(library)).run
    run.restype = ctypes.c_char_p

    def digest(loop, number):
        text = run(loop.encode(), ctypes.c_uint(zlib.crc32(f"{loop} {number}".encode())))
        return "-" if text is None else f"{zlib.crc32(text):08x}"[:4]

    return {loop: " ".join(digest(loop, number) for number in range(SEEDS)) for loop in LOOPS}


if __name__ == "__main__":
    from tests.checks.th_tensor.oracle import compile_legacy

    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "legacy.cpp")
        source.write_text(SOURCE)
        options = ("-shared", "-fPIC", "-fopenmp")
        library = compile_legacy(Path(sys.argv[1]), source, source.with_suffix(".so"), *options)
        RECORDED.write_text(json.dumps(digests(library), indent=0) + "\n")
