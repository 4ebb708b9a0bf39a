"""The operators, and the methods of strings, lists and dictionaries."""

import ast
import math
import operator
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeGuard

from migrator.core.regex import lazy_regex
from migrator.program.builds.evaluation import paths
from migrator.program.builds.evaluation.conditions import unless
from migrator.program.builds.evaluation.state import State
from migrator.program.builds.evaluation.values import (
    HOLE,
    Absent,
    Constant,
    Item,
    Items,
    Origin,
    Table,
    Text,
    Unknown,
    Value,
    chosen,
    either,
    options,
    presence,
)

COMPARISONS: dict[type, Callable[[Any, Any], object]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda a, b: a in b,
    ast.NotIn: lambda a, b: a not in b,
}
_ARITHMETIC = {ast.Sub: operator.sub, ast.Mult: operator.mul, ast.FloorDiv: operator.floordiv}
_MAX_ITEMS = 10_000
_KEEP_HOLES = ("format", "join", "strip", "rstrip", "lstrip", "decode")
_NEED_ALL_TEXT = lazy_regex(
    r"r?split|splitlines|r?partition|(starts|ends)with|lower|upper|replace|r?find|count|is[a-z]+"
    r"|remove(pre|suf)fix"
)
_WIDE_FIELD = lazy_regex(r"%[-+ #0.]*(\d{3}|\*)|\{[^{}]*:[^{}\n]{0,4}(\d{3}|\{)")


def operate(state: State, op: ast.operator, left: Value, right: Value) -> Value:
    kinds = {type(option.value) for side in (left, right) for option in options(side, state.when)}
    if isinstance(op, ast.Add | ast.BitOr) and Items in kinds:
        kind = getattr(left, "kind", list) if isinstance(left, Items) else list
        items = state.items(left) + state.items(right)
        if len(items) > _MAX_ITEMS:
            return state.unknown(left, right)
        return Items(state.at, items, kind, inputs=(left, right))

    def apply(left: Value, right: Value) -> Value:
        has_text = isinstance(left, Text) or isinstance(right, Text)
        match op, left:
            case ast.Add(), _:
                return state.computed(operator.add, left, right, holes=has_text)
            case ast.Div(), _ if has_text:
                return paths.joined(state, left, right)
            case ast.Mod(), Text() if isinstance(right, Table):
                keys = list(right.entries)
                fill = _bounded(lambda text, *all: text % dict(zip(keys, all, strict=True)))
                return state.computed(fill, left, *right.entries.values(), holes=True)
            case ast.Mod(), _:
                return state.computed(_bounded(operator.mod), left, right, holes=has_text)
            case ast.Sub(), Items():
                rest = Items(state.at, state.items(left), set, inputs=(left,))
                for item in state.items(right):
                    with state.under(item.when):
                        _remove(state, rest, item.value)
                return rest
            case ast.BitOr(), Table():
                return table_of(state, [left, right])
            case _, Constant() if isinstance(right, Constant) and type(op) in _ARITHMETIC:
                return state.computed(_ARITHMETIC[type(op)], left, right)
        return state.unknown(left, right)

    return state.each(apply, left, right)


def compare(state: State, op: ast.cmpop, left: Value, right: Value) -> Value:
    test = COMPARISONS[type(op)]

    def apply(left: Value, right: Value) -> Value:
        sides = (left, right)
        if isinstance(op, ast.In | ast.NotIn):
            if isinstance(right, Table):
                is_in = isinstance(op, ast.In)
                return entry(
                    state,
                    right,
                    left,
                    state.made(not is_in),
                    lambda v: v if v is right.rest else state.made(is_in),
                )
        elif any(isinstance(side, Constant) and side.value is None for side in sides):
            if not any(isinstance(side, Unknown | Absent) for side in sides):
                return state.computed(lambda: test(*(getattr(s, "value", s) for s in sides)))
        elif any(isinstance(side, Text) and side.kind == "version" for side in sides):
            return state.computed(lambda a, b: test(release(a), release(b)), *sides)
        return state.computed(test, *sides)

    return state.each(apply, left, right)


