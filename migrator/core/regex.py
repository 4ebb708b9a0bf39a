"""Regular expressions that cost nothing until they are used."""

import re
from typing import cast


class _Uncompiled:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> object:
        member = vars(self)[name] = getattr(re.compile(self.pattern, self._flags), name)
        return member


def lazy_regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """For a module that a hook imports, since that uses few of its patterns.

    Call its methods: the functions of `re` do not take it.
    """
    return cast("re.Pattern[str]", _Uncompiled(pattern, flags))
