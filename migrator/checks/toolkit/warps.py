"""Warp shuffles and votes without `_sync`."""

import re
from collections.abc import Iterator

from migrator.checks.toolkit.convergence import Convergence
from migrator.core.fixes import Edit, Fix, Match, NeedsInclude, Span, Unfixable
from migrator.program.project import Project
from migrator.rule.editing import has_side_effects, insert, insert_statement
from migrator.rule.liveness import lacks_cuda_version
from migrator.rule.site import File, Site
from migrator.rule.toolkit import (
    is_in_extension,
    is_seen_by_nvcc,
    is_toolkit_name,
    vendored_library,
)
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.conditions import device_passes
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.parsing import span_of
from migrator.syntax.cxx.unit import Unit

_OLD_NAMES = ("__shfl", "__shfl_up", "__shfl_down", "__shfl_xor", "__any", "__all", "__ballot")
_WHOLE_WARP = "0xffffffff"
_GIVE_BOOL = ("<", "<=", ">", ">=", "==", "!=", "&&", "||", "!")
_MASK_UNKNOWN = (
    "Which threads come here together is not evident. Call the `_sync` form: with 0xffffffff if "
    "whole warps do, or else with __ballot_sync(0xffffffff, condition), taken before they part."
)


def with_mask(site: Site) -> Match | None:
    name, unit = site.name, site.unit
    if not is_seen_by_nvcc(site) or not unit.is_for_target(name.offset, device_passes()):
        return None
    if not is_toolkit_name(site):
        function = function_at(unit, name.offset)
        if function is not None and function.name.word == name.word and name.access is None:
            raise Unfixable(
                "The project's overload calls the removed intrinsic. Delete the overload if the "
                "`_sync` form takes its type; otherwise call that form here."
            )
        return None
    if name.arguments is None:
        return site.reported() if unit.macro_at(name.offset) else None
    if not name.arguments.items or name.before in ("int", "float", "double", "unsigned"):
        return None
    first = name.arguments.items[0].start

    def given(mask: str) -> tuple[Edit, ...]:
        return insert(unit, name.span.end, "_sync"), insert(unit, first, f"{mask}, ")

    if Convergence(site.project).holds_at(name):
        return site.fixed(given(_WHOLE_WARP))
    if ballot := ballot_before(site.project, name):
        return site.fixed([ballot[1], *given(ballot[0])])
    guess = Fix(given("__activemask()"), safe=False)
    return Match(unit.path, name.span, site.default_message, guess, help=_MASK_UNKNOWN)


def ballot_before(project: Project, place: Name) -> tuple[str, Edit] | None:
    """A variable that holds the threads which take the `if` around `place`, and its making."""
    unit = place.unit
    side = Convergence(project).dividing_branch(place)
    branch = side.parent if side else None
    test = branch.child_by_field_name("condition") if branch else None
    if not (side and branch and test and branch.parent):
        return None
    start, condition = branch.start_byte, span_of(test)
    if branch.parent.type != "compound_statement" or has_side_effects(unit, condition):
        return None
    if "goto" in unit.words or _is_in_other_branch(unit, start, place.offset):
        return None
    word, taken = "if", unit.slice(condition)
    operator = test.named_children[0].child_by_field_name("operator")
    if side.type == "else_clause":
        word, taken = "else", f"!{taken}"
    else:
        taken = taken[1:-1] if unit.text_of(operator) in _GIVE_BOOL else f"bool{taken}"
    number = sum(n.type == "if_statement" and n.start_byte <= start for n in branch.parent.children)
    mask = f"{word}_mask{number if number > 1 else ''}"
    made = f"const unsigned {mask} = __ballot_sync({_WHOLE_WARP}, {taken});"
    return None if mask in unit.words else (mask, insert_statement(unit, start, made))


def _is_in_other_branch(unit: Unit, start: int, offset: int) -> bool:
    """Of an `#if`. A `#pragma unroll` on the way does no harm."""
    return unit.directives.branches_at(start) != unit.directives.branches_at(offset)


def blind_guards(file: File) -> Iterator[Match]:
    """Without cuda.h, `#if CUDA_VERSION >= 9000` takes the old side on every toolkit."""
    unit = file.unit
    guards = {
        branch.siblings[0].start
        for word in _OLD_NAMES
        for offset in unit.occurrences(word)
        if not unit.is_for_target(offset, device_passes()) and not unit.is_disabled(offset)
        for branch in unit.directives.branches_at(offset)
        if any(re.search(r"\bCUDA_VERSION\b", test) for test in branch.conditions)
    }
    if not guards or not is_seen_by_nvcc(file) or vendored_library(file, unit):
        return
    if lacks_cuda_version(file.project, unit) and is_in_extension(file):
        for end in sorted(guards):
            start = unit.code.rfind("#", 0, end)
            message = "`CUDA_VERSION` is not defined here, so the removed intrinsics are compiled"
            fix = Fix((NeedsInclude(unit.path, start, "cuda.h"),), last=True)
            yield Match(unit.path, Span(start, end), message, fix, help="Include <cuda.h>.")


def active_mask(site: Site) -> Match | None:
    if not site.unit.is_for_target(site.name.offset, device_passes()):
        return None
    given = site.name.argument_spans
    mask = site.unit.spelling(given[0]) if given else ""
    if re.fullmatch(r"0[xX]?0*[uU]?", mask) and is_toolkit_name(site):
        return site.reported(f"The mask of `{site.word}` names no thread, not even its caller")
    return site.reported() if mask == "__activemask()" else None
