"""Hands a translation unit to libclang with no headers but the project's own and our prelude."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from migrator.core.fixes import Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.clang.expansion import check_expansions
from migrator.syntax.cxx.preprocessor import Include
from migrator.syntax.cxx.unit import Unit

if TYPE_CHECKING:
    from migrator.program.project import Project

PRELUDE = "/migrate-thc/prelude.h"
_FOLDER = "/migrate-thc/"
_KEEP_GOING = 0x200
_RECORD_PREPROCESSING = 0x1
_FLAGS = (
    *("-x", "cuda", "--cuda-host-only", "-nocudainc", "-nocudalib", "-nostdinc", "-std=c++17"),
    *("-ferror-limit=0", "-fno-spell-checking", "-w", "-include", PRELUDE),
)
_NOT_ASCII = lazy_regex(r"[^\0-\x7f]")


@lazy_dataclass(frozen=True)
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


@remembered
def translation_unit(project: "Project", root: Unit) -> TranslationUnit:
    """File `i` of the result is `project.closure(root)[i]`."""
    units = project.closure(root)
    index = {unit: number for number, unit in enumerate(units)}
    return TranslationUnit(tuple(_redirected(project, unit, index) for unit in units))


def _redirected(project: "Project", unit: Unit, index: dict[Unit, int]) -> str:
    """Point each include at our copy, or drop it, so that libclang never reads the disk."""
    text = unit.text if unit.text.isascii() else _NOT_ASCII.sub("_", unit.text)
    pieces, position = [], 0
    targets = dict(project.includes(unit))
    for line, include in _include_lines(unit):
        target = targets.get(include) if include else None
        replacement = f'#include"{index[target]}"' if target is not None else ""
        width = line.end - line.start
        pieces += [text[position : line.start], replacement.ljust(width)[:width]]
        position = line.end
    return "".join(pieces) + text[position:]


@remembered
def _include_lines(unit: Unit) -> Iterator[tuple[Span, Include | None]]:
    by_start = {include.span.start: include for include in unit.directives.includes}
    for line in unit.directives.lines:
        directive = unit.code[line.start : line.end]
        if re.match(r"\s*#\s*(include|import)", directive):
            yield line, by_start.get(line.start + directive.index("#"))


def parse(
    source: TranslationUnit,
    extra_flags: tuple[str, ...] = (),
    *,
    prelude: str = "",
    keep_skipped: bool = False,
) -> Any:
    """Runs in the worker. Returns a `clang.cindex.TranslationUnit`.

    `prelude` is a text to use in place of prelude.h. `skipped_ranges` needs `keep_skipped`.
    """
    from clang import cindex

    check_expansions(source.texts)
    headers = [
        (PRELUDE, prelude or _own_header("prelude.h")),
        (f"{_FOLDER}language.h", _own_header("language.h")),
    ]
    files = [(source.file_name(number), text) for number, text in enumerate(source.texts)]
    return cindex.Index.create().parse(
        source.file_name(0),
        args=[*_FLAGS, *extra_flags],
        unsaved_files=[*headers, *files],
        options=_KEEP_GOING | (_RECORD_PREPROCESSING if keep_skipped else 0),
    )


def skipped_ranges(parsed: Any, file: int) -> list[Span]:
    """Runs in the worker. The `#if` branches not taken, which the bindings have no call for."""
    library = _library_with_skipped_ranges()
    found = library.clang_getSkippedRanges(parsed, parsed.get_file(TranslationUnit.file_name(file)))
    listed = found.contents.ranges[: found.contents.count]
    spans = [Span(skipped.start.offset, skipped.end.offset) for skipped in listed]
    library.clang_disposeSourceRangeList(found)
    return spans


@cache
def _library_with_skipped_ranges() -> Any:
    import ctypes

    from clang import cindex

    class Ranges(ctypes.Structure):
        _fields_ = (("count", ctypes.c_uint), ("ranges", ctypes.POINTER(cindex.SourceRange)))

    cindex.conf.lib.clang_getSkippedRanges.restype = ctypes.POINTER(Ranges)
    return cindex.conf.lib


def _own_header(name: str) -> str:
    return Path(__file__).with_name(name).read_text("ascii")
