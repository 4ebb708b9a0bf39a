"""Finds macros that multiply, before libclang spends all its time and memory on them."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

from migrator.core.regex import lazy_regex
from migrator.program.cxx.clang.worker import ClangFailure
from migrator.syntax.cxx.tokens import SCANNED_FILES

_MAX_WORDS = 10_000_000
_DEFINE = lazy_regex(r"#[ \t]*define[ \t]+(\w+)(.*)")
_WORD = lazy_regex(r"\w+")


def check_expansions(texts: Sequence[str]) -> None:
    """An estimate: arguments are not followed, and the longest definition of a name counts."""
    bodies = defaultdict(list)
    for name, body in chain.from_iterable(map(_definitions, texts)):
        bodies[name].append(body)
    sizes: dict[str, int] = {}

    def size(word: str) -> int:
        if word in bodies and word not in sizes:
            sizes[word] = 1  # a macro is not expanded within itself
            sizes[word] = max(sum(map(size, body)) for body in bodies[word]) or 1
        return sizes.get(word, 1)

    huge = {name for name in bodies if size(name) > _MAX_WORDS}
    codes = (_DEFINE.sub("", _spliced(text)) for text in texts)
    if huge and (used := huge.intersection(chain.from_iterable(map(_WORD.findall, codes)))):
        raise ClangFailure(f"`{min(used)}` expands to more than {_MAX_WORDS:,} words")


@lru_cache(SCANNED_FILES)
def _definitions(text: str) -> list[tuple[str, list[str]]]:
    return [(name, _WORD.findall(body)) for name, body in _DEFINE.findall(_spliced(text))]


def _spliced(text: str) -> str:
    return text.replace("\\\n", " ")
