"""What an object is made of, by the written types of its aliases, bases, fields and elements."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from migrator.checks.loading.facts import NamedType, StaticObject, last_word
from migrator.checks.loading.program import Program
from migrator.checks.loading.typenames import Component, components
from migrator.checks.tensors.vocabulary import METADATA, TYPE_QUERIES
from migrator.core.fixes import Note
from migrator.core.memo import remembered
from migrator.syntax.cxx.tokens import Words
from migrator.syntax.cxx.unit import Unit

ASSOCIATIVE = re.compile(r"(std::)?(unordered_)?(multi)?(map|set)|ska::flat_hash_(map|set)")
SEQUENCE = re.compile(r"(std::)?(vector|list|deque|queue|stack|priority_queue)|c10::SmallVector")
CALLBACK = re.compile(r"(std::)?function")
TENSOR = re.compile(r"((at|torch|c10)::(autograd::)?)?Tensor|(torch::)?autograd::Variable")
SMART_POINTER = re.compile(r"(std::|c10::)?(unique|shared|intrusive)_ptr")
_STARTS_EMPTY = re.compile(rf"{SMART_POINTER.pattern}|(std::|c10::|at::)?optional")
_AGGREGATE = re.compile(r"(std::)?(array|pair|tuple|variant)")
_CONSTRUCTED = (ASSOCIATIVE, SEQUENCE, CALLBACK, TENSOR, re.compile(r"(std::)?string"))
_MAKER = re.compile(r"std::make_(unique|shared)|c10::make_(intrusive)")
_RUNS_AT_LOAD = re.compile(r"(std::)?(getenv|rand|malloc|time)|(torch|thrust)::.*|cuda[A-Z].*")
_GIVES_UP_OBJECT = {"release", "ptr", "cast", "item", "data_ptr", *METADATA, *TYPE_QUERIES}
_MAX_DEPTH = 12


@dataclass(frozen=True)
class Holding:
    component: Component
    own: NamedType | None
    """The class, if the project defines it."""
    chain: tuple[Note, ...]
    """The classes that it lies in."""
    is_element: bool
    """Of a container or a smart pointer, and so not made along with the object."""

    def is_a(self, *patterns: re.Pattern[str]) -> bool:
        return self.own is None and any(p.fullmatch(self.component.name) for p in patterns)


@remembered
def holdings(program: Program, root: Unit, found: StaticObject) -> list[Holding]:
    """The object's own type comes first. Nothing behind a raw pointer is held."""

    def expand(
        type_: Words, chain: tuple[Note, ...], is_element: bool, active: tuple[object, ...]
    ) -> Iterator[Holding]:
        for component in components(type_) if len(active) < _MAX_DEPTH else ():
            named = [t for t in program.types(root, component.name) if t not in active]
            own = named[0] if len({t.name for t in named}) == 1 else None
            if own is None:
                yield Holding(component, None, chain, is_element)
                is_held = bool(_AGGREGATE.fullmatch(component.name))
                containers = (ASSOCIATIVE, SEQUENCE, _STARTS_EMPTY)
                if is_held or any(pattern.fullmatch(component.name) for pattern in containers):
                    for argument in component.arguments:
                        yield from expand(argument, chain, is_element or not is_held, (*active, 0))
                continue
            inner = chain
            if own.key:
                yield Holding(component, own, chain, is_element)
                inner = (*chain, program.note(root, own.place, f"holds a `{own.name}`"))
            given = dict(zip(own.parameters, component.arguments, strict=False))
            for part in own.parts:
                written = tuple(text for word in part for text in given.get(word, (word,)))
                yield from expand(written, inner, is_element, (*active, own))

    return list(expand(_type_of(found), (), False, ()))


def is_dynamic(program: Program, root: Unit, found: StaticObject) -> bool:
    """Whether the object is certain to be set up by code that runs at load."""
    if found.is_thread_local or "init_priority" in (*found.type, *found.value):
        return False
    if found.is_dynamic is not None:
        return found.is_dynamic
    calls = found.initialiser.calls
    return (
        "new" in found.value
        or any(_RUNS_AT_LOAD.fullmatch(c.name) or _MAKER.fullmatch(c.name) for c in calls)
        or any(
            held.is_a(*_CONSTRUCTED) or (held.own is not None and held.own.has_runtime_constructor)
            for held in holdings(program, root, found)
            if not held.is_element
        )
    )


def is_hook(program: Program, root: Unit, found: StaticObject) -> bool:
    return any(held.is_a(CALLBACK) for held in holdings(program, root, found)[:1])


def _type_of(found: StaticObject) -> Words:
    """For `auto`, what the initialiser evidently makes."""
    if "auto" not in found.type or {"*", "&"} & {*found.type} or "(" not in found.value:
        return found.type
    made = found.value[1 : found.value.index("(")]
    name = "".join(made).partition("<")[0]
    if maker := _MAKER.fullmatch(name):
        return (f"{maker[1] or maker[2]}_ptr", *made[3:])
    if not _GIVES_UP_OBJECT.isdisjoint(_outside_brackets(found.value)):
        return found.type
    if re.fullmatch(
        r"(at|torch)::((zeros|ones|empty|full|randn?)(_like)?|arange|tensor|eye)", name
    ):
        return ("at", "::", "Tensor")
    if name == "torch::jit::load":
        return ("torch", "::", "jit", "::", "Module")
    is_import = name.startswith(("py::", "pybind11::")) and last_word(name) == "import"
    return ("py", "::", "object") if is_import else made


def _outside_brackets(value: Words) -> Iterator[str]:
    depth = 0
    for word in value:
        depth += (word == "(") - (word == ")")
        if not depth:
            yield word
