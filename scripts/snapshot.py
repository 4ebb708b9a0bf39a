"""Records the JSON, the diff and the exit status of dry runs, to compare two versions of the tool.

python -m scripts.snapshot OUT [FOLDER_OF_CHECKOUTS] [--only GLOB ...] [--mode MODE ...]
diff -r BEFORE AFTER
"""

import argparse
import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from migrator import MigrateError, migrate
from migrator.cli import exit_status
from migrator.reports import View, diff, render
from tests.support.examples import CASES

MODES = ("default", "unsafe", "hook")
# What pre-commit hands to the hook.
_HOOKED = {".c", ".cc", ".cpp", ".cxx", ".cu", ".cuh", ".h", ".hh", ".hpp", ".py"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("checkouts", type=Path, nargs="?")
    parser.add_argument("--only", nargs="+", default=["*"], help="checkouts or `example-RULE-N`")
    parser.add_argument("--mode", nargs="+", choices=MODES, default=MODES)
    given = parser.parse_args()
    out = given.out.resolve()
    out.mkdir(parents=True, exist_ok=True)
    checkouts = given.checkouts and given.checkouts.resolve()
    for name, folder in _trees(checkouts, given.only):
        os.chdir(folder)
        for mode in given.mode:
            (out / f"{name}.{mode}").write_bytes(_record(mode))
        os.chdir(out)


def _trees(checkouts: Path | None, only: Sequence[str]) -> Iterator[tuple[str, Path]]:
    def is_wanted(name: str) -> bool:
        return any(fnmatch(name, pattern) for pattern in only)

    for case in (case for case in CASES if is_wanted(f"example-{case.id}")):
        with tempfile.TemporaryDirectory() as folder:
            for name, text in case.files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text)
            yield f"example-{case.id}", Path(folder)
    for checkout in sorted(checkouts.iterdir()) if checkouts else ():
        if checkout.is_dir() and is_wanted(checkout.name):
            yield checkout.name, checkout


def _record(mode: str) -> bytes:
    options: dict[str, Any] = {"isolated": True, "jobs": 1, "unsafe_fixes": mode == "unsafe"}
    paths = [Path()]
    if mode == "hook":
        paths = sorted(p for p in Path().rglob("*") if p.suffix in _HOOKED and p.is_file())
        options["force_exclude"] = True
    try:
        result = migrate(paths, **options)
    except MigrateError as error:
        return f"exit 2: {error}\n".encode()
    report = json.loads(render("json", result, View()))
    lines = [f"exit {exit_status(result):d}", *result.errors]
    # An item on each line keeps the differences short.
    for key, value in report.items():
        items = value if isinstance(value, list) else [value]
        lines += [f"{key}: {json.dumps(item)}" for item in items]
    return "\n".join([*lines, ""]).encode(errors="replace") + diff.patch(result.changes)


if __name__ == "__main__":
    main()
