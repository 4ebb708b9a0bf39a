"""Where a script has comments and quoted text."""

import re
from collections.abc import Iterable
from functools import cache

from migrator.core.memo import remembered
from migrator.core.regex import lazy_regex
from migrator.syntax.scripts import Language, Script

_DOUBLE_QUOTED = r'"(?:\\.|[^"\\])*+"'
# Each skips what may hold a `#` that opens no comment.
_SCANNERS = {
    Language.PYTHON: r"""(?P<q>'''|\"\"\")(?:\\.|[^\\])*?(?P=q)
        | (?P<p>['"])(?:\\.|[^\\\n])*?(?P=p) | (?P<comment>\#[^\n]*)""",
    Language.CMAKE: rf"""(?P<comment>\#\[(?P<c>=*)\[.*?\](?P=c)\] | \#[^\n]*)
        | \[(?P<b>=*)\[.*?\](?P=b)\] | {_DOUBLE_QUOTED} | \\.""",
    Language.SHELL: rf"""(?<![^\s;&|(])(?P<comment>\#[^\n]*) | '[^']*' | {_DOUBLE_QUOTED} | \\.
        | (?<!<)<<-?[ \t]*['"\\]?(?P<end>[A-Za-z_]\w*).*?\n\t*(?P=end)(?![^\n])""",
    Language.MAKE: r"""(?P<comment>\#[^\n]*) | '[^'\n]*' | "[^"\n]*" | \\.""",
}


@cache
def scanner(language: Language) -> re.Pattern[str]:
    """Matches comments and strings. A comment has the group `comment`."""
    return lazy_regex(_SCANNERS[language], re.VERBOSE | re.DOTALL)


@remembered
def uncommented(script: Script) -> str:
    """With every offset as it was."""
    found = scanner(script.language or Language.SHELL).finditer(script.text)
    return blanked(script.text, (each.span() for each in found if each["comment"]))


def blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """With every offset and line as it was."""
    letters = list(text)
    for start, end in spans:
        letters[start:end] = re.sub(r"[^\n]", " ", text[start:end])
    return "".join(letters)
