"""A function or a macro, and the names in its body. It lasts as long as its file."""

from collections import defaultdict
from collections.abc import Callable

from migrator.core.fixes import Span
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import Memo, cached_property, remembered
from migrator.core.regex import lazy_regex
from migrator.syntax.cxx.calls import Name
from migrator.syntax.cxx.functions import Function
from migrator.syntax.cxx.launches import Launch, launches_within
from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.preprocessor import Macro
from migrator.syntax.cxx.unit import Unit

WordTest = Callable[[str], object]
"""Answers are remembered by the test, so it is no lambda."""
_MAY_BE_CALLED = lazy_regex(r"[A-Za-z_]\w*+(?=\s*+[(<#])")


@lazy_dataclass(frozen=True, eq=False)
class Routine:
    """There is one object for each name and body, so that searches of the graph are quick."""

    name: Name
    body: Span
    parameters: tuple[str, ...]
    function: Function | None = None
    """None for a macro."""

    @staticmethod
    def of(function: Function) -> "Routine":
        known, key = _routines(function.unit), (function.name, function.body)
        if key not in known:
            parameters = tuple(name.word if name else "" for name in function.parameter_names)
            known[key] = Routine(*key, parameters, function)
        return known[key]

    @staticmethod
    def of_macro(unit: Unit, macro: Macro) -> "Routine":
        known, key = _routines(unit), (Name(unit, macro.name, macro.name_span.start), macro.body)
        if key not in known:
            known[key] = Routine(*key, macro.parameters or ())
        return known[key]

    @cached_property
    def unit(self) -> Unit:
        return self.name.unit

    @cached_property
    def memo(self) -> Memo:
        return self.unit.memo

    @property
    def runs_on_device(self) -> bool:
        return self.function is not None and self.function.runs_on_device

    @property
    def launches(self) -> list[Launch]:
        return launches_within(self.unit, self.body)

    @cached_property
    def words(self) -> frozenset[str]:
        """Those of `names`, and perhaps more."""
        return frozenset(WORD.findall(self.unit.code, *self.body))

    @property
    def names(self) -> list[Name]:
        """Every name in the body that current PyTorch compiles, in order."""
        return self.names_among(self.words)

    @remembered
    def names_among(self, words: frozenset[str]) -> list[Name]:
        found = sorted((at, word) for word in words & self.words for at in self._offsets[word])
        return [Name(self.unit, word, at) for at, word in found if self._is_own(at)]

    @remembered
    def words_where(self, test: WordTest) -> frozenset[str]:
        return frozenset(filter(test, self.words))

    @remembered
    def names_where(self, test: WordTest) -> list[Name]:
        return self.names_among(words) if (words := self.words_where(test)) else []

    @property
    @remembered
    def called(self) -> list[Name]:
        """The names that have an argument list."""
        found = _MAY_BE_CALLED.finditer(self.unit.code, *self.body)
        own = (Name(self.unit, m[0], m.start()) for m in found if self._is_own(m.start()))
        return [name for name in own if name.arguments]

    @remembered
    def uses(self, word: str) -> list[Name]:
        return [name for name in self.names_among(frozenset([word])) if name.access is None]

    @cached_property
    def _offsets(self) -> dict[str, list[int]]:
        offsets = defaultdict(list)
        for match in WORD.finditer(self.unit.code, *self.body):
            offsets[match[0]].append(match.start())
        return offsets

    def _is_own(self, offset: int) -> bool:
        """Whether it is live, and not in a directive inside the body."""
        unit = self.unit
        if self._is_plain:
            return True
        is_in_body = unit.is_code(offset) and unit.macro_at(offset) is unit.macro_at(
            self.body.start
        )
        return is_in_body and unit.is_live(offset)

    @cached_property
    def _is_plain(self) -> bool:
        unit, start = self.unit, self.body.start
        return unit.code.find("#", *self.body) < 0 and unit.is_code(start) and unit.is_live(start)


@remembered
def _routines(unit: Unit) -> dict[tuple[Name, Span], Routine]:
    return {}
