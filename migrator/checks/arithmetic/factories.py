"""The dtype, and the shape, that a factory gives when it is not told."""

from collections.abc import Iterator

from migrator.checks.arithmetic.old_code import OldCode
from migrator.core.fixes import Edit, Match, Span
from migrator.core.target import dotted
from migrator.program import dtypes
from migrator.program.cxx.dtypes.operations import Operation, operation_on
from migrator.program.cxx.scopes import full_names
from migrator.program.dtypes import WHOLE, Dtype
from migrator.rule import editing
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Arguments, Name
from migrator.syntax.cxx.ctype import CType

_RULE = "default-dtype"
_NO_LONGER_KEPT = (ctype.INT, ctype.DOUBLE, None)
"""`torch::tensor` makes int64 and float of these element types. None is an unknown one."""


def defaults(code: OldCode) -> Iterator[Match]:
    since = dtypes.INTEGRAL_SINCE
    words = [word for word in since if code.written.is_before(since[word]) is not False]
    for factory, call in _factories(code, words):
        if not _is_untold(code, factory) or _is_converted(code, factory):
            continue
        values, needed = code.dtypes.values_of(factory), code.demanded(factory)
        if Dtype.FLOATING in values or needed in WHOLE:
            continue
        release = since[factory.word]
        message = f"`{factory.word}` gave floats until PyTorch {dotted(release)}, also for integers"
        is_needed = needed is Dtype.FLOATING and code.written.is_certain
        if code.written.is_before(release) or is_needed:
            yield code.restored(factory, _RULE, message, _as_floats(code, factory, call))
        else:
            yield code.doubted(factory, message, release, "give it the dtype `at::kFloat`")


def literals(code: OldCode) -> Iterator[Match]:
    """`torch::tensor` came to follow Python's, and `at::tensor` stayed as both were."""
    for factory, call in _factories(code, ["tensor"]):
        is_nested = code.unit.spelling(factory.operands[0]).replace(" ", "").startswith("{{")
        is_torchs = ("torch",) in full_names(code.file.project, call)
        if is_torchs and len(factory.operands) <= 2 and not is_nested:
            if match := _literal(code, factory, call):
                yield match


def _literal(code: OldCode, factory: Operation, call: Name) -> Match | None:
    values, has_options = factory.operands[0], len(factory.operands) == 2
    element, is_number, is_listed = _elements(code, values)
    release = dtypes.TENSOR_LITERALS if is_number or is_listed else dtypes.TENSOR_VECTORS
    edits: list[Edit] = []
    if has_options:
        edits += editing.wrap(code.unit, values, "{", "}") if is_number else []
        if _is_untold(code, factory) and dtypes.of_number(element) is not Dtype.FLOATING:
            edits += _as_floats(code, factory, call)
    elif is_number or (element in _NO_LONGER_KEPT and not _is_converted(code, factory)):
        edits.append(editing.replace(code.unit, call.qualified_span, "at::tensor"))
    if not edits or code.written.is_before(release) is False:
        return None
    what = "one dimension, and not none" if is_number else "another dtype"
    message = f"until PyTorch {dotted(release)}, this `torch::tensor` had {what}"
    # Options without a dtype meant float only until the first of the two changes.
    if code.written.is_before(dtypes.TENSOR_LITERALS if has_options else release):
        return code.restored(factory, _RULE, message, edits)
    return code.doubted(factory, message, release, "give it a list and a dtype")


def _factories(code: OldCode, words: list[str]) -> Iterator[tuple[Operation, Name]]:
    for factory in code.operations(words):
        call = factory.call
        if call and not call.receiver and not factory.written and factory.operands:
            # In 0.4 the `Type` came first. Another rule moves it to the end.
            if code.file.type_of(factory.operands[0]) != ctype.TYPE_PROPERTIES:
                yield factory, call


def _elements(code: OldCode, values: Span) -> tuple[CType | None, bool, bool]:
    """Their type, whether this is one number, and whether it is a list in braces."""
    unit = code.unit
    if unit.code[values.start] == "{":
        listed = Arguments.at(unit.view(values.start), values.start)
        first = code.file.type_of(listed.items[0]) if listed and listed.items else None
        return (None if first and first.is_opaque else first), False, True
    found = code.file.type_of(values)
    if code.dtype(values):
        return found, True, False
    if found == ctype.SIZES:
        return ctype.INT64, False, False
    element = found.arguments[0] if found and found.arguments else None
    return (element if dtypes.of_number(element) else None), False, False


def _is_untold(code: OldCode, factory: Operation) -> bool:
    options = code.dtypes.options_of(factory)
    return options is None or code.dtypes.named(code.unit, options) is Dtype.UNSET


def _is_converted(code: OldCode, factory: Operation) -> bool:
    """At once, so that nothing sees the dtype that it was made with."""
    then = operation_on(code.file.project, code.unit, factory.span)
    if then is None or then.operands[0] != factory.span:
        return False
    return then.word in ("toType", "type_as") or (
        then.word == "to"
        and any(
            code.dtypes.named(code.unit, s) not in (None, Dtype.UNSET) for s in then.operands[1:]
        )
    )


def _as_floats(code: OldCode, factory: Operation, call: Name) -> list[Edit]:
    unit, options = code.unit, code.dtypes.options_of(factory)
    dtype = "torch::kFloat" if call.scopes == ("torch",) else "at::kFloat"
    if options is None:
        return [editing.insert(unit, factory.operands[-1].end, f", {dtype}")]
    if unit.code[options.start] == "{":
        return editing.wrap(unit, options, "at::TensorOptions", f".dtype({dtype})")
    if code.file.type_of(options) == ctype.OPTIONS and not editing.needs_parentheses(unit, options):
        return [editing.insert(unit, options.end, f".dtype({dtype})")]
    return editing.wrap(unit, options, "at::TensorOptions(", f").dtype({dtype})")
