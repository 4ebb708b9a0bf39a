"""Text as GitHub Flavored Markdown that stays text.

GitHub finds mentions, issue numbers and emoji after it has parsed the Markdown, so a backslash does
not stop them. Only code is exempt: whatever could mean something is set as code.
"""

import html
import re
from collections.abc import Iterable
from dataclasses import dataclass

from migrator.reports.style import Style

_WORD = re.compile(r"(?:`[^`]+`|[^ ])+")
_PUNCTUATED = re.compile(r"""(\(?)(.*?)((?:'s)?[.,:;)]{0,3})""")
_QUOTED = re.compile(r"`([^`]+)`")
_INERT = re.compile(r"""(?!.*(?:www|gh-\d))(?:[^\W_]|[-.,;'"()/+=?%])*""", re.IGNORECASE)


@dataclass(frozen=True)
class Escaper:
    style: Style
    """Without colour. It makes control characters and stray bytes visible."""

    def prose(self, text: str) -> str:
        """For the middle of a line. What `text` puts in backticks is code."""
        return _WORD.sub(lambda match: self._word(match[0]), self.style(text))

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

    def _word(self, word: str) -> str:
        parts = _PUNCTUATED.fullmatch(word)
        assert parts
        opening, core, closing = parts.groups()
        if quoted := _QUOTED.fullmatch(core):
            return f"{opening}{self.code(quoted[1])}{closing}"
        if _INERT.fullmatch(core):
            return word
        return f"{opening}{self.code(core)}{closing}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
