"""The `<<<...>>>` launches of a file."""

from bisect import bisect_left
from collections.abc import Iterator

from migrator.core.fixes import Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Arguments, Name
from migrator.syntax.cxx.unit import Unit

OPENS_LAUNCH = lazy_regex(r"<<\s*<")
_CLOSES = lazy_regex(r">\s*>\s*>\Z")


@lazy_dataclass(frozen=True, eq=False)
class Launch:
    kernel: Name
    start: int
    configuration: list[Span]
    arguments: Arguments

    @property
    def unit(self) -> Unit:
        return self.kernel.unit

    @property
    def span(self) -> Span:
        return Span(self.start, self.arguments.closing + 1)


@remembered
def launches_in(unit: Unit) -> Iterator[Launch]:
    for match in OPENS_LAUNCH.finditer(unit.code):
        if not unit.is_live(match.start()) or not unit.is_code(match.start()):
            continue
        code = unit.view(match.start())
        whole = lexical.launch_configuration(code, Span(*match.span()))
        closes = whole and _CLOSES.search(code, *whole)
        kernel = _kernel_before(unit, match.start())
        if not whole or not closes or kernel is None or kernel.word == "operator":
            continue
        if arguments := Arguments.at(code, lexical.skip_space(code, whole.end)):
            items = lexical.split_arguments(code, match.end() - 1, closes.start())
            start = lexical.postfix_start(code, match.start())
            yield Launch(kernel, min(start, _pasted_start(kernel)), items, arguments)


def launches_within(unit: Unit, body: Span) -> list[Launch]:
    """In the body of a function or a macro, without those of the macros that it defines."""
    launches, macro = launches_in(unit), unit.macro_at(body.start)
    first, end = (bisect_left(launches, at, key=lambda launch: launch.start) for at in body)
    return [launch for launch in launches[first:end] if unit.macro_at(launch.start) == macro]


def _kernel_before(unit: Unit, end: int) -> Name | None:
    """Also `table` in `table[i]`, and `pointer` in `(*pointer)`."""
    code = unit.view(end)
    token, span = lexical.token_before(code, end)
    if token == "]":
        return _kernel_before(unit, lexical.enclosing_bracket(code, span.start) or 0)
    return Name.ending_at(unit, span.start if token == ")" else end, end)


def _pasted_start(kernel: Name) -> int:
    start = kernel.qualified_span.start
    while kernel.code.endswith("##", 0, end := lexical.skip_space_back(kernel.code, start)):
        start = lexical.token_before(kernel.code, end - 2)[1].start
    return start
