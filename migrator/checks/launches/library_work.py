"""What Thrust, CUB and the libraries with handles put on the default stream."""

import re

from migrator.checks.launches.null_streams import is_null
from migrator.checks.launches.torch_headers import stream_header
from migrator.checks.launches.work import CURRENT, Work
from migrator.core.fixes import Change, Edit, NeedsInclude, Span
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.routines import Routine
from migrator.program.cxx.scopes import full_names, lookup
from migrator.rule.editing import insert, replace
from migrator.syntax.cxx.calls import Name, names_in
from migrator.syntax.cxx.declarations import Kind
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.unit import Unit

_POLICY = f"thrust::cuda::par.on({CURRENT})"
_ALGORITHM = lazy_regex(
    r"(stable_)?(sort|partition)\w*|(transform|reduce|unique|remove|replace|reverse|merge|copy|fill"
    r"|generate|gather|scatter|count|find|for_each|equal|mismatch|set|uninitialized|is_sorted)"
    r"(_(?!iterator|to\b|output|input)\w+)?|(in|ex)clusive_scan\w*|(min|max|minmax)_element"
    r"|(lower|upper)_bound|(all|any|none)_of|sequence|tabulate|inner_product|binary_search"
    r"|adjacent_difference|swap_ranges|is_partitioned|shuffle(_copy)?"
)
_MAY_SPAN_SYSTEMS = lazy_regex(r"(uninitialized_)?copy(_n)?|equal|mismatch")
_HANDLE_CALL = lazy_regex(
    r"(cublas|cudnn|cusparse|cusolverDn|cusolverSp|cufft|curand|npp[is])"
    r"(?!Get|Set|Create|Destroy|Plan|MakePlan|Estimate)[A-Z]\w*(?<!_t)(?<!Ctx)"
)
_ENDS_IN_STREAM = lazy_regex(r"nccl(All\w+|Reduce\w*|B(road)?cast|Send|Recv)|cublasLtMatmul")
_ON_DEVICE = lazy_regex(r"\bdevice_(ptr|pointer_cast|vector)\b")
_HOLDER = lazy_regex(r"\bdevice_(?:vector|ptr|reference)\s*<[^;(){}]*>[\s&*]*(\w+)")
_WAIT = lazy_regex(r"cuda(Stream|Device)Synchronize\b[^;]*;[^;]*=[^;]*\Z")
_ALIAS = lazy_regex(r"\b(?:using|auto)\s+(\w+)\s*=[\s\w:]*\bdevice_(?:vector|ptr|pointer_cast)\b")
_STAR = lazy_regex(r"\*[\s(]*\Z")


def library_work(graph: CallGraph, routine: Routine, name: Name) -> Work | None:
    word = name.word
    if word in device_holders(graph) and _touches_device_memory(graph, name):
        return Work(name, None)
    if not (items := name.argument_spans):
        return None
    if word == "on" and name.receiver and "par" in WORD.findall(name.code, *name.receiver):
        return Work(name, None, stream=items[0])
    if name.access:
        return None
    if _ENDS_IN_STREAM.fullmatch(word):
        return Work(name, name.whole, stream=items[-1])
    if word == "device_pointer_cast" and _is_read(name):
        return Work(name, None)
    if _ALGORITHM.fullmatch(word) and _is_thrust(graph, name):
        return _thrust(graph, routine, name, items[0])
    if name.scopes and name.scopes[-1].startswith("Device") and "cub" in _scopes(graph, name):
        if is_null(name.unit, items[0]):
            return None  # It only asks how much memory it needs.
        streams = [item for item in items if "stream" in name.unit.slice(item).lower()]
        return Work(name, name.whole, stream=streams[-1] if streams else None)
    library = _HANDLE_CALL.fullmatch(word)
    if library and not graph.targets(name) and _has_own_handle(graph, routine, library[1]):
        return Work(name, name.whole)
    return None


@remembered
def device_holders(graph: CallGraph) -> set[str]:
    """The names of what may copy to and from the device when it is merely used."""

    return {"device_vector"}.union(*map(_holders_in, graph.units))


