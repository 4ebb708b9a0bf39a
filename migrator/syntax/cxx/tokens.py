"""A translation unit's live tokens with its macros expanded, which libclang does not give out.

As in libclang's locations, all that comes out of a macro has the offset of the macro's name.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from migrator.core.fixes import Span
from migrator.core.graphs import reachable
from migrator.core.memo import cached_property
from migrator.syntax.cxx.lexical import blanked
from migrator.syntax.cxx.masking import mask
from migrator.syntax.cxx.preprocessor import Directives, scan_directives

_TOKEN = re.compile(r"\w+|::|->|<<<|##|&&|\.\.\.|[=!]=|\S")
# Translation units have many headers in common.
SCANNED_FILES = 512
_SHARED_FILES = 64
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
_NAME = r"(?!(?:new|sizeof|not)\b)(?::: )?(?:\w+ :: )*\w+"
_PARAMETER = re.compile(
    r"(?:const|volatile|struct|class|enum|typename|unsigned|signed|void|bool|char|short|int|long"
    r"|float|double|auto)\b(?! [({])"
    rf"|{_NAME} (?:[A-Za-z_]\w*|[*& ]+)\Z"
    # `a * b` and `a & b` may be operations, unless `a` is named like a type.
    rf"|{_NAME}(?<=_t) [*&]|(?:\w+ :: )*[A-Z]\w*[a-z]\w* [*&]"
)


Words = tuple[str, ...]
"""Tokens, with macros expanded."""


class Location(NamedTuple):
    file: int
    """Its index among the translation unit's."""
    offset: int


class Token(NamedTuple):
    text: str
    offset: int


class _Macro(NamedTuple):
    parameters: Words | None
    body: str


class Tokens:
    def __init__(self, texts: Sequence[str], skipped: Callable[[int], list[Span]]) -> None:
        self._texts = texts
        self._skipped = skipped
        self._files: dict[int, list[Token]] = {}
        self._saying: dict[Words, Words] = {}
        """For some words: those, and the macros that hold one."""

    def of_file(self, file: int) -> list[Token]:
        if file not in self._files:
            code = self._live[0][file]
            self._files[file] = _expansion(code, self._macros_for(code))
        return self._files[file]

    def find(self, place: Location, word: str = "") -> int | None:
        """The index of the token at `place`; among those of a macro, of the one that is `word`."""
        tokens = self.of_file(place.file)
        start = bisect_left(tokens, place.offset, key=lambda token: token.offset)
        end = bisect_left(tokens, place.offset + 1, key=lambda token: token.offset)
        spellings = {word, *(re.sub(r"\d+$", n, word) for n in ("__LINE__", "__COUNTER__"))}
        return next((i for i in range(start, end) if not word or tokens[i].text in spellings), None)

    def may_hold(self, word: str) -> bool:
        codes, macros = self._live
        return any(word in code for code in (*codes, *(macro.body for macro in macros.values())))

    def may_say(self, start: Location, end: int, *words: str) -> bool:
        """A cheap test, which expands nothing, for whether the code holds one of `words`."""
        codes, macros = self._live
        if words not in self._saying:
            saying = (n for n, m in macros.items() if any(w in m.body for w in words))
            self._saying[words] = (*words, *saying)
        return any(map(codes[start.file][start.offset : end].__contains__, self._saying[words]))

    @cached_property
    def _live(self) -> tuple[list[str], dict[str, _Macro]]:
        codes, macros = [], {}
        for file, text in enumerate(self._texts):
            skipped = self._skipped(file) if _scanned(text)[1].branches else []
            code, own = _live_part(text, tuple(skipped))
            codes.append(code)
            macros.update(own)
        return codes, macros

    def _macros_for(self, code: str) -> frozenset[tuple[str, _Macro]]:
        """Those that its expansion can meet. `##` may make the name of any."""
        macros = self._live[1]
        used = reachable(
            macros.keys() & _words_in(code),
            lambda name: macros.keys() & _TOKEN.findall(macros[name].body),
        )
        may_paste = any("##" in macros[name].body for name in used)
        return frozenset((name, macros[name]) for name in (macros if may_paste else used))


@lru_cache(_SHARED_FILES)
def _expansion(code: str, macros: frozenset[tuple[str, _Macro]]) -> list[Token]:
    return _expanded(_tokens(code), dict(macros), ())


def _expanded(tokens: list[Token], macros: dict[str, _Macro], active: Words) -> list[Token]:
    result, end = [], 0
    for index in [index for index, token in enumerate(tokens) if token.text in macros]:
        text, offset = tokens[index]
        macro, after = macros[text], index + 1
        if index < end or text in active:
            continue
        arguments = []
        if macro.parameters is not None:
            if text_at(tokens, after) != "(":
                continue
            arguments = [_expanded(item, macros, active) for item in items(tokens, after)]
            after = closing(tokens, after) + 1
        replaced = [Token(word, offset) for word in _substituted(macro, arguments)]
        result += tokens[end:index] + _expanded(replaced, macros, (*active, text))
        end = after
    return result + tokens[end:]


