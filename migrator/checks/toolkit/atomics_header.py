"""`atomicAdd` on a type that only PyTorch's header serves, in a file that lacks that header."""

from collections.abc import Iterator

from migrator.checks.toolkit.atomics import BUILT_IN_SINCE, added_type
from migrator.core.fixes import Fix, Match, NeedsInclude, Span, Unfixable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.headers import BRINGS, INSTALLED_HEADER, LEGACY_HEADER, provided_by
from migrator.program.cxx.instantiation import instances, template_parameters
from migrator.program.cxx.scopes import lookup
from migrator.rule.includes import Includes
from migrator.rule.site import Site
from migrator.rule.toolkit import global_definition, is_seen_by_nvcc, own_definitions
from migrator.syntax.cxx.calls import Name, as_name, names_in, without_parentheses
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.parsing import span_of

_HEADER = "ATen/cuda/Atomic.cuh"
_ONLY_IN_PYTORCH = frozenset(
    {"at::Half", "at::BFloat16", "int64_t", "long", "int16_t", "int8_t", "uint8_t"}
)
_ALSO_DEFINED = ("gpuAtomicAdd", "AtomicFPOp", "AtomicAddIntegerImpl")
_HAS_MEMBER = lazy_regex(r"\]\s*(\.|->)")
_CHOOSES_BY_TYPE = lazy_regex(r"\bif\s+constexpr\b")


def missing_header(site: Site) -> Match | None:
    name, project = site.name, site.project
    if not name.is_unqualified or len(name.argument_spans) != 2 or not is_seen_by_nvcc(site):
        return None
    if any(map(_may_bring_it, project.external_headers(site.unit))):
        return None
    wanted = _ONLY_IN_PYTORCH.intersection(_element_types(site))
    if not wanted:
        return None
    own = {(f := global_definition(d)) and added_type(f) for d in own_definitions(site)}
    own -= BUILT_IN_SINCE.keys()
    # A template or a macro may serve any type.
    if own & wanted or not own <= _ONLY_IN_PYTORCH:
        return None
    if own or any(project.own_definitions(site.unit, word) for word in _ALSO_DEFINED):
        raise Unfixable(f"Include <{_HEADER}>, and delete your own copies of what it defines.")
    need = NeedsInclude(site.unit.path, name.offset, _HEADER)
    if not Includes(project).unmet(need):
        return None
    message = f"`atomicAdd` on {min(wanted)} needs <{_HEADER}>"
    return Match(site.unit.path, name.span, message, Fix((need,), last=True))


def _may_bring_it(header: str) -> bool:
    if header in BRINGS or LEGACY_HEADER.fullmatch(header):
        return _HEADER in provided_by(header) or header.endswith("THCAtomics.cuh")
    is_of_torch = header.startswith("ATen/") and (header.endswith(".cuh") or "native" in header)
    return is_of_torch or not INSTALLED_HEADER.fullmatch(header)


def _element_types(site: Site) -> Iterator[str]:
    function = function_at(site.unit, site.name.offset)
    element = _element_type(site, site.name.argument_spans[0])
    if function is None or element is None:
        return
    if element not in template_parameters(function):
        yield element
    elif not _CHOOSES_BY_TYPE.search(site.name.code, *function.body):
        for root in site.project.roots(site.unit):
            for instance in instances(site.project, root, function, _least_served):
                yield CType.parse(instance.arguments[element] or "?").name


def _element_type(site: Site, address: Span) -> str | None:
    """Also through what the types do not follow: sums, accessors and an `auto` made of them."""
    unit = site.unit
    address = without_parentheses(unit, address)
    if (found := site.type_of(address)) is not None:
        return found.name if found.pointers == 1 else None
    name, node = as_name(unit, address), unit.node_at(address)
    if name is not None and name.access:
        return _accessed(site, name.receiver) if name.word == "data" else None
    if name is not None:
        # One that stands before its own use cannot lead in a circle.
        values = [d.value for d in lookup(site.project, name) if d.unit is unit]
        if len(values) == 1 and values[0] and values[0].end_byte < name.offset:
            return None if name.arguments else _element_type(site, span_of(values[0]))
        return None
    if node is None or not node.named_children:
        return None
    operands = [span_of(child) for child in node.named_children]
    if node.type == "binary_expression" and node.children[1].type in ("+", "-"):
        return next(filter(None, (_element_type(site, side) for side in operands)), None)
    if node.type == "pointer_expression" and node.children[0].type == "&":
        first = next(names_in(unit, operands[0]), None)
        if first and first.after == "[" and not _HAS_MEMBER.search(unit.code, *operands[0]):
            return _accessed(site, first.whole) or _element_type(site, first.whole)
    return None


def _accessed(site: Site, accessor: Span | None) -> str | None:
    found = site.type_of(accessor) if accessor else None
    is_accessor = found is not None and "Accessor" in found.name
    return found.arguments[0].name if found and is_accessor and found.arguments else None


def _least_served(dispatch: Name) -> str:
    extra = " ".join(map(dispatch.unit.spelling, dispatch.argument_spans[:-3]))
    if "HALF" in dispatch.word or "Half" in extra:
        return "at::Half"
    if "BFloat16" in extra:
        return "at::BFloat16"
    return "int64_t" if "_ALL_" in dispatch.word or "INTEGRAL" in dispatch.word else "float"
