"""The headers, names and operators in a file that the target has lost."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from migrator.catalogue.index import Kind, Library, changed_words
from migrator.core.fixes import Span
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.headers import without_installation
from migrator.program.cxx.losses.loss import LIBRARIES, Loss, loss_of
from migrator.program.cxx.losses.meanings import loss_at
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.lexical import WORD, token_before
from migrator.syntax.cxx.unit import Unit

_OPERATOR = lazy_regex(r'"(aten::(\w+))[\w.]*"')
# A string that only becomes a symbol, or is compared with a node's kind, may name anything.
_LOOK_UPS = frozenset(
    {"findSchemaOrThrow", "findSchema", "findOp", "OperatorName", "getAllOperatorsFor"}
    | {"aoti_torch_call_dispatcher", "torch_call_dispatcher"}
)
_NUMPY_VERSION = lazy_regex(r"(NPY|NUMPY)\w*_VERSION")


class Use(NamedTuple):
    span: Span
    loss: Loss


@remembered
def lost_uses(project: Project, unit: Unit) -> list[Use]:
    """Without the project's own names, and without what the target cannot compile."""
    found = (*_headers(project, unit), *_names(project, unit), *_operators(unit))
    return [use for use in found if _may_be_compiled(unit, use.span.start, use.loss)]


def _headers(project: Project, unit: Unit) -> Iterator[Use]:
    for include, own in project.includes(unit):
        header = without_installation(include.header)
        words = WORD.findall(PurePosixPath(header).stem)[-1:]
        for library in LIBRARIES if own is None else ():
            if not changed_words(library, [Kind.HEADER]).isdisjoint(words):
                if loss := loss_of(library, Kind.HEADER, [header]):
                    yield Use(include.name_span, loss)


def _names(project: Project, unit: Unit) -> Iterator[Use]:
    found: dict[Name, Loss] = {}
    for library in LIBRARIES:
        if library is Library.TORCH and not project.uses_torch(unit):
            continue
        for kind in Kind.MACRO, Kind.CXX:
            for name in names(unit, *sorted(unit.words & changed_words(library, [kind]))):
                if name not in found and (loss := loss_at(project, name, library, kind)):
                    found[name] = loss
    # Of `a::b::c` the longest part that is gone stands for all.
    longest = {name.qualified_span.start: name for name in sorted(found, key=lambda n: n.offset)}
    yield from (Use(name.span, found[name]) for name in longest.values())


def _operators(unit: Unit) -> Iterator[Use]:
    for string in () if _LOOK_UPS.isdisjoint(unit.words) else _OPERATOR.finditer(unit.text):
        if unit.code[string.start()] == '"' and _is_looked_up(unit, string.start()):
            if loss := loss_of(Library.TORCH, Kind.OPERATOR, [string[1]]):
                yield Use(Span(*string.span(2)), loss)


def _is_looked_up(unit: Unit, offset: int) -> bool:
    """Whether the string is in the arguments of a look-up, itself or through a constant."""
    token, span = token_before(unit.code, offset)
    holder = token_before(unit.code, span.start)[0] if token == "=" else token
    return any(
        call.arguments.span.contains(use)
        for call in names(unit, *_LOOK_UPS)
        if call.arguments
        for use in (offset, *unit.occurrences(holder))
    )


def _may_be_compiled(unit: Unit, offset: int, loss: Loss) -> bool:
    """Not where the code itself asks whether the name, or an old NumPy, is there."""
    word = loss.name.rpartition("::")[2]
    return unit.is_for_target(offset) and not any(
        test.startswith((f"defined({word})", f"__has_include(<{word}>)"))
        or (loss.library is Library.NUMPY and _NUMPY_VERSION.search(test))
        for test in unit.conditions_at(offset)
    )
