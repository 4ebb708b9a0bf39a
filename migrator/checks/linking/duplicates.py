"""Kernels and operator libraries that one binary holds more than once."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.core.fixes import Match, Note
from migrator.core.graphs import reachable
from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.instantiation import Instantiation, instances, template_parameters
from migrator.program.cxx.linking import Linked
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.class_definitions import namespaces_at
from migrator.syntax.cxx.functions import Function, function_at, functions_in
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.unit import Unit

# Anything else could name a different type in each translation unit.
_SAME_EVERYWHERE = lazy_regex(
    r"(?:\b(?:\d+|true|false|bool|char|short|int|long|unsigned|float|double|u?int\d+_t|size_t"
    r"|at|c10|Half|BFloat16|complex|(?:__)?half)\b|[\s:*<>])+"
)
_FRAGMENT = "Keep one TORCH_LIBRARY for the namespace, and make the others TORCH_LIBRARY_FRAGMENT."
_RENAME = "Put each kernel in an unnamed namespace, or rename one."


@dataclass(frozen=True)
class _Copy:
    function: Function
    root: Unit


def linked_scope(project: Project, name: Name) -> tuple[str, ...] | None:
    """The namespaces of a definition, if it is external and they are the same in every build."""
    scope = namespaces_at(name.unit, name.offset)
    is_wrapped = any(
        namespaces_at(includer, include.span.start)
        for includer, include in project.includers(name.unit)
    )
    is_renamed = any(project.macros(name.unit, word) for word in (*scope, name.word))
    return None if "" in scope or is_wrapped or is_renamed else scope


def build_conditions(name: Name) -> frozenset[str]:
    """The `#if`s around a definition, apart from those that only keep it from a host compiler."""
    tests = name.unit.conditions_at(name.offset)
    return frozenset(test for test in tests if not re.fullmatch(r"defined\(\w*CUDA\w*\)", test))


def duplicates(project: Project, binary: Linked) -> Iterator[Match]:
    copies: dict[tuple[object, ...], list[_Copy]] = defaultdict(list)
    for root in binary.roots:
        for unit in project.closure(root):
            if not unit.words.isdisjoint({"__global__", "TORCH_LIBRARY"}):
                for function in functions_in(unit):
                    if key := _identity(project, function, root):
                        copies[key].append(_Copy(function, root))
    for same in copies.values():
        if len(same) > 1 and same[0].function.is_kernel:
            yield from _kernel(project, same)
        elif len(same) > 1:
            function = same[-1].function
            namespace = function.unit.spelling(function.parameters.items[0])
            message = f"`TORCH_LIBRARY({namespace})` runs twice, which aborts the import"
            yield _match(same[-1], message, _places(same), _FRAGMENT)


def _identity(project: Project, function: Function, root: Unit) -> tuple[object, ...] | None:
    conditions = build_conditions(function.name)
    is_certain = not conditions and function.unit in always_included(project, root)
    if function.unit is not root and not is_certain:
        return None  # each includer may decide differently
    if function.name.word == "TORCH_LIBRARY" and function.parameters.items:
        return function.unit.spelling(function.parameters.items[0]), conditions
    if not function.is_kernel or root.path.suffix != ".cu" or function.has_specifier("static"):
        return None
    scope = linked_scope(project, function.name)
    if scope is None or re.search(r"template ?< ?>", function.head):
        return None
    signature = tuple(_normalised(function, _without_top_const(t)) for t in function.written_types)
    return scope, function.name.word, len(template_parameters(function)), signature, conditions


def _without_top_const(written: str) -> str:
    pointee, star, rest = re.sub(r"\b__restrict(__)?", "", written).rpartition("*")
    return pointee + star + re.sub(r"\bconst\b", "", rest)


def _normalised(function: Function, text: str) -> str:
    """Without spaces, and with a number for each template parameter."""
    numbers = {word: f"${n}" for n, word in enumerate(template_parameters(function))}
    return "".join(WORD.sub(lambda word: numbers.get(word[0], word[0]), text).split())


def _kernel(project: Project, same: list[_Copy]) -> Iterator[Match]:
    word = same[0].function.name.word
    if template_parameters(same[0].function):
        yield from _template(project, same)
    elif not same[0].function.has_specifier("inline", "__forceinline__"):
        if (count := len({copy.root for copy in same})) > 1:
            message = f"kernel `{word}` is defined in {count} translation units, so linking fails"
            yield _match(same[-1], message, _places(same))


def _template(project: Project, same: list[_Copy]) -> Iterator[Match]:
    made: dict[tuple[str, ...], dict[Unit, Instantiation]] = defaultdict(dict)
    for copy in same:
        for instance in instances(project, copy.root, copy.function):
            arguments = tuple(argument or "?" for argument in instance.arguments.values())
            if all(map(_SAME_EVERYWHERE.fullmatch, arguments)) and _is_reached(instance):
                made[arguments].setdefault(copy.root, instance)
    shared = next(((a, by_root) for a, by_root in made.items() if len(by_root) > 1), None)
    if shared is None:
        return
    arguments, by_root = shared
    functions = list(dict.fromkeys(instance.function for instance in by_root.values()))
    last = functions[-1]
    notes = [f.name.note("also defined here") for f in functions[:-1]]
    for root, instance in by_root.items():
        call = instance.calls[-1]
        notes.append(call.note(f"instantiated here, in {root.path.name}"))
    title = f"kernel `{last.name.word}<{', '.join(arguments)}>`"
    if len({_normalised(f, f.unit.spelling(f.body)) for f in functions}) > 1:
        message = f"{title} has different definitions, and a launch may run the other file's"
        yield Match(last.unit.path, last.name.span, message, help=_RENAME, notes=tuple(notes))
    else:
        message = (
            f"{title} is instantiated in {len(by_root)} translation units: before CUDA 13, "
            "a launch may run another file's copy, built with that file's macros and flags"
        )
        yield Match(last.unit.path, last.name.span, message, notes=tuple(notes))


def _is_reached(instance: Instantiation) -> bool:
    """A launch in a template that nothing calls instantiates nothing."""
    call = instance.calls[-1]
    caller = function_at(call.unit, call.offset)
    return caller is not None and not template_parameters(caller)


def _places(same: list[_Copy]) -> list[Note]:
    notes = []
    for copy in same:
        unit = copy.function.unit
        if unit is not copy.root:
            notes.append(Note(copy.root.path, 0, f"this file includes {unit.path.name}"))
        elif copy is not same[-1]:
            notes.append(Note(unit.path, copy.function.name.offset, "also defined here"))
    return notes


def _match(copy: _Copy, message: str, notes: list[Note], help: str = "") -> Match:
    name = copy.function.name
    return Match(name.unit.path, name.span, message, help=help, notes=tuple(notes))


@remembered
def always_included(project: Project, root: Unit) -> list[Unit]:
    """The files that the translation unit holds, whatever any `#if` decides."""

    def included(unit: Unit) -> Iterator[Unit]:
        for include, own in project.includes(unit):
            if own is not None and not build_conditions(Name(unit, "", include.span.start)):
                yield own

    return reachable([root], included)