def release(version: object) -> tuple[int, ...]:
    """The numbers of a version, three at least. A name such as `parrots` has none."""
    text = ".".join(map(str, version)) if isinstance(version, tuple) else str(version)
    numbers = re.match(r"\d+(?:\.\d+)*", text)
    found = tuple(map(int, numbers[0].split("."))) if numbers else ()
    return found and found + (0,) * (3 - len(found))


def entry(
    state: State,
    table: Table,
    key: Value,
    default: Value,
    then: Callable[[Value], Value] = lambda v: v,
) -> Value:
    def look_up(key: Value) -> Value:
        if not is_key(key):
            return state.unknown(key, table)
        name = key.value
        if table is state.environment and name not in table.entries:
            table.entries[name] = variable(state, name)
        return state.each(lambda v: default if isinstance(v, Absent) else then(v), table.get(name))

    return state.each(look_up, key)


def variable(state: State, name: object) -> Value:
    text = Text(state.at, HOLE, inputs=(state.unknown(),))
    if name in ("PATH", "HOME", "USER", "PWD"):
        return text
    if given := dict(state.invocation.variables).get(str(name)):
        return state.made(given)
    return either(state.guard(("set", name), default=False), text, Absent(state.at))


def subscript(state: State, owner: Value, index: Value | list[Value]) -> Value:
    """A list for `index` holds the bounds of a slice."""
    bounds = index if isinstance(index, list) else [index]

    def pick(sequence: Any, *at: Any) -> Any:
        return sequence[slice(*at) if isinstance(index, list) else at[0]]

    def from_items(owner: Items, *at: Value) -> Value:
        items = state.items(owner)
        numbers = [bound.value for bound in at if isinstance(bound, Constant)]
        is_ordered = owner.kind is not set or len(items) < 2
        if is_ordered and len(numbers) == len(at) and not any(item.is_many for item in items):
            try:
                found = pick(items, *numbers)
            except (IndexError, TypeError, ValueError):
                return state.unknown(owner)
            return found.value if isinstance(found, Item) else replace(owner, items=found)
        return state.unknown(owner)

    def apply(owner: Value, *at: Value) -> Value:
        match owner:
            case Table():
                return entry(state, owner, at[0], state.unknown())
            case Items() if isinstance(index, list) and all(
                getattr(b, "value", 0) is None for b in at
            ):
                return replace(owner, items=state.items(owner))
            case Items():
                is_guarded = any(item.when for item in state.items(owner))
                return state.each(from_items, owner, *at, deep=is_guarded)
        return state.computed(pick, owner, *at)

    return state.each(apply, owner, *bounds)


def set_entry(state: State, owner: Value, key: Value, value: Value) -> Value:
    def apply(owner: Value, key: Value) -> Value:
        if isinstance(owner, Table) and is_key(key):
            state.store(owner, key.value, value)
        else:
            state.forget(owner)
            state.forget(value)
        return owner

    return state.each(apply, owner, key)


def table_of(state: State, parts: list[Value]) -> Table:
    """A new dictionary with the entries of each part in turn."""
    table = Table(state.at, {}, inputs=tuple(parts))
    for option in (option for part in parts for option in options(part, state.when)):
        if not isinstance(option.value, Table) or option.value.rest:
            table.rest = state.unknown(option.value)
        for key, value in getattr(option.value, "entries", {}).items():
            for present in presence(value, state.when | option.when):
                when = option.when | present.when
                table.entries[key] = chosen(when, present.value, table.get(key))
    return table


def method(
    state: State, owner: Value, name: str, given: list[Value], named: dict[str, Value]
) -> Value:
    found = None
    match owner:
        case Text(kind="path"):
            found = paths.method(state, owner, name, given)
        case Text():
            found = _of_text(state, owner, name, given, named)
        case Items():
            found = _of_items(state, owner, name, given)
        case Table():
            found = _of_table(state, owner, name, given, named)
        case Constant(value=None):
            found = Absent(state.at)
    if found is None:
        state.forget(owner)
    return found or state.unknown(owner, *given, *named.values())


