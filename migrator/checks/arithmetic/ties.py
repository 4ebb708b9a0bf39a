"""The index of a maximum among equal elements. It was never promised, so it gets only a note."""

from collections.abc import Iterator

from migrator.checks.arithmetic.old_code import OldCode
from migrator.core.fixes import Match

_FIRST_OF_EQUALS = (1, 7)
_NOTE = "of equal elements, `max` and related functions now find the first; it was often the last"


def ties(code: OldCode) -> Iterator[Match]:
    if not code.written.is_before(_FIRST_OF_EQUALS):
        return
    for operation in code.operations(("argmax", "argmin", "max", "min")):
        tensors = list(map(code.is_tensor, operation.operands[:2]))
        if tensors == [True, False] or (operation.word.startswith("arg") and tensors[:1] == [True]):
            yield Match(code.unit.path, operation.span, _NOTE, kept=True)
