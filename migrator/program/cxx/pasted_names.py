"""Which functions a spelling such as `nn_(add)` stands for, once the macros have joined its name.

A macro with several definitions, as `Real` has one for each element type, gives several names.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, product

from migrator.core.fixes import Span
from migrator.core.graphs import reachable
from migrator.core.grouping import group_by
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.memo import cached_property, remembered
from migrator.core.regex import lazy_regex
from migrator.program.cxx.scopes import macro_arguments
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.syntax.cxx.calls import Arguments, Name, names, names_in
from migrator.syntax.cxx.functions import Prototype, function_at
from migrator.syntax.cxx.lexical import WORD, enclosing_bracket, token_after, token_before
from migrator.syntax.cxx.per_type import NAME_MACROS, TYPE_NAMES
from migrator.syntax.cxx.unit import Unit

_JOINERS = tuple(f"{stem}_{count}" for stem in ("TH_CONCAT", "PASTE") for count in (2, 3, 4))
_PASTES = lazy_regex(r"\w+( ?## ?\w+)+")
_APPLIES = lazy_regex(r"(\w+) ?\([\w ,#()]*\)")
_MAX_NAMES = 2000


@lazy_dataclass(frozen=True, eq=False)
class Mention:
    """`nn_(add)` or `nn_Float_add`, where it is declared, defined, called or only named."""

    name: Name
    span: Span
    """The name as it is spelled, without the function's own arguments."""
    names: frozenset[str]

    @cached_property
    def arguments(self) -> Arguments | None:
        token, span = token_after(self.name.code, self.span.end)
        if token != "(":
            return None
        return Arguments.at(self.name.code, span.start, types=self._is_outside_code)

    @property
    def items(self) -> list[Span]:
        return self.arguments.items if self.arguments else []

    @property
    def defines(self) -> bool:
        listed = self.arguments
        return listed is not None and token_after(self.name.code, listed.closing + 1)[0] == "{"

    @property
    def declares(self) -> bool:
        """True of a definition too."""
        before = token_before(self.name.code, self.span.start)[0]
        has_type = before in ("*", "&", ">") or bool(WORD.fullmatch(before))
        return self.defines or (self.arguments is not None and has_type and self._is_outside_code)

    @cached_property
    def _is_outside_code(self) -> bool:
        unit, offset = self.name.unit, self.name.offset
        return not unit.macro_at(offset) and function_at(unit, offset) is None


