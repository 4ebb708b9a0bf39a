"""Code that is compiled once for each element type, with that type as a macro."""

import re
from collections.abc import Iterator

from migrator.core.memo import remembered
from migrator.syntax.cxx.unit import Unit

GENERIC_FILE = ("TH_GENERIC_FILE", "THC_GENERIC_FILE")
_TYPE_MACRO = re.compile(r"^[ \t]*#[ \t]*(define|undef)[ \t]+(real|scalar_t)\b", re.MULTILINE)


def is_under_type_macro(unit: Unit, offset: int) -> bool:
    """PyTorch's headers use both names, so none of them may be included here."""
    lines = _type_macros(unit)
    return "define" in {line[2]: line[1] for line in lines if line.start() < offset}.values()


def is_generic(unit: Unit) -> bool:
    return not unit.words.isdisjoint(GENERIC_FILE) and any(
        branch.test == f"!defined({word})"
        for branch in unit.directives.branches
        for word in GENERIC_FILE
    )


@remembered
def _type_macros(unit: Unit) -> Iterator[re.Match[str]]:
    return _TYPE_MACRO.finditer(unit.code)
