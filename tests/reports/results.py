"""Results built by hand, so that the reports are tested apart from the engine."""

from dataclasses import replace
from pathlib import Path

from migrator import FileChange, Finding, Result, Severity

_FINDING = Finding(
    rule="some-rule",
    severity=Severity.BLOCKER,
    path="src/a.cpp",
    line=12,
    column=3,
    end_line=12,
    end_column=9,
    message="`THGone` was removed",
    help="Call something else.",
    fix=None,
    applied=False,
    source_line="  THGone(x);",
)


def finding(**fields):
    return replace(_FINDING, **fields)


def fixed(**fields):
    return finding(**{"fix": "safe", "planned": True, **fields})


def change(before=b"old\n", after=b"new\n", path="src/a.cpp"):
    return FileChange(path, Path(path), before, after)


def result(*findings, **fields):
    defaults = {"changes": (), "left_alone": (), "applied": False, "files_checked": 3}
    return Result(findings, **(defaults | fields))
