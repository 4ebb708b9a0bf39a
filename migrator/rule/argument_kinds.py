"""Tells an old call from a present one that has as many arguments, and a tensor from a namesake."""

from migrator.core.fixes import Span
from migrator.core.regex import lazy_regex
from migrator.program.cxx.types import TENSOR_SEQUENCES
from migrator.rule.site import Site
from migrator.syntax.cxx import ctype
from migrator.syntax.cxx.calls import Arguments, as_grouped_name
from migrator.syntax.cxx.ctype import CType

_OPTIONS = (
    *(ctype.OPTIONS, ctype.TYPE_PROPERTIES, ctype.SCALAR_TYPE, ctype.DEVICE, ctype.DEVICE_TYPE),
    CType("caffe2::TypeMeta"),
)
_DEVICE_TYPE = lazy_regex(r"\b(DeviceType|device_type|kCUDA|kCPU|kXPU)\b|\bdevice\(\)\.type\(\)")
_MASK_LENGTHS = {"pair": 2, "triple": 3}


def is_of_kind(site: Site, span: Span, kind: str) -> bool | None:
    """None where the type is not evident."""
    found = site.type_of(span)
    if found is not None and found.is_opaque:
        found = None
    listed = _braced(site, span)
    if kind in _MASK_LENGTHS:
        if listed is not None:
            return len(listed) == _MASK_LENGTHS[kind]
        length = found.arguments[-1].name if found and found.arguments else ""
        return int(length) == _MASK_LENGTHS[kind] if length.isdigit() else None
    if kind == "flag":
        return found is None or not (found.pointers or "string" in found.name)
    if kind == "options":
        return found in _OPTIONS if found else None
    if kind == "dtype":
        return found == ctype.SCALAR_TYPE if found else None
    if kind == "no_device":
        if _DEVICE_TYPE.search(site.unit.spelling(span)):
            return False
        return found != ctype.DEVICE_TYPE if found else None
    if kind == "null":
        return site.unit.spelling(span) in ("nullptr", "NULL")
    if kind == "tensors":
        return listed is None and found is not None and _is_tensor_list(found)
    if listed is not None:
        return not listed  # `{}` is an undefined tensor
    name = as_grouped_name(site.unit, span)
    if name and name.arguments and name.word in ("scalar_type", "scalarType", "toScalarType"):
        return False
    return ctype.TENSOR in (found, *found.arguments) if found else None


def _is_tensor_list(found: CType) -> bool:
    is_sequence = found.name.endswith(("vector", "ArrayRef", "array"))
    return found.name in TENSOR_SEQUENCES or (is_sequence and ctype.TENSOR in found.arguments)


def _braced(site: Site, span: Span) -> list[Span] | None:
    code = site.unit.view(span.start)
    found = Arguments.at(code, span.start) if code[span.start] == "{" else None
    if found is None:
        return None
    inner = _braced(site, found.items[0]) if len(found.items) == 1 else None
    return inner or found.items
