"""Regular expressions that cost nothing until they are used."""

import re
import sys
from functools import cache
from typing import AnyStr, cast


def _compile(pattern: str | bytes, flags: int) -> object:
    try:
        return re.compile(pattern, flags)
    except re.error:
        if sys.version_info >= (3, 11):
            raise
        import regex

        return regex.compile(pattern, flags)


class _Uncompiled:
    def __init__(self, pattern: str | bytes, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> object:
        member = vars(self)[name] = getattr(_compile(self.pattern, self._flags), name)
        return member


def lazy_regex(pattern: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """For a module that a hook imports, since that uses few of its patterns.

    Also for a pattern with a possessive quantifier, which the `re` of Python 3.10 rejects.
    Call its methods: the functions of `re` do not take it.
    """
    return cast("re.Pattern[AnyStr]", _Uncompiled(pattern, flags))


_FLAGS = lazy_regex(r"\(\?[a-zA-Z]+\)")
_ESCAPE_OR_SET = lazy_regex(r"\\(?:[xuUN\d][\w{} ]*|.)|\[\^?\]?(?:\\.|[^]\\])*\]", re.DOTALL)
_GROUP_OR_OPTIONAL = lazy_regex(r"\([^()]*\)|[^()|](?:[?*]|\{[\d,]*\})", re.DOTALL)
_NOT_LITERAL = lazy_regex(r"[.+^$?*{}]")
_SIGNS = dict(enumerate(".()[]+*$|", 0xE000))
_STAND_INS = {f"\\{sign}": chr(code) for code, sign in _SIGNS.items()}


def first_match(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    """For long texts: `in` is many times quicker than a pattern that starts with a choice.

    Any flag that ignores case must be written in the pattern.
    """
    is_possible = any(map(text.__contains__, required_texts(pattern.pattern)))
    return pattern.search(text) if is_possible else None


@cache
def required_texts(pattern: str) -> tuple[str, ...]:
    """Every match holds one of these, so text without them need not have `pattern` compiled."""
    if _FLAGS.match(pattern):
        return ("",)
    outline, replaced = _ESCAPE_OR_SET.sub(_stand_in, pattern), 1
    while replaced:
        outline, replaced = _GROUP_OR_OPTIONAL.subn(".", outline)
    longest = (max(_NOT_LITERAL.split(branch), key=len) for branch in outline.split("|"))
    return tuple(text.translate(_SIGNS) for text in longest)


def _stand_in(found: re.Match[str]) -> str:
    """An escaped sign is plain text, and gets a character that means nothing in a pattern."""
    return _STAND_INS.get(found[0], ".")
