"""Records what old PyTorch computes for the calls in tests/fixtures/python_calls.py.

    python scripts/record_python_calls.py OLD/1.0.1/bin/python OLD/1.1.0/bin/python ...

Give one interpreter for each release that starts the name of a function there.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path

CALLS = Path(__file__).parents[1] / "tests/fixtures/python_calls.py"
RESULTS = CALLS.with_suffix(".jsonl")
PREFIX = "import torch; print('in_{}_{}_'.format(*torch.__version__.split('.')))"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="+")
    given = parser.parse_args().pythons
    pythons = {subprocess.check_output([p, "-c", PREFIX], text=True).strip(): p for p in given}
    prefixes = set(re.findall(r"def (in_\d+_\d+_)", CALLS.read_text()))
    if missing := prefixes - pythons.keys():
        parser.error(f"no interpreter is given for {', '.join(sorted(missing))}")
    printed = (subprocess.check_output([pythons[p], CALLS, p]) for p in sorted(prefixes))
    cases = (case for text in printed for case in json.loads(text).items())
    RESULTS.write_text("".join(f"{json.dumps(case)}\n" for case in cases))


if __name__ == "__main__":
    main()
