"""Reductions and scans in shared memory that count on a warp running in lockstep."""

from collections.abc import Iterator

from migrator.core.fixes import Match, Span, Unfixable
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.control_flow import body_at
from migrator.rule.site import File
from migrator.rule.toolkit import is_in_extension, is_seen_by_nvcc, vendored_library
from migrator.syntax.cxx.unit import Unit

# An index with an offset, or an array that is both read and written.
_MAY_BE_NEIGHBOUR = lazy_regex(
    r"\[[^\[\];]*[\w)\s][-+^][^\[\];]*\]|\b(\w+)\[(?=[^{}]{1,200}?\b\1\[)"
)


@remembered
def _with_neighbours(unit: Unit) -> list[Span]:
    found = (body_at(unit, index.start()) for index in _MAY_BE_NEIGHBOUR.finditer(unit.code))
    return sorted(set(filter(None, found)))


def check(file: File) -> Iterator[Match]:
    unit = file.unit
    bodies = _with_neighbours(unit)
    if not bodies or not is_seen_by_nvcc(file) or vendored_library(file, unit):
        return
    from migrator.checks.toolkit.reductions import racing_steps

    for body in bodies:
        if (races := racing_steps(file.project, unit, body)) and is_in_extension(file):
            from migrator.checks.toolkit.warp_barriers import with_barriers

            first = races[0][0].array
            message = file.rule.message.replace("{name}", first.word)
            try:
                yield Match(unit.path, first.span, message, with_barriers(file, races))
            except Unfixable as reason:
                yield Match(unit.path, first.span, message, help=f"{reason} {file.rule.help}")
