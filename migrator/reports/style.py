"""Text for people. Sources and file names are data, and must never drive the terminal."""

import os
import re
import shlex
import unicodedata
from collections.abc import Iterable
from typing import Literal

from migrator.core.findings import Severity
from migrator.core.regex import lazy_regex

Colour = Literal["", "bold", "dim", "red", "green", "yellow", "blue", "magenta", "cyan"]

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}
_CODES |= {"blue": 34, "magenta": 35, "cyan": 36}
_NOT_PLAIN = lazy_regex(r"[^\t -~]")
# GitHub's runner obeys a line that starts with `::name::`, or has `##[name]` anywhere.
_WORKFLOW_COMMAND = lazy_regex(r"^([^\S\n]*):(?=:.*::)|(#)#(?=\[)", re.MULTILINE)
# A backtick opens only before a word's start, so that the linker's `name' opens nothing.
_QUOTED = lazy_regex(r"(?<![\w`])`([^`\s](?:[^`]*[^`\s])?)`(?=s?(?![\w`]))")

SEVERITY_COLOURS: dict[Severity, Colour] = {
    Severity.BLOCKER: "red",
    Severity.HAZARD: "yellow",
    Severity.DEPRECATED: "magenta",
    Severity.STYLE: "cyan",
}
SIGN_COLOURS: dict[str, Colour] = {"-": "red", "+": "green", " ": ""}


class Style:
    def __init__(self, colour: bool = False, encoding: str = "utf-8") -> None:
        self.colour, self.encoding = colour, encoding

    def __call__(self, text: str, *colours: Colour) -> str:
        """`text` on one line, escaped, and in colour where that is wanted."""
        shown = _NOT_PLAIN.sub(lambda match: self._shown(match[0]), text)
        codes = ";".join(str(_CODES[colour]) for colour in colours if colour)
        return f"\x1b[{codes}m{shown}\x1b[0m" if self.colour and codes and shown else shown

    def command(self, words: Iterable[str]) -> str:
        """A line that a shell splits into exactly `words`."""
        return " ".join(map(self._quoted, words))

    def _quoted(self, word: str) -> str:
        if for_log(self(word)) == word:
            return shlex.quote(word)
        escaped = re.sub(
            rb"[^ -~]|['\\#]", lambda match: b"\\%03o" % match[0][0], os.fsencode(word)
        )
        return f"$'{escaped.decode()}'"

    def _shown(self, character: str) -> str:
        if "\udc80" <= character <= "\udcff":
            return f"\\x{ord(character) - 0xDC00:02x}"
        is_visible = character.isprintable() or unicodedata.category(character) == "Zs"
        if is_visible and character.encode(self.encoding, "ignore"):
            return character
        return character.encode("unicode_escape").decode("ascii")


def for_log(text: str) -> str:
    """With one character spelt as an escape wherever a CI runner would see a command."""
    return _WORKFLOW_COMMAND.sub(lambda m: r"#\x23" if m[2] else rf"{m[1]}\x3a", text)


def code_spans(text: str) -> list[tuple[bool, str]]:
    """A message in pieces, each with whether it stood in backticks."""
    return [(index % 2 == 1, piece) for index, piece in enumerate(_QUOTED.split(text)) if piece]


def width(text: str) -> int:
    """The terminal cells that escaped text takes."""
    spacing = (character for character in text if not unicodedata.combining(character))
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in spacing)


def paragraphs(blocks: Iterable[Iterable[str]]) -> str:
    """Blocks of lines, with a blank line between those that are not empty."""
    texts = ("".join(f"{line}\n" for line in block) for block in blocks)
    return "\n".join(filter(None, texts))
