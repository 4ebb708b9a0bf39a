"""`exit-order`: a static object whose destructor needs a runtime that has already shut down."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from migrator.checks.loading.facts import StaticObject, Storage, last_word
from migrator.checks.loading.holdings import CALLBACK, SMART_POINTER, TENSOR, Holding, holdings
from migrator.checks.loading.program import Frame, Program
from migrator.core.fixes import Match, Note
from migrator.program.cxx.bindings import entry_points
from migrator.syntax.cxx.functions import function_at
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.unit import Unit

_CUDA = "CUDA may have shut down by then, so the call fails, and may abort the process"
_PYTHON = "the interpreter has gone by then, so the process may crash or hang"
_TORCH = "freeing it may need CUDA or Python, which have gone by then: a crash or a hang"
_OWNERS = {
    TENSOR: _TORCH,
    re.compile(r"(at|c10|torch)::(Storage|DataPtr|jit::(script::)?Module)"): _TORCH,
    re.compile(r"((at|c10)::)?(cuda::)?(CUDAEvent|CUDAGraph)|thrust::device_vector"): _CUDA,
    re.compile(
        r"(py|pybind11)::(object|function|module_?|dict|list|tuple|set|str|bytes|array(_t)?"
        r"|capsule|type)|THPObjectPtr"
    ): _PYTHON,
}
_RELEASES = {
    re.compile(
        r"cuda(Free\w*|\w+Destroy|Destroy\w+|HostUnregister|IpcCloseMemHandle)"
        r"|cu(MemFree\w*|ModuleUnload|(Ctx|Stream|Event)Destroy\w*)|THCudaFree|ncclCommDestroy"
        r"|(cublas|cublasLt|cudnn|cusparse|cusolverDn|cusolverSp|cufft)Destroy(_v2)?"
        r"|curandDestroyGenerator|(\w+::)*CUDACachingAllocator::raw_delete"
    ): _CUDA,
    re.compile(r"Py_(X?DECREF|CLEAR|DecRef)"): _PYTHON,
}
_PYTHON_PARAMETER = re.compile(r"\b(py|pybind11)::(function|object)\b")


@dataclass(frozen=True)
class _Release:
    act: str
    outcome: str
    notes: tuple[Note, ...]


def late_releases(program: Program) -> Iterator[Match]:
    for root, found in program.objects:
        if not _is_used(program, root, found):
            continue
        if release := next(_releases(program, root, found), None):
            name = last_word(found.name) if found.storage is Storage.LOCAL else found.name
            when = "when its thread ends, or at exit" if found.is_thread_local else "at exit"
            message = f"`{name}` {release.act} {when}: {release.outcome}"
            yield program.match("exit-order", root, found.place, message, *release.notes)


def _is_used(program: Program, root: Unit, found: StaticObject) -> bool:
    """An object that starts empty and is never named again has nothing to free."""
    held = holdings(program, root, found)
    is_filled = found.value or any(part.own and not part.is_element for part in held)
    return bool(held) and bool(
        is_filled or len(program.project.uses(program.binary.files, last_word(found.name))) > 1
    )


def _releases(program: Program, root: Unit, found: StaticObject) -> Iterator[_Release]:
    held = holdings(program, root, found)
    for part in held:
        yield from _in_destructor(program, root, part)
        for pattern, outcome in _OWNERS.items():
            if part.is_a(pattern):
                yield _Release(f"destroys its `{part.component.name}`", outcome, part.chain)
    if held[0].is_a(CALLBACK):
        yield from _python_callbacks(program, root, found)
    if held[0].is_a(SMART_POINTER):
        # The deleter is named in the type or the initialiser, or is a lambda there.
        for word in (*found.type, *found.value):
            if outcome := _outcome_of(word):
                yield _Release(f"calls `{word}`", outcome, ())
        for word in found.value[found.value.index(",") :] if "," in found.value else ():
            yield from _in_function(program, root, word, ())


def _python_callbacks(program: Program, root: Unit, found: StaticObject) -> Iterator[_Release]:
    """Assignments of a parameter that is a Python object, or a callback that comes from Python."""
    project = program.project
    files = program.binary.files if found.is_external else project.closure(root)
    for use in project.uses(files, last_word(found.name)):
        setter = function_at(use.unit, use.offset) if use.after == "=" else None
        if setter is None:
            continue
        assigned = WORD.findall(use.code, use.span.end, use.code.find(";", use.offset))
        for name, item in zip(setter.parameter_names, setter.parameters.items, strict=False):
            written = use.unit.spelling(item)
            if name is None or name.word not in assigned:
                continue
            if _PYTHON_PARAMETER.search(written) or (
                "function<" in written and setter in entry_points(project, program.binary)
            ):
                stored = Note(use.unit.path, use.offset, f"`{name.word}` comes from Python")
                yield _Release("destroys a Python callback", _PYTHON, (stored,))


def _in_destructor(program: Program, root: Unit, part: Holding) -> Iterator[_Release]:
    if part.own is not None:
        name = part.own.name
        yield from _in_function(program, root, f"{name}::~{last_word(name)}", part.chain)
    elif part.is_a(SMART_POINTER) and len(part.component.arguments) == 2:
        deleter = "".join(part.component.arguments[1]).partition("<")[0]
        yield from _in_function(program, root, f"{deleter}::operator()", part.chain)


def _in_function(
    program: Program, root: Unit, name: str, chain: tuple[Note, ...]
) -> Iterator[_Release]:
    for owner, function in islice(program.functions(root, name), 1):
        if (body := program.body(owner, function.key)) is None:
            continue
        entered = (*chain, program.note(owner, function.place, f"`{function.name}` runs at exit"))
        for frame in program.reached_from(Frame(owner, body, entered)):
            for call in frame.body.calls:
                if (outcome := _outcome_of(call.name)) and not program.callees(frame, call):
                    act = f"calls `{call.name}`"
                    last = program.note(frame.root, call.place, act)
                    yield _Release(act, outcome, (*frame.chain, last))


def _outcome_of(function: str) -> str:
    return next((text for pattern, text in _RELEASES.items() if pattern.fullmatch(function)), "")
