"""The generated header: one for each extension, holding only the helpers that it calls."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from migrator.cxx.project import Project
from migrator.cxx.unit import Unit

HEADER_NAME = "migrate_thc_helpers.h"
PREAMBLE = "#pragma once\n"
_ATEN = "#include <ATen/ATen.h>\n"
_NEEDS = re.compile(r'^#include "(\w+)\.h"\n', re.MULTILINE)


def existing_header(project: Project, unit: Unit) -> Unit | None:
    found = (other for other in project.neighbours(unit) if other.path.name == HEADER_NAME)
    return next(found, None)


def missing_text(header_text: str, helpers: Iterable[str]) -> str:
    """What to append to the header so that it has all of `helpers`, and all that they call."""
    added = ""
    for helper in sorted(set(helpers)):
        if f" {helper}(" not in header_text + added:
            text = Path(__file__).with_name(f"{helper}.h").read_text("ascii")
            added += missing_text(header_text + added, _NEEDS.findall(text))
            if _ATEN in header_text + added:
                text = text.replace(_ATEN, "")
            added += "\n" + _NEEDS.sub("", text).lstrip()
    return added


def include_name(header: Path, includer: Path) -> str:
    return f'"{Path(os.path.relpath(header, includer.parent)).as_posix()}"'