@remembered
def _holders_in(unit: Unit) -> list[str]:
    may_have = "thrust" in unit.words or "device_" in unit.code
    return [*_HOLDER.findall(unit.code), *_ALIAS.findall(unit.code)] if may_have else []


def _touches_device_memory(graph: CallGraph, name: Name) -> bool:
    if name.word == "device_vector":
        return _is_thrust(graph, name)
    declared = [
        found
        for found in graph.project.declarations(name.unit, name.word)
        if found.scope is None or found.is_member or found.kind is Kind.ALIAS
    ]
    found = lookup(graph.project, name) or declared
    if any(declaration.name is name for declaration in found):
        return False
    types = " ".join(declaration.unit.spelling(declaration.span) for declaration in found)
    may_be_read = _is_read(name) or any(d.kind is Kind.ALIAS for d in found)
    return "device_vector" in types or (bool(_ON_DEVICE.search(types)) and may_be_read)


def _is_read(pointer: Name) -> bool:
    """Unless the host has just waited, which is all that it takes."""
    before = pointer.code[max(0, pointer.offset - 200) : pointer.qualified_span.start]
    has_waited = _WAIT.search(before)
    return not has_waited and (pointer.after == "[" or bool(_STAR.search(before)))


def _scopes(graph: CallGraph, name: Name) -> set[str]:
    return {scope for path in full_names(graph.project, name) for scope in path}


def _is_thrust(graph: CallGraph, name: Name) -> bool:
    if name.scopes:
        return ("thrust",) in full_names(graph.project, name)
    has_thrust = any(h.startswith("thrust/") for h in graph.project.external_headers(name.unit))
    return has_thrust and not graph.targets(name) and "thrust" in _scopes(graph, name)


def _thrust(graph: CallGraph, routine: Routine, name: Name, first: Span) -> Work | None:
    unit = name.unit
    written, meant = unit.spelling(first), _with_declarations(graph, unit, first)

    def moved(edit: Edit) -> Work:
        def move() -> list[Change]:
            policies = NeedsInclude(unit.path, name.offset, "thrust/execution_policy.h")
            return [edit, policies, stream_header(graph, routine, name.offset)]

        return Work(name, name.whole, move)

    if re.fullmatch(r"(thrust::)?(device|cuda::par)", written):
        return moved(replace(unit, first, _POLICY))
    if re.fullmatch(r"(thrust::)?cuda::par ?\(\w+\)", written):
        return moved(insert(unit, first.end, f".on({CURRENT})"))
    if re.search(r"\.on ?\(|thrust::(host|seq)\b", meant):
        return None
    if _ON_DEVICE.search(meant) and not _MAY_SPAN_SYSTEMS.fullmatch(name.word):
        return moved(insert(unit, first.start, f"{_POLICY}, "))
    everything = _with_declarations(graph, unit, name.whole)
    is_on_host = re.search(r"\bhost_vector\b|\bstd::vector\b", meant)
    return None if is_on_host and not _ON_DEVICE.search(everything) else Work(name, name.whole)


def _with_declarations(graph: CallGraph, unit: Unit, span: Span) -> str:
    """The code, and how the variables in it are declared."""
    names = names_in(unit, span)
    found = (d for name in names if name.access is None for d in lookup(graph.project, name))
    return " ".join([unit.spelling(span), *(d.unit.spelling(d.span) for d in found)])


@remembered
def _creates_handle(unit: Unit, library: str) -> bool:
    creates = rf"\b{library}(Create(_v2|Generator)?|Plan\w+)\s*\("
    return library in unit.code and bool(re.search(creates, unit.code))


@remembered
def _has_own_handle(graph: CallGraph, routine: Routine, library: str) -> bool:
    """PyTorch binds its own handles to the current stream."""

    files = [unit for binary in graph.binaries(routine.unit) for unit in binary.files]
    is_global = "npp" in library or "cublas.h" in graph.project.external_headers(routine.unit)
    if not is_global and not any(_creates_handle(unit, library) for unit in files):
        return False
    if not any(f"{library}SetStream" in unit.words for unit in graph.project.units.values()):
        return True
    around = graph.walk_below(*graph.above(routine))
    return not any(other.uses(f"{library}SetStream") for other in around)
