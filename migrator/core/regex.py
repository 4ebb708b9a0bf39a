"""Regular expressions that cost nothing until they are used."""

import re
import sys
from typing import AnyStr, cast

if sys.version_info >= (3, 11):
    from re import compile as _compile
else:
    from regex import compile as _compile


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
