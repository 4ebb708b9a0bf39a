"""Hands a translation unit to libclang with no headers but the project's own and our prelude."""

import re
from dataclasses import dataclass
from importlib import resources
from typing import TYPE_CHECKING, Any

from migrator.cxx.unit import Unit

if TYPE_CHECKING:
    from migrator.cxx.project import Project

PRELUDE = "/migrate-thc/prelude.h"
_FOLDER = "/migrate-thc/"
_KEEP_GOING = 0x200
_FLAGS = (
    *("-x", "cuda", "--cuda-host-only", "-nocudainc", "-nocudalib", "-nostdinc", "-std=c++17"),
    *("-ferror-limit=0", "-fno-spell-checking", "-w", "-include", PRELUDE),
)
_NOT_ASCII = re.compile(r"[^\0-\x7f]")


@dataclass(frozen=True)
class TranslationUnit:
    """The texts of a file and of all that it includes, each with the offsets of the real file."""

    texts: tuple[str, ...]

    @staticmethod
    def file_name(index: int) -> str:
        return f"{_FOLDER}{index}"

    @staticmethod
    def file_index(name: str) -> int | None:
        index = name.rpartition("/")[2]
        return int(index) if index.isdigit() else None


def translation_unit(project: "Project", root: Unit) -> TranslationUnit:
    """File `i` of the result is `project.closure(root)[i]`."""
    units = project.closure(root)
    index = {unit: number for number, unit in enumerate(units)}
    return TranslationUnit(tuple(_redirected(project, unit, index) for unit in units))


def _redirected(project: "Project", unit: Unit, index: dict[Unit, int]) -> str:
    """Point each include at our copy, or drop it, so that libclang never reads the disk."""
    text = list(_NOT_ASCII.sub("_", unit.text))
    targets = dict(project.includes(unit))
    by_start = {include.span.start: include for include in unit.directives.includes}
    for line in unit.directives.lines:
        directive = unit.code[line.start : line.end]
        if not re.match(r"\s*#\s*(include|import)", directive):
            continue
        include = by_start.get(line.start + directive.index("#"))
        target = targets.get(include) if include else None
        replacement = f'#include"{index[target]}"' if target is not None else ""
        width = line.end - line.start
        text[line.start : line.end] = replacement.ljust(width)[:width]
    return "".join(text)


def parse(source: TranslationUnit, extra_flags: tuple[str, ...] = ()) -> Any:
    """Runs in the worker. Returns a `clang.cindex.TranslationUnit`."""
    from clang import cindex

    prelude = resources.files(__package__).joinpath("prelude.h").read_text("ascii")
    files = [(source.file_name(number), text) for number, text in enumerate(source.texts)]
    return cindex.Index.create().parse(
        source.file_name(0),
        args=[*_FLAGS, *extra_flags],
        unsaved_files=[(PRELUDE, prelude), *files],
        options=_KEEP_GOING,
    )
