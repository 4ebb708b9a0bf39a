"""Where a script has comments and quoted text."""

import re
from collections.abc import Iterator

from migrator.syntax.scripts import Language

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


def comments_and_strings(text: str, language: Language) -> Iterator[re.Match[str]]:
    """A comment has the group `comment`."""
    return re.finditer(_SCANNERS[language], text, re.VERBOSE | re.DOTALL)
