"""The conversions that TH's prototypes made silently, and that at::Scalar and braces do not."""

import re
from collections.abc import Callable

from migrator.checks.th_tensor.names import ELEMENTS, Family, THCall
from migrator.checks.th_tensor.values import THValues
from migrator.core.fixes import Span, Unfixable
from migrator.rule.editing import Part
from migrator.rule.helpers import HEADER_NAME
from migrator.syntax.cxx.calls import assignee, names_in
from migrator.syntax.cxx.declarations import declaration_at
from migrator.syntax.cxx.lexical import token_after
from migrator.syntax.cxx.unit import Unit

_SMALL_INTEGER = re.compile(r"\d\d?")
_NUMBER = re.compile(r"-? ?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?f?")
_FRACTION = re.compile(r"\d\.|\.\d|\de|\du?ll?u?\b")
_NARROWS = re.compile(r"size_t|uint64_t|unsigned long.*|float|double|real|accreal")
_NARROWING_CALL = re.compile(r"sizeof|size|length|strlen|(ceil|floor|round|sqrt|pow|fmax|fmin)f?")
_RAW_HALF = re.compile(r"\b(?:__)?half\s*(?:const\s*)?\*\s*(?!\))|<\s*(?:__)?half\s*[,>]")
_OTHER_HALVES = ("Half", "THHalf", "THCHalf")
# `long` is int64_t on Linux alone, so only there did such code ever work.
_SAME = {"int": ("int32_t",), "int64_t": ("long", "long int"), "uint8_t": ("unsigned char",)}
_RECEIVERS = ("char", "long long", "half", "__half", "unsigned", "unsigned int", "unsigned long")


def spellings(unit: Unit, family: Family) -> dict[str, str]:
    if family.dtype:
        element, dtype = ELEMENTS[family.dtype], f"at::dtype(at::k{family.dtype})"
        wide = "Float" if family.is_cuda and family.dtype != "Double" else "Double"
        wide = wide if family.is_floating else "Long"
        total, total_dtype = ELEMENTS[wide], f"at::k{wide}"
    else:
        element = "scalar_t" if "scalar_t" in unit.words and "real" not in unit.words else "real"
        dtype = f"at::dtype<{element}>()"
        total, total_dtype = "accreal", "c10::CppTypeToScalarType<accreal>::value"
    options = f"{dtype}.device(at::kCUDA)" if family.is_cuda else dtype
    return {"T": element, "options": options, "Total": total, "kTotal": total_dtype}


def scalar(values: THValues, unit: Unit, span: Span, family: Family) -> list[Part]:
    """TH cut the value down to the element type. ATen would promote the tensor, or throw."""
    text, element = unit.spelling(span), spellings(unit, family)["T"]
    found = values.types.of(unit, span)
    written = found.name if found is not None and not found.pointers else ""
    if family.is_floating:
        fits = _NUMBER.fullmatch(text) or written in ("int", "float", element)
    else:
        is_signed = family.dtype not in ("", "Byte", "Bool")
        fits = _SMALL_INTEGER.fullmatch(text.removeprefix("-" * is_signed)) or written == element
    return [span] if fits else [f"static_cast<{element}>(", span, ")"]


def is_literal(unit: Unit, span: Span) -> bool:
    return bool(_NUMBER.fullmatch(unit.spelling(span)))


def without_absent(unit: Unit, sizes: list[Span], *, is_early: bool) -> list[Span]:
    """Up to 0.4 a shape ended at the first size that was not positive. Later, -1 was an error."""
    written = [unit.spelling(size).replace(" ", "") for size in sizes]
    if not is_early and ("0" in written[1:] or written[0] == "-1"):
        raise Unfixable("Up to 0.4 a size of 0 ended the shape. Give only the sizes that it has.")
    count = len(sizes)
    while count > 1 and written[count - 1] in ("0", "-1"):
        count -= 1
    return sizes[:count]


def integers(values: THValues, unit: Unit, spans: list[Span]) -> list[Part]:
    """Items for a braced list of int64_t, with the separators that they had."""
    return _separated(
        spans, lambda s: ["static_cast<int64_t>(", s, ")"] if _narrows(values, unit, s) else [s]
    )


def elements(values: THValues, unit: Unit, spans: list[Span], family: Family) -> list[Part]:
    """As `integers`, for a list of the element type."""
    if family.dtype == "Long":
        return integers(values, unit, spans)
    return _separated(spans, lambda span: scalar(values, unit, span, family))


def other_pointee(values: THValues, call: THCall) -> str:
    """The type that receives this data pointer, where C or an early THC let it be another."""
    unit = call.name.unit
    target = assignee(unit, call.span)
    if target is None or token_after(call.name.code, call.span.end)[0] not in (";", ","):
        return "half" if _gave_raw_halves(values, call) else ""
    declaration = declaration_at(target)
    types = values.types
    found = types.of_declaration(declaration) if declaration else types.of(unit, target.whole)
    if found is None or found.pointers != 1 or not call.family.dtype:
        return ""
    element = ELEMENTS[call.family.dtype]
    is_number = found.is_integer or found.is_floating or found.name in _RECEIVERS
    return found.name if is_number and found.name not in (element, *_SAME.get(element, ())) else ""


def _gave_raw_halves(values: THValues, call: THCall) -> bool:
    """Up to 0.4 a THCudaHalfTensor held CUDA's `half`. Code for that names no other half type."""
    if call.family.dtype != "Half" or not call.family.is_cuda:
        return False
    units = [u for u in values.project.visible(call.name.unit) if u.path.name != HEADER_NAME]
    return any(_RAW_HALF.search(u.code) for u in units) and all(
        u.words.isdisjoint(_OTHER_HALVES) for u in units
    )


def _separated(spans: list[Span], converted: Callable[[Span], list[Part]]) -> list[Part]:
    parts: list[Part] = []
    for index, span in enumerate(spans):
        if index:
            parts.append(Span(spans[index - 1].end, span.start))
        parts += converted(span)
    return parts


def _narrows(values: THValues, unit: Unit, span: Span) -> bool:
    if _FRACTION.search(unit.spelling(span).lower()):
        return True
    for name in names_in(unit, span):
        if name.arguments is not None and _NARROWING_CALL.fullmatch(name.word):
            return True
        found = values.types.of(unit, name.whole)
        if name.is_macro_parameter or _NARROWS.fullmatch(found.name if found else name.word):
            return True
    return False