def _of_text(
    state: State, text: Text, name: str, given: list[Value], named: dict[str, Value]
) -> Value | None:
    def apply(text: str, *all: object) -> object:
        keywords = dict(zip(named, all[len(given) :], strict=True))
        return text if name == "decode" else getattr(text, name)(*all[: len(given)], **keywords)

    if text.kind == "file" and name == "read":
        return replace(text, kind="str")
    if text.kind == "file" and name == "readlines":
        return Items(state.at, state.items(text))
    if name in _KEEP_HOLES or _NEED_ALL_TEXT.fullmatch(name):
        function = _bounded(apply) if name in ("format", "join", "replace") else apply
        return state.computed(function, text, *given, *named.values(), holes=name in _KEEP_HOLES)
    return None


def _of_items(state: State, owner: Items, name: str, given: list[Value]) -> Value | None:
    match name, given:
        case ("append" | "add", [value]) | ("insert", [_, value]):
            at = getattr(given[0], "value", None) if name == "insert" else len(owner.items)
            tree, call = state.at
            place = Origin(tree, call.args[-1]) if isinstance(call, ast.Call) else None
            owner.items.insert(
                at if isinstance(at, int) else 0, Item(value, state.when, place=place)
            )
        case "extend" | "update", [more]:
            owner.items += [
                item._replace(when=item.when | state.when) for item in state.items(more)
            ]
            owner.inputs += (more,)
        case "remove" | "discard", [value]:
            _remove(state, owner, value)
        case "copy", []:
            return replace(owner, items=state.items(owner), inputs=(owner,))
        case "group", [index]:
            return subscript(state, owner, index)
        case "sort" | "reverse", []:
            owner.kind = set
        case "index" | "count", [value]:
            return state.computed(lambda items, x: getattr(items, name)(x), owner, value)
        case _:
            return None
    return state.made(None)


def _remove(state: State, owner: Items, value: Value) -> None:
    for index, item in enumerate(owner.items):
        is_same = state.truth(compare(state, ast.Eq(), item.value, value))
        if is_same is not False:
            gone = state.when if is_same is True else state.when | {is_same}
            if (when := unless(item.when, gone)) is None:
                del owner.items[index]
                return
            owner.items[index] = item._replace(when=when)


def _of_table(
    state: State, table: Table, name: str, given: list[Value], named: dict[str, Value]
) -> Value | None:
    match name, given:
        case "get" | "pop" | "setdefault", [key, *default]:
            value = entry(state, table, key, (*default, *named.values(), state.made(None))[0])
            if name != "get":
                set_entry(state, table, key, Absent(state.at) if name == "pop" else value)
            return value
        case "update", _:
            merged = table_of(state, [table, *given, Table(state.at, dict(named.items()))])
            for key_name, value in merged.entries.items():
                state.store(table, key_name, value)
            table.rest = merged.rest
            return state.made(None)
        case "copy", []:
            return table_of(state, [table])
        case "keys" | "values" | "items", []:
            items = []
            for key_item in state.items(table):
                with state.under(key_item.when):
                    pair = [key_item.value, entry(state, table, key_item.value, state.unknown())]
                both = Items(state.at, list(map(Item, pair)), tuple)
                value = {"keys": pair[0], "values": pair[1], "items": both}[name]
                items.append(key_item._replace(value=value))
            return Items(state.at, items)
    return None


def is_key(value: Value) -> TypeGuard[Constant | Text]:
    return isinstance(value, Constant) or (isinstance(value, Text) and value.is_known)


def _bounded(function: Callable[..., object]) -> Callable[..., object]:
    """A short expression can ask for a text that fills the memory."""

    def checked(text: object, *rest: object) -> object:
        sizes = sorted(len(str(part)) for part in (text, *rest))
        if math.prod(sizes[-2:]) > 10**8 or _WIDE_FIELD.search(str(text)):
            raise ValueError
        return function(text, *rest)

    return checked