class PastedNames:
    def __init__(self, project: Project, units: list[Unit]) -> None:
        self._project, self.memo = project, project.memo
        self._units = units
        self._namesakes: dict[Mention, list[Mention]] = {}

    @staticmethod
    def around(project: Project, unit: Unit) -> "PastedNames":
        return _of_extension(project, project.extension(unit))

    def defines(self, word: str) -> bool:
        """Whether the project defines this function, under a name that a macro joins."""
        return word in self._defined

    def is_own(self, name: Name) -> bool:
        """For the macro of `THTensor_(f)`: whether `f` is the project's function, and not TH's."""
        mention = self._by_name.get(name)
        return mention is not None and any(m.defines for m in self.namesakes(mention))

    def at(self, name: Name) -> Mention | None:
        return self._by_name.get(name)

    def with_parameter(self, unit: Unit, offset: int) -> Mention | None:
        """The declaration that has `offset` in its parameter list."""
        opening = enclosing_bracket(unit.view(offset), offset)
        found = self._by_list.get((unit, opening or 0))
        return found if found is not None and found.declares else None

    def words_of(self, function: Prototype) -> frozenset[str]:
        """What the linker knows it as. Generic code defines one function for each element type."""
        mention = self.with_parameter(function.unit, function.parameters.opening + 1)
        return mention.names if mention else frozenset({function.name.word})

    def namesakes(self, mention: Mention) -> list[Mention]:
        """All that may mean one of the same functions, itself included, in a fixed order."""
        if mention not in self._namesakes:
            words = set(reachable(mention.names, self._spelled_with))
            found = [other for other in self.mentions if not words.isdisjoint(other.names)]
            self._namesakes.update(dict.fromkeys(found, found))
        return self._namesakes[mention]

    @cached_property
    def mentions(self) -> list[Mention]:
        """Those that a macro joins, and the plain uses of the names that come of them."""
        joined = {word for mention in self._joined for word in mention.names}
        plain = (n for u in self._units for n in names(u, *sorted(joined & u.words)))
        return self._joined + [
            Mention(name, name.span, frozenset({name.word}))
            for name in plain
            if name.access is None and not name.unit.is_for_old_torch(name.offset)
        ]

    def _spelled_with(self, word: str) -> list[str]:
        return [other for _, spelled in self._by_word.get(word, ()) for other in spelled]

    @cached_property
    def _by_word(self) -> dict[str, list[tuple[str, frozenset[str]]]]:
        spellings = {mention.names for mention in self._joined}
        return group_by(((w, each) for each in spellings for w in each), lambda pair: pair[0])

    @cached_property
    def _by_name(self) -> dict[Name, Mention]:
        return {mention.name: mention for mention in self.mentions}

    @cached_property
    def _by_list(self) -> dict[tuple[Unit, int], Mention]:
        return {(m.name.unit, m.arguments.opening): m for m in self.mentions if m.arguments}

    @cached_property
    def _defined(self) -> set[str]:
        return {word for mention in self._joined if mention.defines for word in mention.names}

    @cached_property
    def _joining_macros(self) -> set[str]:
        """Those whose whole body makes one name."""
        found = {*_JOINERS, *NAME_MACROS}
        bodies = [(m.name, u.spelling(m.body)) for u in self._units for m in u.directives.macros]
        found |= {word for word, body in bodies if _PASTES.fullmatch(body)}
        applied = [(word, call[0]) for word, body in bodies if (call := _as_call(body))]
        while more := {word for word, inner in applied if inner in found} - found:
            found |= more
        return found

    @cached_property
    def _joined(self) -> list[Mention]:
        found = []
        for unit in self._units:
            end = 0
            uses = self._project.uses([unit], *(self._joining_macros & unit.words))
            for name in sorted(uses, key=lambda use: use.offset):
                macro = unit.macro_at(name.offset)
                if name.offset < end or (macro and macro.name in self._joining_macros):
                    continue
                is_bare = any(
                    m.parameters is None for _, m in self._project.macros(unit, name.word)
                )
                span = name.span if is_bare else Span(name.offset, name.whole.end)
                if words := self._names_of(unit, span) - {name.word}:
                    found.append(Mention(name, span, frozenset(words)))
                    end = span.end
        return found

    def _names_of(self, unit: Unit, span: Span) -> set[str]:
        """In the body of a macro, for each use of that macro."""
        texts = [unit.spelling(span)]
        for parameter in (n for n in names_in(unit, span) if n.is_macro_parameter):
            given = {u.spelling(item) for u, item in macro_arguments(self._project, parameter)}
            texts = [_replaced(text, {parameter.word: value}) for text in texts for value in given]
        return {word for text in texts for word in self._expanded(unit, text, frozenset())}

    @remembered
    def _expanded(self, unit: Unit, text: str, active: frozenset[str]) -> set[str]:
        """Empty unless the result is a single name."""
        text = re.sub(r" ?## ?", "", text)
        word, arguments = _as_call(text) or (text, None)
        if not re.fullmatch(r"\w*", word):
            return set()
        macros = [
            (macro.parameters or (), other.spelling(macro.body))
            for other, macro in ([] if word in active else self._project.macros(unit, word))
            if (macro.parameters is None) == (arguments is None)
        ]
        if arguments is None:
            found = {w for _, body in macros for w in self._expanded(unit, body, active | {word})}
            return found | set(TYPE_NAMES.get(word, ())) or {word}
        if word in _JOINERS:
            choices = _choices(self._expanded(unit, item, active) for item in arguments)
            return {"".join(choice) for choice in choices}
        macros = macros or [(("NAME",), body) for body in NAME_MACROS.get(word, ())]
        return {
            result
            for parameters, body in dict.fromkeys(macros)
            if len(parameters) == len(arguments)
            for text in self._substituted(
                unit, body, dict(zip(parameters, arguments, strict=True)), active
            )
            for result in self._expanded(unit, text, active | {word})
        }

    def _substituted(
        self, unit: Unit, body: str, given: dict[str, str], active: frozenset[str]
    ) -> Iterator[str]:
        """An operand of `##` is not expanded first. Any other argument is."""
        values = (
            {text}
            if re.search(rf"## ?{key}\b|\b{key} ?##", body)
            else self._expanded(unit, text, active)
            for key, text in given.items()
        )
        return (
            _replaced(body, dict(zip(given, choice, strict=True))) for choice in _choices(values)
        )


def _as_call(text: str) -> tuple[str, list[str]] | None:
    found = _APPLIES.fullmatch(text)
    listed = Arguments.at(text, text.index("(")) if found else None
    if found is None or listed is None or listed.closing != len(text) - 1:
        return None
    return found[1], [text[start:end] for start, end in listed.items]


def _choices(options: Iterable[set[str]]) -> Iterator[tuple[str, ...]]:
    return islice(product(*map(sorted, options)), _MAX_NAMES)


def _replaced(text: str, values: dict[str, str]) -> str:
    return WORD.sub(lambda word: values.get(word[0], word[0]), text)


@remembered
def _of_extension(project: Project, extension: Extension) -> PastedNames:
    return PastedNames(project, project.linked_in(extension))
