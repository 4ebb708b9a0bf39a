"""Random seeds and offsets that the host works out, and that a CUDA graph would freeze."""

import re
from collections.abc import Iterator

from migrator.core.fixes import Match, Note, Span
from migrator.core.regex import lazy_regex
from migrator.program.cxx.linking import binaries, definitions
from migrator.program.project import Project
from migrator.rule.site import File
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.functions import Function, function_at, functions_in
from migrator.syntax.cxx.launches import OPENS_LAUNCH, launches_within
from migrator.syntax.cxx.lexical import WORD

_OFFSET_METHODS = ("philox_offset_per_thread", "set_philox_offset_per_thread")
_GENERIC_METHODS = ("get_offset", "set_offset")
_CHANGES_EACH_CALL = lazy_regex(
    r"(?<![\w.>])(?:rand|random|time|clock)\s*\(|\b(?:now|gettimeofday)\s*\(|\brandom_device\b"
    r"|\bphilox_seed_offset\b"
)
_MAX_STEPS = 3


def check(file: File) -> Iterator[Match]:
    project, unit = file.project, file.unit
    methods = unit.words & {"philox_engine_inputs", *_OFFSET_METHODS, *_GENERIC_METHODS}
    may_seed = bool(OPENS_LAUNCH.search(unit.text)) and any(
        "curand_init" in other.words for other in project.closure(unit)
    )
    if not (methods or may_seed) or not binaries(project, unit):
        return
    reported: set[Function | None] = set()
    for name in _offset_calls(file, methods):
        function = function_at(unit, name.offset)
        launches = [c for c in _launches(function) if c.offset > name.offset]
        if name.word == "philox_engine_inputs" or (launches and function not in reported):
            reported.add(function)
            message = f"`{name.word}` keeps the RNG offset on the host, so graph capture fails"
            notes = tuple(call.note(f"`{call.word}` is launched here") for call in launches[:1])
            yield Match(unit.path, name.span, message, notes=notes)
    for function in functions_in(unit) if may_seed else ():
        if function not in reported:
            yield from _frozen_seeds(project, function)


def _offset_calls(file: File, methods: frozenset[str]) -> list[Name]:
    found = names(file.unit, *methods)
    calls = (name for name in found if _is_generator_call(name) and not _is_fallback(name))
    return sorted(calls, key=lambda name: name.offset)


def _is_generator_call(name: Name) -> bool:
    if name.receiver is None or name.arguments is None or name.unit.is_for_old_torch(name.offset):
        return False
    is_torch = not name.unit.words.isdisjoint({"CUDAGeneratorImpl", "getDefaultCUDAGenerator"})
    receiver = name.unit.spelling(name.receiver).lower()
    return name.word not in _GENERIC_METHODS or (is_torch and "gen" in receiver)


def _is_fallback(name: Name) -> bool:
    """The other side of an `#if` has the safe call."""
    unit = name.unit
    safe = unit.occurrences("philox_cuda_state")
    return any(unit.directives.are_exclusive(name.offset, offset) for offset in safe)


def _launches(function: Function | None) -> list[Name]:
    found = launches_within(function.unit, function.body) if function else []
    return [launch.kernel for launch in found]


def _frozen_seeds(project: Project, function: Function) -> Iterator[Match]:
    unit = function.unit
    for launch in _launches(function):
        given = launch.argument_spans
        kernels = [k for b in binaries(project, unit) for k in definitions(project, b, launch.word)]
        chains = (
            (origin, seeding)
            for kernel in kernels
            if kernel.is_kernel and kernel.accepts(len(given))
            for index, seeding in _seed_parameters(kernel)
            if index < len(given) and (origin := _origin(function, given[index])) is not None
        )
        if chain := next(chains, None):
            origin, seeding = chain
            message = (
                f"`{launch.word}` gets its seed or offset from the host, "
                "so each replay of a CUDA graph draws the same numbers"
            )
            notes = (
                Note(unit.path, origin, "the value is chosen here"),
                seeding.note("and seeds the generator here"),
            )
            yield Match(unit.path, launch.span, message, notes=notes)


def _seed_parameters(kernel: Function) -> Iterator[tuple[int, Name]]:
    for call in kernel.calls:
        if call.word == "curand_init" and call.arguments:
            words = {
                w for s in call.arguments.items[:3] for w in WORD.findall(call.unit.spelling(s))
            }
            for index, parameter in enumerate(kernel.parameter_names):
                if parameter and parameter.word in words:
                    yield index, call


def _origin(function: Function, value: Span, steps: int = 0) -> int | None:
    """Where `value` gets something that differs from call to call."""
    code = function.name.code
    if found := _CHANGES_EACH_CALL.search(code, *value):
        return found.start()
    body = Span(function.body.start, value.end)
    for word in WORD.findall(code, *value) if steps < _MAX_STEPS else ():
        if re.compile(rf"\bstatic\b[^;=(]*\b{word}\b").search(code, *body):
            counts = re.compile(rf"\b{word}\s*(?:\+\+|\+=|\.fetch_add)|\+\+\s*{word}\b")
            if found := counts.search(code, *function.body):
                return found.start()
        if found := re.compile(rf"\brandom_device\s+{word}\b").search(code, *body):
            return found.start()
        for assigned in re.compile(rf"(?<![\w.>]){word}\s*=(?!=)([^;]*)").finditer(code, *body):
            if (origin := _origin(function, Span(*assigned.span(1)), steps + 1)) is not None:
                return origin
    return None
