"""Text as GitHub Flavored Markdown that stays text.

GitHub finds mentions, issue numbers and emoji after it has parsed the Markdown, so a backslash does
not stop them. Only code is exempt: whatever could mean something is set as code.
"""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby

from migrator.reports.style import Style, code_spans

# A call is one word, with the spaces among its arguments.
_ARGUMENTS = r"(?<=[\w>])\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*\)"
_WORD = re.compile(rf" +|(?:{_ARGUMENTS}|[^ ])+")
_PUNCTUATED = re.compile(r"""(\(*)(.*?)((?:'s)?[.,:;)]{0,3})""")
_INERT = re.compile(r"""(?!.*(?:www|gh-\d))(?:[^\W_]|[-.,;'"()/+=?%])*""", re.IGNORECASE)


@dataclass(frozen=True)
class Escaper:
    style: Style
    """Without colour. It makes control characters and stray bytes visible."""

    def prose(self, text: str) -> str:
        """For the middle of a line. What `text` puts in backticks is code."""
        # Two spans that touch would run their backticks together, so they become one.
        runs = groupby(_pieces(self.style(text)), key=lambda piece: piece[0])
        joined = ((is_code, "".join(part for _, part in run)) for is_code, run in runs)
        return "".join(self.code(part) if is_code else part for is_code, part in joined)

    def code(self, text: str) -> str:
        text = self.style(text) or " "
        ticks = "`" * (_longest_ticks(text) + 1)
        padding = " " if text.strip(" ") and (text[0] in "` " or text[-1] in "` ") else ""
        return f"{ticks}{padding}{text}{padding}{ticks}"

    def html_code(self, text: str) -> str:
        """For an HTML block, where Markdown is not parsed."""
        return f"<code>{html.escape(self.style(text))}</code>"

    def fenced(self, lines: Iterable[str], language: str) -> str:
        text = "".join(f"{self.style(line)}\n" for line in lines)
        fence = "`" * max(_longest_ticks(text) + 1, 3)
        return f"{fence}{language}\n{text}{fence}"


def _pieces(text: str) -> Iterator[tuple[bool, str]]:
    """Each with whether it has to be code."""
    for is_quoted, span in code_spans(text):
        if is_quoted:
            yield True, span
            continue
        for word in _WORD.findall(span):
            opening, core, closing = _without_punctuation(word)
            is_code = bool(core.strip(" ")) and not _INERT.fullmatch(core)
            pieces = (False, opening), (is_code, core), (False, closing)
            yield from (piece for piece in pieces if piece[1])


def _without_punctuation(word: str) -> tuple[str, str, str]:
    """A bracket whose partner is in the word stays with it, as in `f(x)`."""
    parts = _PUNCTUATED.fullmatch(word)
    assert parts
    opening, core, closing = parts.groups()
    while core.count("(") > core.count(")") and ")" in closing:
        inside, _, closing = closing.partition(")")
        core += f"{inside})"
    while core.count(")") > core.count("(") and opening:
        opening, core = opening[:-1], f"({core}"
    return opening, core, closing


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
