"""What an expression may evaluate to, and the nodes that each value was made from."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from migrator.program.builds.evaluation.conditions import ALWAYS, Guard, Test, When, oldest
from migrator.syntax.python.tree import Tree

HOLE = "\ufffc"
"""Stands in a text for a part that is unknown."""
_MAX_OPTIONS = 64
_MAX_GUARDS = 32


class Origin(NamedTuple):
    tree: Tree
    node: ast.expr | ast.stmt


@dataclass(eq=False, repr=False)
class Value:
    origin: Origin
    inputs: "tuple[Value, ...]" = field(default=(), kw_only=True)


class Unknown(Value):
    pass


class Absent(Value):
    """A dictionary's entry where it was not set, or the result of what would raise."""


@dataclass(eq=False, repr=False)
class Imported(Unknown):
    """A module, a class or a function that is only known by its dotted name."""

    name: str


@dataclass(eq=False, repr=False)
class Constant(Value):
    value: float | None


@dataclass(eq=False, repr=False)
class Text(Value):
    value: str
    kind: Literal["str", "path", "version", "file"] = "str"

    @property
    def is_known(self) -> bool:
        return HOLE not in self.value

    @property
    def literals(self) -> list[Origin]:
        """The string literals that it was put together from, in the order of the operands."""
        texts = (value for value in made_from(self) if isinstance(value, Text))
        return [text.origin for text in texts if isinstance(text.origin.node, ast.Constant)]

    @property
    def ending(self) -> Origin | None:
        """The literal that gave it its end."""

        def shared(literal: Origin) -> int:
            spelled = str(getattr(literal.node, "value", ""))
            return next(
                n for n in range(len(spelled) + 1) if self.value.endswith(spelled[n:])
            ) - len(spelled)

        return min(filter(shared, reversed(self.literals)), key=shared, default=None)


class Item(NamedTuple):
    value: Value
    when: When = ALWAYS
    pattern: str = ""
    """The absolute pattern of the search that found it. A search that finds nothing leaves its
    pattern as an item that is never there."""
    is_many: bool = False
    """It is unknown, and stands for any number of items."""
    place: Origin | None = None
    """The expression that stands for it in a list, a comprehension or a call of `append`."""


@dataclass(eq=False, repr=False)
class Items(Value):
    items: list[Item]
    kind: type = list
    """`set` if their order is unknown."""


@dataclass(eq=False, repr=False)
class Table(Value):
    """A dictionary, or the attributes of a module or an extension."""

    entries: dict[object, Value]
    rest: Value | None = None
    """Why it may have more entries."""
    is_object: bool = False

    def get(self, key: object) -> Value:
        return self.entries.get(key) or self.rest or Absent(self.origin)


class Instance(Table):
    """An object of one of the script's own classes, or such a class."""


@dataclass(eq=False, repr=False)
class Either(Value):
    test: Test
    yes: Value
    no: Value
    size: int


def text_of(value: Value) -> str:
    return value.value if isinstance(value, Text) else HOLE


def either(guard: Guard, yes: Value, no: Value) -> Value:
    if yes is no:
        return yes
    if type(yes) is type(no) is Unknown:
        return Unknown(yes.origin, inputs=(yes, no))
    if isinstance(yes, Constant) and isinstance(no, Constant) and yes.value is no.value:
        return Constant(yes.origin, yes.value, inputs=(yes, no))
    size = getattr(yes, "size", 1) + getattr(no, "size", 1)
    if size > _MAX_OPTIONS:
        yes, no = (
            Unknown(v.origin, inputs=(v,)) if isinstance(v, Either) else v for v in (yes, no)
        )
        size = 2
    return Either(yes.origin, guard.test, *((yes, no) if guard.outcome else (no, yes)), size)


def chosen(when: When, new: Value, old: Value) -> Value:
    """`new` where `when` holds, and `old` elsewhere."""
    if not when:
        return new
    if len(when) > _MAX_GUARDS:
        return Unknown(new.origin, inputs=(new, old))
    guard = oldest(when)
    inside = chosen(when - {guard}, new, narrowed(old, frozenset({guard})))
    return either(guard, inside, narrowed(old, frozenset({~guard})))


def narrowed(value: Value, when: When) -> Value:
    while isinstance(value, Either):
        if value.test.passed in when:
            value = value.yes
        elif value.test.failed in when:
            value = value.no
        else:
            break
    return value


def options(value: Value, when: When = ALWAYS) -> list[Item]:
    """Each thing that the value may be where `when` holds, with what else must hold for that."""
    value = narrowed(value, when)
    if not isinstance(value, Either):
        return [Item(value)]
    return [
        Item(option.value, option.when | {guard})
        for guard, side in ((value.test.passed, value.yes), (value.test.failed, value.no))
        for option in options(side, when | {guard})
    ]


def items_of(value: Value, when: When = ALWAYS) -> list[Item]:
    """What a loop over the value meets where `when` holds. None has no items."""
    match value := narrowed(value, when):
        case Items():
            is_guarded = any(item.when for item in value.items)
            opposite = {~guard for guard in when} if is_guarded else ALWAYS
            return [
                item if item.when.isdisjoint(when) else item._replace(when=item.when - when)
                for item in value.items
                if item.when.isdisjoint(opposite)
            ]
        case Either():
            guard = Guard(value.test)
            yes, no = items_of(value.yes, when | {guard}), items_of(value.no, when | {~guard})
            both = set(yes) & set(no)
            yes = [
                item if item in both else item._replace(when=item.when | {guard}) for item in yes
            ]
            return yes + [i._replace(when=i.when | {~guard}) for i in no if i not in both]
        case Table(rest=None):
            return [
                Item(
                    Text(value.origin, key) if isinstance(key, str) else Unknown(value.origin),
                    o.when,
                )
                for key, entry in value.entries.items()
                for o in presence(entry, when)
            ]
        case Text(kind="file") if value.value.count("\n") < _MAX_OPTIONS:
            return [Item(Text(value.origin, line)) for line in value.value.splitlines(True)]
        case Absent() | Constant():
            return []
    return [Item(Unknown(value.origin, inputs=(value,)), is_many=True)]


def presence(entry: Value, when: When) -> list[Item]:
    """Where a dictionary has an entry, and its value there."""
    present = [option for option in options(entry, when) if not isinstance(option.value, Absent)]
    return [Item(entry)] if len(present) == len(options(entry, when)) else present


def made_from(*values: Value) -> Iterator[Value]:
    """The values and all that went into them: literals, lists, operations and calls."""
    pending, seen = list(reversed(values)), set()
    while pending:
        if (value := pending.pop()) not in seen:
            seen.add(value)
            yield value
            parts = list(value.inputs)
            match value:
                case Items():
                    parts += [item.value for item in value.items]
                case Table():
                    parts += value.entries.values()
                case Either():
                    parts += [value.yes, value.no]
            pending += reversed(parts)


def cause(value: Value) -> Origin:
    """The first expression that made a value, or a part of a text, unknown."""
    for given in value.inputs:
        if type(given) is Unknown or (isinstance(given, Text) and not given.is_known):
            return cause(given)
    return value.origin
