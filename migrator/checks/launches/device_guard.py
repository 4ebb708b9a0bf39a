"""`missing-device-guard`: an unguarded way from an entry point to work on the current device."""

from collections.abc import Iterator
from functools import lru_cache

from migrator.checks.launches.gpu_tensors import gpu_tensor
from migrator.checks.launches.rules import TENSOR_TYPES, USES_CURRENT_DEVICE
from migrator.core.fixes import Fix, Match, NeedsInclude, Note
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.bindings import python_names
from migrator.program.cxx.call_graph import CallGraph
from migrator.program.cxx.routines import Routine
from migrator.rule.editing import indentation, insert, insert_statement, replace, unused_name
from migrator.rule.site import File
from migrator.syntax.cxx import lexical
from migrator.syntax.cxx.calls import Name

_GUARD = lazy_regex(r"(Optional)?(Device|CUDA|CUDAStream|Stream)Guard|AutoGPU")
_SETS_DEVICE = lazy_regex(r"cudaSetDevice|set_device|SetDevice|cuCtxSetCurrent|THC\w+_checkGPU")
_SPANS_DEVICES = lazy_regex(
    r"cuda(Memcpy\w*Peer\w*|DeviceEnablePeerAccess)|get_p2p_access|nccl[A-Z]\w+"
)
_NUMBER_GIVEN = lazy_regex(r"\s*\w*\s*[({]\s*\d+\s*[)}]")
_TENSORS = lazy_regex(rf"\b({'|'.join(TENSOR_TYPES)})\b")
_NO_TENSOR = "No tensor parameter is evidently on the GPU and always defined."


def missing_device_guard(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    graph = CallGraph.around(project, unit)
    for entry in graph.entries(unit):
        if entry.unit is not unit or entry.function is None:
            continue
        if not _TENSORS.search(unit.spelling(entry.function.parameters.span)):
            continue
        if notes := _unguarded(graph, entry, ()):
            message = file.rule.message.replace("{name}", _python_name(graph, entry))
            tensor = gpu_tensor(graph, entry)
            reason = _against_guard(graph, entry) or ("" if tensor else _NO_TENSOR)
            fix = _fix(entry, tensor) if tensor and not reason else None
            help = f"{file.rule.help} Not done for you: {reason}" if reason else ""
            yield Match(unit.path, entry.name.span, message, fix, help, notes)


def _python_name(graph: CallGraph, entry: Routine) -> str:
    """For a lambda, which has no name of its own."""
    function = entry.function
    if function is None or function.name.access is None:
        return entry.name.word
    return python_names(graph.project, graph.binaries(entry.unit)[0]).get(function, ["it"])[0]


def _against_guard(graph: CallGraph, entry: Routine) -> str:
    """A guard would undo or override what the code does with devices."""
    for name in (name for other in graph.below(entry) for name in other.names_where(_is_telling)):
        if _SETS_DEVICE.fullmatch(name.word) or _names_fixed_device(name):
            return f"`{name.word}` in {name.unit.path.name} chooses a device of its own."
        if _SPANS_DEVICES.fullmatch(name.word):
            return f"`{name.word}` in {name.unit.path.name} works with several devices."
    return ""


@lru_cache(1 << 14)
def _is_telling(word: str) -> bool:
    patterns = (_GUARD, _SETS_DEVICE, _SPANS_DEVICES)
    return word in USES_CURRENT_DEVICE or any(pattern.fullmatch(word) for pattern in patterns)


def _names_fixed_device(name: Name) -> bool:
    """`cudaSetDevice(0)` or `CUDAGuard guard(0)`."""
    is_choice = _SETS_DEVICE.fullmatch(name.word) or _GUARD.fullmatch(name.word)
    return bool(is_choice and _NUMBER_GIVEN.match(name.code, name.span.end))


def _unguarded(graph: CallGraph, routine: Routine, chain: tuple[Routine, ...]) -> tuple[Note, ...]:
    """The way to the first such work."""

    def search() -> tuple[Note, ...]:
        kernels = {launch.kernel for launch in routine.launches}
        guarded_until = 0
        for name in graph.telling_names(routine, _is_telling):
            if name.offset < guarded_until:
                continue
            if name in kernels:
                return (name.note(f"`{name.word}` is launched on the current device"),)
            is_variable = name.word.startswith("device_") and name.scopes != ("thrust",)
            if name.word in USES_CURRENT_DEVICE and not is_variable:
                verb = USES_CURRENT_DEVICE[name.word]
                return (name.note(f"`{name.word}` {verb} the current device"),)
            if _names_fixed_device(name):
                return (name.note("this is one device, whichever the tensors are on"),)
            callees = [c for c in graph.targets(name) if c not in chain and not c.runs_on_device]
            for callee in callees:
                if found := _unguarded(graph, callee, (*chain, routine)):
                    return (name.note(f"through `{name.word}`"), *found)
            if _SETS_DEVICE.fullmatch(name.word) or any(_sets_device(graph, c) for c in callees):
                break
            macros = [callee for callee in callees if not callee.function]
            if _GUARD.fullmatch(name.word) or any(m.names_where(_GUARD.fullmatch) for m in macros):
                guarded_until = lexical.block_end(name.code, name.offset)
        return ()

    return graph.once(search, routine)


@remembered
def _sets_device(graph: CallGraph, routine: Routine) -> bool:
    """Unlike a guard, this outlasts the call."""

    return graph.has_below(routine, _SETS_DEVICE.fullmatch)


def _fix(entry: Routine, tensor: str) -> Fix:
    unit, brace = entry.unit, entry.body.start
    variable = unused_name("device_guard", lambda new: new in entry.parameters or entry.uses(new))
    # This form needs no CUDA header, and does nothing for a CPU tensor or an undefined one.
    guard = f"const at::OptionalDeviceGuard {variable}(at::device_of({tensor}));"
    line_end = unit.code.find("\n", brace)
    first = lexical.skip_space(unit.view(brace), brace + 1)
    if 0 <= line_end < first:
        edit = insert(unit, line_end, f"\n{indentation(unit, first)}{guard}")
    else:
        edit = insert_statement(unit, first, guard)
    # Rewriting the parameter as itself keeps a fix that renames it out of this pass.
    declared = entry.function.parameter_names if entry.function else []
    claims = [replace(unit, name.span, tensor) for name in declared if name and name.word == tensor]
    return Fix((*claims, edit, NeedsInclude(unit.path, brace, "ATen/DeviceGuard.h")))
