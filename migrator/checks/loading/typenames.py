"""Takes a written type apart."""

from typing import NamedTuple

from migrator.syntax.cxx.lexical import WORD
from migrator.syntax.cxx.tokens import Token, Words, closing, first_of, past_angles, text_at, words

_SPECIFIERS = frozenset(
    {"static", "extern", "inline", "const", "constexpr", "volatile", "mutable", "thread_local"}
    | {"struct", "class", "typename", "typedef", "public", "private", "protected", "virtual"}
)


class Component(NamedTuple):
    name: str
    arguments: tuple[Words, ...] = ()


def components(type_: Words) -> list[Component]:
    """The type that an object of this declaration is; none for a pointer or a reference."""
    tokens = [Token(text, 0) for text in type_]
    found, index = [], 0
    while index < len(tokens):
        text = tokens[index].text
        index += 1
        if text in ("*", "&", "&&", "("):
            return []
        if text == "[":
            index = closing(tokens, index - 1) + 1
        elif text in ("__attribute__", "alignas") or text == "template":
            index = max(closing(tokens, index) + 1, past_angles(tokens, index))
        elif WORD.fullmatch(text) and text not in _SPECIFIERS:
            while text_at(tokens, index) == "::":
                text += f"::{text_at(tokens, index + 1)}"
                index += 2
            end = past_angles(tokens, index)
            found = [Component(text, _split(tokens[index + 1 : end - 1]))]
            index = end
    return found


def _split(tokens: list[Token]) -> tuple[Words, ...]:
    found, start = [], 0
    while start < len(tokens):
        end = first_of(tokens, start, ",")
        found.append(words(tokens[start:end]))
        start = end + 1
    return tuple(found)