@lru_cache(SCANNED_FILES)
def _scanned(text: str) -> tuple[str, Directives]:
    code = mask(text)[0]
    return code, scan_directives(text, code)


@lru_cache(SCANNED_FILES)
def _live_part(text: str, skipped: tuple[Span, ...]) -> tuple[str, dict[str, _Macro]]:
    """The code without directives, and the macros that it defines."""
    code, directives = _scanned(text)
    macros = {
        macro.name: _Macro(macro.parameters, code[slice(*macro.body)])
        for macro in directives.macros
        if not any(span.contains(macro.name_span.start) for span in skipped)
    }
    return blanked(code, sorted((*skipped, *directives.lines))), macros


@lru_cache(_SHARED_FILES)
def _words_in(code: str) -> set[str]:
    return {token.text for token in _tokens(code)}


@lru_cache(_SHARED_FILES)
def _tokens(code: str) -> list[Token]:
    return [tuple.__new__(Token, (match[0], match.start())) for match in _TOKEN.finditer(code)]


def _substituted(macro: _Macro, arguments: list[list[Token]]) -> list[str]:
    names = macro.parameters or ()
    values = {name: list(words(item)) for name, item in zip(names, arguments, strict=False)}
    if "..." in names:
        rest = arguments[len(names) - 1 :]
        values["__VA_ARGS__"] = [text for item in rest for text in (",", *words(item))][1:]
    result: list[str] = []
    previous = ""
    for text in _TOKEN.findall(macro.body):
        value = (
            [] if text in ("#", "##") else ['"'] if previous == "#" else values.get(text, [text])
        )
        if previous == "##" and result and value and result[-1] != ",":
            value = [result.pop() + value[0], *value[1:]]
        result += value
        previous = text
    return result


def words(tokens: Sequence[Token]) -> Words:
    return tuple(token.text for token in tokens)


def text_at(tokens: Sequence[Token], index: int) -> str:
    return tokens[index].text if 0 <= index < len(tokens) else ""


def closing(tokens: Sequence[Token], opening: int) -> int:
    depth = 0
    for index in range(opening, len(tokens)):
        depth += (tokens[index].text in _OPENERS) - (tokens[index].text in _CLOSERS)
        if depth == 0:
            return index
    return len(tokens) - 1


def first_of(tokens: Sequence[Token], index: int, *texts: str) -> int:
    """The first of `texts` that no bracket encloses, or else the end of the enclosing brackets."""
    while index < len(tokens) and tokens[index].text not in (*texts, *_CLOSERS):
        if tokens[index].text in _OPENERS:
            index = closing(tokens, index)
        index = max(index + 1, past_angles(tokens, index))
    return index


def past_angles(tokens: Sequence[Token], index: int) -> int:
    """Skips the template arguments that start at `index`, if any do."""
    depth, position = 0, index
    while (text := text_at(tokens, position)) not in ("", ";", "{", "=", "&&", *_CLOSERS):
        if text in _OPENERS and depth:
            position = closing(tokens, position)
        depth += (text == "<") - (text == ">")
        position += 1
        if depth <= 0:
            return position if position > index + 1 else index
    return index


def items(tokens: Sequence[Token], opening: int) -> list[list[Token]]:
    found, index, end = [], opening, closing(tokens, opening)
    while index < end and end > opening + 1:
        start, index = index + 1, first_of(tokens, index + 1, ",")
        found.append(list(tokens[start:index]))
    return found


def declaration_around(tokens: Sequence[Token], name: int) -> tuple[Words, list[Token]]:
    """The specifiers and type before the name at `name`, and the initialiser after it."""
    end = name
    while text_at(tokens, end - 1) == "::":
        end -= 2
    start = end
    while text_at(tokens, start - 1) not in ("", ";", "{", "}", ":"):
        start -= 1
    head = list(tokens[start:end])
    if (comma := first_of(head, 0, ",", "=")) < len(head):
        # A later declarator shares the first one's type, but not its stars.
        shared = [token for token in head[: comma - 1] if token.text not in ("*", "&")]
        head = shared + [token for token in head[-1:] if token.text in ("*", "&")]
    return words(head), list(tokens[name + 1 : first_of(tokens, name + 1, ";", ",")])


def declares_function(after_name: Words) -> bool:
    """Whether these are a function's parameters, and cannot be an object's initialiser."""
    tokens = [Token(text, 0) for text in after_name]
    opening = past_angles(tokens, 0)
    if text_at(tokens, opening) != "(":
        return False
    following = text_at(tokens, closing(tokens, opening) + 1)
    listed = items(tokens, opening)
    if opening or not listed or following not in ("", "__attribute__"):
        return True
    return any(_PARAMETER.match(" ".join(_outermost(item))) for item in listed)


def _outermost(item: Sequence[Token]) -> Iterator[str]:
    """Without template arguments or a default value."""
    index = 0
    while text_at(item, index) not in ("", "="):
        yield item[index].text
        index = past_angles(item, index + 1)
