"""Finds macros that multiply, before libclang spends all its time and memory on them."""

from collections import defaultdict
from collections.abc import Iterable

from migrator.core.regex import lazy_regex
from migrator.program.cxx.clang.worker import ClangFailure

_MAX_WORDS = 10_000_000
_DEFINE = lazy_regex(r"#[ \t]*define[ \t]+(\w+)(.*)")
_WORD = lazy_regex(r"\w+")


def check_expansions(texts: Iterable[str]) -> None:
    """An estimate: arguments are not followed, and the longest definition of a name counts."""
    text = "\n".join(texts).replace("\\\n", " ")
    bodies = defaultdict(list)
    for name, body in _DEFINE.findall(text):
        bodies[name].append(_WORD.findall(body))
    sizes: dict[str, int] = {}

    def size(word: str) -> int:
        if word in bodies and word not in sizes:
            sizes[word] = 1  # a macro is not expanded within itself
            sizes[word] = max(sum(map(size, body)) for body in bodies[word]) or 1
        return sizes.get(word, 1)

    huge = {name for name in bodies if size(name) > _MAX_WORDS}
    if huge and (used := huge.intersection(_WORD.findall(_DEFINE.sub("", text)))):
        raise ClangFailure(f"`{min(used)}` expands to more than {_MAX_WORDS:,} words")
