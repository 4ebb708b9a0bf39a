"""TH's loop macros become those of the generated header, which give a body the same variables."""

from collections.abc import Iterator
from typing import NamedTuple

from migrator.checks.th_tensor.boundaries import is_c
from migrator.checks.th_tensor.names import Family
from migrator.checks.th_tensor.values import Other, THValues
from migrator.core.fixes import Change, Edit, Fix, Match, NeedsHelper, Unfixable
from migrator.core.memo import remembered
from migrator.program.cxx.former_c import was_c
from migrator.program.cxx.scopes import innermost
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.rule.editing import insert, replace
from migrator.rule.helpers import HEADER_NAME
from migrator.rule.liveness import target_may_compile
from migrator.rule.ownership import Owner, owner_of
from migrator.rule.site import Site
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.lexical import WORD

_ELEMENTS, _SLICES, _PARALLEL = "APPLY_TO_ELEMENTS", "APPLY_TO_SLICES", "APPLY_IN_PARALLEL"
_SAME_SLICES = "CHECK_SAME_SLICES"


class _Successor(NamedTuple):
    name: str
    helper: str
    arguments: int
    tensors: tuple[int, ...] = ()
    """Their places among the arguments."""


_MACROS = {
    "TH_TENSOR_APPLY": _Successor(_ELEMENTS, _ELEMENTS, 3, (1,)),
    "TH_TENSOR_APPLY2": _Successor(f"{_ELEMENTS}2", _ELEMENTS, 5, (1, 3)),
    "TH_TENSOR_APPLY3": _Successor(f"{_ELEMENTS}3", _ELEMENTS, 7, (1, 3, 5)),
    "TH_TENSOR_APPLY_D": _Successor(f"{_ELEMENTS}_D", _ELEMENTS, 4, (1,)),
    "TH_TENSOR_APPLY2_D": _Successor(f"{_ELEMENTS}2_D", _ELEMENTS, 6, (1, 3)),
    "TH_TENSOR_APPLY3_D": _Successor(f"{_ELEMENTS}3_D", _ELEMENTS, 8, (1, 3, 5)),
    "__TH_TENSOR_APPLYX_PREAMBLE": _Successor(f"{_ELEMENTS}_BEGIN", _ELEMENTS, 4, (1,)),
    "__TH_TENSOR_APPLYX_UPDATE_COUNTERS": _Successor(f"{_ELEMENTS}_NEXT", _ELEMENTS, 2),
    "TH_TENSOR_DIM_APPLY": _Successor(_SLICES, _SLICES, 4, (1,)),
    "TH_TENSOR_DIM_APPLY2": _Successor(f"{_SLICES}2", _SLICES, 6, (1, 3)),
    "TH_TENSOR_DIM_APPLY3": _Successor(f"{_SLICES}3", _SLICES, 9, (1, 3, 5)),
    "TH_TENSOR_DIM_APPLY3_SIZE_EQ_EXCEPT_DIM": _Successor(_SAME_SLICES, _SLICES, 4),
    "TH_TENSOR_APPLY2_OMP": _Successor(f"{_PARALLEL}2", _PARALLEL, 9, (4, 6)),
    "TH_TENSOR_APPLY3_OMP": _Successor(f"{_PARALLEL}3", _PARALLEL, 12, (5, 7, 9)),
    "TH_TENSOR_APPLY_REDUCTION_OMP": _Successor("REDUCE_IN_PARALLEL", _PARALLEL, 5, (1,)),
}
# Also in a loop macro of the project's own, since one body may serve both kinds.
_VARIABLES = {
    "TH_TENSOR_APPLY_hasFinished": f"{_ELEMENTS}_finished",
    "TH_TENSOR_dim_index": f"{_ELEMENTS}_dim",
    "TH_TENSOR_DIM_APPLY_hasFinished": f"{_SLICES}_finished",
    "TH_TENSOR_DIM_APPLY_counter": f"{_SLICES}_counter",
    "TH_TENSOR_DIM_APPLY_i": f"{_SLICES}_i",
}
_RETURN_IF_EMPTY = ("TH_TENSOR_DIM_APPLY2", "TH_TENSOR_DIM_APPLY3")
_PLACE_OF_CHECK = 7
_WAITS = "The extension's loops are ported together, once the other findings are dealt with."


