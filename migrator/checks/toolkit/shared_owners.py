"""A `shared_ptr` that takes over a `unique_ptr` to a type made of libcu++'s."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Fix, Match, NeedsHelper
from migrator.core.memo import remembered
from migrator.program.cxx.dtypes.definitions import declaration_of
from migrator.program.cxx.variables import assigned_to
from migrator.rule.editing import Part, splice
from migrator.rule.site import File
from migrator.rule.toolkit import is_in_extension
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.functions import Function, functions_in
from migrator.syntax.cxx.unit import Unit

# Only a template argument brings a namespace into the lookup.
_IN_TEMPLATE = re.compile(r"[<,]\s*(?:thrust::(?:pair|tuple)|(?:::)?cuda::std::\w+)\s*<")
_RETURNS_UNIQUE = re.compile(r"\breturn\s+std::(?:unique_ptr|make_unique)\b")
_MESSAGE = "A `unique_ptr` to a type that involves Thrust's `pair` does not convert to `shared_ptr`"


def conversions(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    makers = {
        function.name.word
        for other in project.visible(unit)
        if "unique_ptr" in other.words or "make_unique" in other.words
        for function in _makers(other)
    }
    if not makers or not is_in_extension(file):
        return
    for call in project.uses(project.visible(unit), *sorted(makers)):
        owner = assigned_to(call.unit, call.whole) if call.arguments else None
        if owner and (declared := _shared_pointer(file, owner)):
            parts: list[Part] = ["migrate_thc::shared_from(", call.whole, ")"]
            helper = NeedsHelper(call.unit.path, call.offset, "shared_from")
            fix = Fix((*splice(call.unit, call.whole, parts), helper))
            yield Match(unit.path, declared.span, _MESSAGE, fix)


@remembered
def _makers(unit: Unit) -> list[Function]:
    def gives_unique(function: Function) -> bool:
        head = function.head
        is_deduced = "auto" in head and _RETURNS_UNIQUE.search(unit.code, *function.body)
        return bool(is_deduced) or ("unique_ptr" in head and "&" not in head)

    return list(filter(gives_unique, functions_in(unit))) if _IN_TEMPLATE.search(unit.code) else []


def _shared_pointer(file: File, use: Name) -> Name | None:
    """Its declaration, if that is in this file."""
    declaration = declaration_of(file.project, use)
    if declaration is None or declaration.unit is not file.unit:
        return None
    is_shared = re.match(r"(std::)?shared_ptr\b", file.unit.text_of(declaration.type_node))
    return declaration.name if is_shared else None
