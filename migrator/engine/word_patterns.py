"""The patterns by which rules name words."""

import re
from functools import cache

from migrator.core.regex import required_texts

_compiled = cache(re.compile)


class WordPatterns:
    """Each is for a whole word. Most list plain names, which are not worth compiling."""

    def __init__(self, patterns: tuple[str, ...]) -> None:
        self._plain: set[str] = set()
        self._others: list[tuple[str, str]] = []
        for pattern in patterns:
            if all(map(str.isidentifier, listed := pattern.split("|"))):
                self._plain.update(listed)
            else:
                self._others += [(text, pattern) for text in required_texts(pattern)]

    def __call__(self, word: str) -> bool:
        possible = [pattern for text, pattern in self._others if text in word]
        return word in self._plain or any(_compiled(each).fullmatch(word) for each in possible)

    def among(self, words: frozenset[str]) -> set[str]:
        joined = " ".join(words)
        return (self._plain & words).union(
            word
            for text, pattern in self._others
            if text in joined
            for word in [word for word in words if text in word]
            if _compiled(pattern).fullmatch(word)
        )