def loops(site: Site) -> Match:
    project, name = site.project, site.name
    fix, obstacles = _port(project, project.extension(site.unit))
    if name in obstacles:
        raise Unfixable(obstacles[name])
    if obstacles:
        notes = (next(iter(obstacles)).note("this stands in the way"),)
        return Match(site.unit.path, name.span, site.default_message, help=_WAITS, notes=notes)
    if not any(isinstance(c, Edit) and c.path == site.unit.path for c in fix.changes):
        raise Unfixable(site.rule.help)
    return Match(site.unit.path, name.span, site.default_message, fix)


@remembered
def _port(project: Project, extension: Extension) -> tuple[Fix, dict[Name, str]]:
    changes: list[Change] = []
    obstacles: dict[Name, str] = {}
    for name in project.uses(project.linked_in(extension), *_MACROS, *_VARIABLES):
        if name.is_macro_parameter or name.access is not None:
            continue
        try:
            changes += _renamed(project, name)
        except Unfixable as reason:
            if target_may_compile(project, name.unit, name.offset):
                obstacles[name] = str(reason)
    return Fix(tuple(changes)), obstacles


def _renamed(project: Project, name: Name) -> Iterator[Change]:
    unit, word = name.unit, name.word
    owner = owner_of(project, name)
    if word in _MACROS and owner is Owner.PROJECT:
        return
    if owner is Owner.VARIES or name.is_pasted:
        raise Unfixable("Which loop this is depends on the build. Name one, and run again.")
    if is_c(project, unit):
        raise Unfixable("C has no at::Tensor. Rename the file to .cpp, in the build script too.")
    if word in _VARIABLES:
        yield replace(unit, name.span, _VARIABLES[word])
        return
    successor, items = _MACROS[word], name.argument_spans
    # Up to PyTorch 0.3 the macro compared the sizes itself.
    lacks_check = word == "TH_TENSOR_DIM_APPLY3" and _lacks_check(name)
    is_forwarded = bool(items) and unit.spelling(items[-1]) == "__VA_ARGS__"
    if name.arguments and not is_forwarded and len(items) + lacks_check != successor.arguments:
        raise Unfixable(f"No known form takes {len(items)} arguments. Write the loop by hand.")
    _require_ported_tensors(project, name, successor)
    may_return = word in _RETURN_IF_EMPTY and not lacks_check and _may_return(project, name)
    new = successor.name + "_OR_RETURN" * may_return
    if any(other.path.name != HEADER_NAME for other, _ in project.own_definitions(unit, new)):
        raise Unfixable(f"The project has its own `{new}`. Rename that and run again.")
    yield replace(unit, name.span, new)
    if lacks_check:
        yield insert(unit, items[_PLACE_OF_CHECK - 1].end, f", {_SAME_SLICES}")
    yield NeedsHelper(unit.path, name.offset, successor.helper)


def _lacks_check(name: Name) -> bool:
    items = name.argument_spans
    if len(items) <= _PLACE_OF_CHECK or name.unit.spelling(items[_PLACE_OF_CHECK]) == "__VA_ARGS__":
        raise Unfixable("It took 8 or 9 arguments, by release. Write them out, and run again.")
    return len(items) == _PLACE_OF_CHECK + 1


def _require_ported_tensors(project: Project, name: Name, successor: _Successor) -> None:
    unit, items, values = name.unit, name.argument_spans, THValues(project)
    for item in (items[place] for place in successor.tensors if place < len(items)):
        value = values.of(unit, item)
        if isinstance(value, Family) or value is Other.MIXED:
            raise Unfixable(f"The loop is ported once `{unit.spelling(item)}` is an at::Tensor.")
    if name.word == "TH_TENSOR_DIM_APPLY3" and len(items) == successor.arguments:
        for other, check in project.macros(unit, unit.spelling(items[_PLACE_OF_CHECK])):
            if "->" in other.spelling(check.body):
                raise Unfixable(f"`{check.name}` takes the tensors for pointers. Port it first.")


def _may_return(project: Project, name: Name, seen: tuple[str, ...] = ()) -> bool:
    """From PyTorch 0.4.1 the macro left the function, so it compiled only in C++ with no result."""
    unit = name.unit
    if was_c(project, unit):
        return False
    if macro := unit.macro_at(name.offset):
        uses = project.expansions(unit, macro) if macro.name not in seen else []
        return all(_may_return(project, use, (*seen, macro.name)) for use in uses)
    function = function_at(unit, name.offset)
    if function is None or innermost(unit, name.offset, "lambda_expression"):
        return True
    words = WORD.findall(function.head)
    return not words or ("void" in words and "*" not in function.head)
