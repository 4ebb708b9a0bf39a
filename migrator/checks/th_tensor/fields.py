"""`t->size[i]` and the other fields of the structs."""

import re

from migrator.checks.th_tensor.dimensions import dimension_form, may_be_missing
from migrator.checks.th_tensor.names import Family
from migrator.checks.th_tensor.numbers import spellings
from migrator.checks.th_tensor.port import TensorPort, receiver
from migrator.checks.th_tensor.values import Other, THValues
from migrator.core.fixes import Span, Unfixable
from migrator.program.project import Project
from migrator.rule.editing import Part
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name, assignee, enclosing_call
from migrator.syntax.cxx.declarations import declaration_at
from migrator.syntax.cxx.functions import functions_in
from migrator.syntax.cxx.lexical import closing_bracket, follows_operand, token_after, token_before

FIELDS = ("size", "stride", "nDimension", "storageOffset", "storage", "data")
_ASSIGNED = re.compile(r"(\w+(?:\s*##\s*\w+)*)\s*=\s*\Z")
_OF_TENSOR = {
    "size": "$t.sizes().data()",
    "stride": "$t.strides().data()",
    "storageOffset": "$t.storage_offset()",
    "storage": "migrate_thc::whole_storage($t)",
}


def port_field(port: TensorPort, values: THValues, field: Name, tensor_words: set[str]) -> bool:
    """Whether it is a tensor's, which had fields up to PyTorch 0.4.0."""
    unit, code, owner = field.unit, field.code, field.receiver
    if owner is None or not field.through_pointer or field.arguments is not None:
        return False
    family = _owner(values, field, owner, tensor_words)
    if family is None:
        return False
    span = field.whole
    following, bracket = token_after(code, span.end)
    closing = closing_bracket(code, bracket.start) if following == "[" else None
    parts: list[Part]
    if not family.is_storage and field.word in ("size", "stride") and closing:
        span = Span(span.start, closing + 1)
        tensor, index = receiver(unit, owner), Span(bracket.end, closing)
        parts = [*tensor, f".{field.word}(", index, ")"]
        if may_be_missing(field, owner, index):
            parts = ["(", *tensor, ".dim() > ", index, " ? ", *parts, " : 0)"]
    else:
        head, _, tail = _form(values.project, field, family).partition("$t")
        parts = [head, *(receiver(unit, owner) if tail[0] == "." else [owner]), tail]
    before = token_before(code, span.start)
    is_addressed = before[0] == "&" and not follows_operand(code, before[1].start)
    is_element = field.word == "data" and closing
    if not is_element and (lexical.is_modified(code, span) or is_addressed):
        raise Unfixable("A tensor's fields can no longer be written. Use resize_ or as_strided_.")
    port.replace(unit, span, *parts)
    return not family.is_storage


def _form(project: Project, field: Name, family: Family) -> str:
    if family.is_storage and field.word == "data" and family.varies:
        return f"static_cast<decltype({_assigned_pointer(field)})>($t.data_ptr())"
    if family.is_storage and field.word == "data":
        return f"$t.data_ptr<{spellings(field.unit, family)['T']}>()"
    if family.is_storage and field.word == "size":
        return "migrate_thc::whole_storage($t).numel()"
    if field.word == "nDimension":
        return dimension_form(field.unit, field.whole)
    if family.is_storage or field.word not in _OF_TENSOR:
        raise Unfixable(f"at::Tensor has nothing like `{field.word}`. Port this use by hand.")
    if field.word in ("size", "stride") and not _is_read_only(field):
        target = declaration_at(assignee(field.unit, field.whole))
        if target and field.after == ";" and _is_only_read(project, target.name):
            return f"const_cast<int64_t*>({_OF_TENSOR[field.word]})"
        raise Unfixable(f"The array is read-only now. Copy it with `{field.word}s().vec()`.")
    return _OF_TENSOR[field.word]


def _assigned_pointer(field: Name) -> str:
    target = _ASSIGNED.search(field.code, max(0, field.whole.start - 200), field.whole.start)
    if target is None or field.after not in ("+", ";"):
        raise Unfixable("The element type varies with the macro's use. Write data_ptr<T>() here.")
    return target[1]


def _is_read_only(field: Name) -> bool:
    """Whether the whole array goes into a pointer to const."""
    statement = field.code[: field.whole.start].rpartition(";")[2].rpartition("{")[2]
    return field.before == "=" and statement.split()[0] == "const"


def _is_only_read(project: Project, pointer: Name, depth: int = 3) -> bool:
    """Whether the function of this variable or parameter, and those that get it, write nothing."""
    unit = pointer.unit
    around = (f for f in functions_in(unit) if f.start <= pointer.offset < f.body.end)
    function = next(around, None)
    if function is None or not depth:
        return False
    if any(unit.macro_at(use.offset) for use in project.uses(project.visible(unit), pointer.word)):
        return False
    for use in (use for use in function.uses(pointer.word) if use != pointer):
        element = Span(use.offset, lexical.after_subscripts(use.code, use.span.end))
        call = enclosing_call(unit, element)
        callees = [
            callee
            for other in (project.visible(unit) if call else ())
            for callee in functions_in(other)
            if call and callee.name.word == call[0].word and call[1] < len(callee.parameters.items)
        ]
        if element != use.span:
            is_bound = re.search(r"&\s*(\w+\s*=\s*)?\Z", use.code[use.offset - 40 : use.offset])
            is_lent = call and any("&" in callee.written_types[call[1]] for callee in callees)
            if lexical.is_modified(use.code, element) or is_bound or is_lent:
                return False
        elif not (call and callees) or not all(
            (parameter := callee.parameter_names[call[1]]) is None
            or _is_only_read(project, parameter, depth - 1)
            for callee in callees
        ):
            return False
    return True


def _owner(values: THValues, field: Name, owner: Span, tensor_words: set[str]) -> Family | None:
    unit = field.unit
    value = values.of(unit, owner)
    if isinstance(value, Family):
        return value
    is_telling = field.word in ("nDimension", "storageOffset") or (
        field.word in ("size", "stride") and field.after == "["
    )
    if value is Other.NO_TENSOR or not (is_telling or value is Other.MIXED):
        return None
    is_own_member = any(d.is_member for d in values.project.declarations(unit, field.word))
    is_likely = unit.macro_at(field.offset) or unit.spelling(owner) in tensor_words
    if value is Other.PORTED or (value is Other.UNKNOWN and is_likely and not is_own_member):
        return Family("")
    raise Unfixable(
        f"Whether `{unit.spelling(owner)}` is always a TH tensor is not evident. "
        "Put it into a variable whose type is spelled out, and run again."
    )
