"""Where an evaluation is. All branches are taken, each under the guards that lead to it."""

import posixpath
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from migrator.program.builds.evaluation.conditions import (
    ALWAYS,
    Guard,
    Invocation,
    Test,
    When,
    by_default,
    oldest,
    on_target,
)
from migrator.program.builds.evaluation.files import SeenFiles
from migrator.program.builds.evaluation.values import (
    HOLE,
    Absent,
    Constant,
    Either,
    Instance,
    Item,
    Items,
    Origin,
    Table,
    Text,
    Unknown,
    Value,
    chosen,
    either,
    items_of,
    made_from,
    narrowed,
    options,
    text_of,
)

_MAX_STEPS = 200_000
_MAX_SPLITS = 6
_MAX_LENGTH = 2000
_MAX_TEXT = 1_000_000
_MAY_SPLIT = frozenset({Either, Items})


class OutOfSteps(Exception):
    pass


class State:
    def __init__(self, start: Origin, files: SeenFiles) -> None:
        self.at = start
        self.files = files
        self.when = ALWAYS
        self.invocation = Invocation()
        self.home = start.tree.script.path.parent
        self.folder: Value = Text(start, self.home.as_posix())
        """The working folder."""
        self.environment = Table(start, {}, Unknown(start))
        self._tests: dict[Hashable, Test] = {}
        self._steps = 0

    def step(self, count: int = 1) -> None:
        self._steps += count + len(self.when) // 64
        if self._steps > _MAX_STEPS:
            raise OutOfSteps

    @contextmanager
    def under(self, guards: Iterable[Guard]) -> Iterator[None]:
        before = self.when
        self.when = before.union(guards)
        try:
            yield
        finally:
            self.when = before

    def guard(
        self, question: Hashable, target: bool | None = None, default: bool | None = None
    ) -> Guard:
        """The same question gets the same answer, wherever the script asks it."""
        return Guard(self._tests.setdefault(question, Test(target, default)))

    def unknown(self, *inputs: Value) -> Value:
        return Unknown(self.at, inputs=inputs)

    def items(self, value: Value) -> list[Item]:
        found = items_of(value, self.when)
        self.step(len(found))
        return found

    def store(self, table: Table, key: object, value: Value) -> None:
        table.entries[key] = chosen(self.when, value, table.get(key))

    def forget(self, value: Value) -> None:
        """Code that is not understood may have changed it in any way."""
        self.step()
        for option in options(value, self.when):
            match option.value:
                case Items(items=items, kind=kind) if kind is not tuple:
                    is_dead = on_target(self.when) is False or None
                    kept = Guard(Test(is_dead, by_default(self.when) is False or None))
                    items[:] = [item._replace(when=item.when | {kept}) for item in items]
                    items.append(Item(self.unknown(), self.when, is_many=True))
                case Table() as table if not table.is_object or isinstance(table, Instance):
                    table.rest = self.unknown()
                    for key, entry in table.entries.items():
                        table.entries[key] = either(Guard(Test()), entry, table.rest)

    def forget_behind(self, value: Value) -> None:
        """An unknown value may be any list or dictionary that went into it."""
        for part in made_from(value):
            self.step()
            if isinstance(part, Items | Table) and part is not self.environment:
                self.forget(part)

    def truth(self, value: Value) -> Guard | bool:
        value = narrowed(value, self.when)
        answers = [(o.when, self._is_true(o.value)) for o in options(value, self.when)]

        def agreed(holds: Callable[[When], bool | None]) -> bool | None:
            possible = {answer for when, answer in answers if holds(when) is not False}
            return possible.pop() if len(possible) == 1 else None

        if (answer := agreed(lambda _: None)) is not None:
            return answer
        if isinstance(value, Either) and [a for _, a in answers] in ([True, False], [False, True]):
            return next(guard for when, answer in answers if answer for guard in when)
        question = (value, *answers) if isinstance(value, Unknown | Either | Text) else object()
        guard = self.guard(question, agreed(on_target), agreed(by_default))
        return guard in self.when or (~guard not in self.when and guard)

    def _is_true(self, value: Value) -> bool | None:
        match value:
            case Constant():
                return bool(value.value)
            case Text():
                is_true = value.kind != "str" or bool(value.value.strip(HOLE))
                return is_true if is_true or value.is_known else None
            case Items() | Table():
                items = self.items(value)
                return any(not i.when and not i.is_many for i in items) or (
                    None if items else False
                )
        return None

    def branch(
        self, test: Guard | bool, yes: Callable[[], Value], no: Callable[[], Value]
    ) -> Value:
        if isinstance(test, bool):
            return yes() if test else no()
        at, when = self.at, self.when
        try:
            self.when = when | {test}
            first = yes()
            self.at, self.when = at, when | {~test}
            second = no()
        finally:
            self.when = when
        self.at = at
        if isinstance(first, Absent) or isinstance(second, Absent):
            return second if isinstance(first, Absent) else first
        return either(test, first, second)

    def each(
        self, apply: Callable[..., Value], *values: Value, deep: bool = False, splits: int = 0
    ) -> Value:
        """Applies it to each thing that the values may be; if `deep`, their items too."""
        self.step()
        if _MAY_SPLIT.isdisjoint(map(type, values)):
            return apply(*values)
        given = [narrowed(value, self.when) for value in values]
        test = self._open_test(given, deep=deep)
        if test is None:
            return apply(*given)
        if deep and splits >= _MAX_SPLITS:
            return self.unknown(*given)

        def again() -> Value:
            return self.each(apply, *given, deep=deep, splits=splits + 1)

        return self.branch(test.passed, again, again)

    def _open_test(self, values: Sequence[Value], *, deep: bool) -> Test | None:
        for given in values:
            if isinstance(value := narrowed(given, self.when), Either):
                return value.test
            for item in self.items(value) if deep and isinstance(value, Items) else ():
                if item.when:
                    return oldest(item.when).test
                if test := self._open_test([item.value], deep=True):
                    return test
        return None

    def computed(
        self, function: Callable[..., object], *values: Value, holes: bool = False
    ) -> Value:
        """Calls one of Python's own pure functions. With `holes`, it only moves text around."""

        def apply(*given: Value) -> Value:
            try:
                return self.made(function(*(self._plain(value, holes) for value in given)), *given)
            except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
                fails = any(isinstance(v, Constant) and v.value is None for v in given[:1])
                return Absent(self.at) if fails and not holes else self.unknown(*given)

        return self.each(apply, *values, deep=True)

    def _plain(self, value: Value, holes: bool) -> Any:
        match value := narrowed(value, self.when):
            case Constant():
                return value.value
            case Text() if holes or value.is_known:
                self.step(len(value.value) // 1000)
                return value.value
            case Items() if not any(item.is_many for item in self.items(value)):
                return value.kind(self._plain(item.value, holes) for item in self.items(value))
            case Unknown() if holes:
                return HOLE
        raise ValueError

    def made(self, plain: object, *inputs: Value) -> Value:
        self.step()
        match plain:
            case str() if len(plain) < _MAX_TEXT:
                return Text(self.at, plain, inputs=inputs)
            case None | int() | float() if abs(plain or 0) < 2**63:
                return Constant(self.at, plain, inputs=inputs)
            case list() | tuple() | range() if len(plain) < _MAX_LENGTH:
                items = [Item(self.made(item, *inputs)) for item in plain]
                return Items(self.at, items, tuple if isinstance(plain, tuple) else list)
        return self.unknown(*inputs)

    def absolute(self, path: str) -> str:
        return absolute(text_of(narrowed(self.folder, self.when)), path)


def absolute(folder: str, path: str) -> str:
    """A path that starts with an unknown part may be absolute already. It may be for Windows."""
    path = path.replace("\\", "/")
    if not path.startswith((HOLE, "/")) and not Path(path).is_absolute():
        path = posixpath.join(folder, path)
    return path if HOLE in path and ".." in path else posixpath.normpath(path)
