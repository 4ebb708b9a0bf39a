"""`atomicAdd` on a type that only PyTorch's header serves, in a file that lacks that header."""

from collections.abc import Iterator

from migrator.checks.toolkit.atomics import BUILT_IN_SINCE, added_type
from migrator.core.fixes import Fix, Match, NeedsInclude, Unfixable
from migrator.core.regex import lazy_regex
from migrator.program.cxx.headers import BRINGS, INSTALLED_HEADER, LEGACY_HEADER, provided_by
from migrator.program.cxx.instantiation import instances, template_parameters
from migrator.rule.includes import Includes
from migrator.rule.site import Site
from migrator.rule.toolkit import global_definition, is_seen_by_nvcc, own_definitions
from migrator.syntax.cxx.calls import Name, names_in
from migrator.syntax.cxx.ctype import CType
from migrator.syntax.cxx.functions import function_at

_HEADER = "ATen/cuda/Atomic.cuh"
_ONLY_IN_PYTORCH = frozenset(
    {"at::Half", "at::BFloat16", "int64_t", "long", "int16_t", "int8_t", "uint8_t"}
)
_ALSO_DEFINED = ("gpuAtomicAdd", "AtomicFPOp", "AtomicAddIntegerImpl")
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
    function, element = function_at(site.unit, site.name.offset), _element_type(site)
    if function is None or element is None:
        return
    if element not in template_parameters(function):
        yield element
    elif not _CHOOSES_BY_TYPE.search(site.name.code, *function.body):
        for root in site.project.roots(site.unit):
            for instance in instances(site.project, root, function, _least_served):
                yield CType.parse(instance.arguments[element] or "?").name


def _element_type(site: Site) -> str | None:
    address = site.name.argument_spans[0]
    if (found := site.type_of(address)) is not None:
        return found.name if found.pointers == 1 else None
    # Such as `sums + i` and `&accessor[i][j]`.
    first = next(names_in(site.unit, address), None)
    lead = site.unit.code[address.start : first.offset].strip() if first else None
    found = site.type_of(first.whole) if first and lead in ("", "&") else None
    if first is None or found is None:
        return None
    if lead and found.arguments and "Accessor" in found.name:
        return found.arguments[0].name
    return found.name if found.pointers == 1 and first.after in ("+", "-") else None


def _least_served(dispatch: Name) -> str:
    extra = " ".join(map(dispatch.unit.spelling, dispatch.argument_spans[:-3]))
    if "HALF" in dispatch.word or "Half" in extra:
        return "at::Half"
    if "BFloat16" in extra:
        return "at::BFloat16"
    return "int64_t" if "_ALL_" in dispatch.word or "INTEGRAL" in dispatch.word else "float"
