"""The functions of make that work word by word."""

import os
from collections.abc import Callable


def stem_of(pattern: str, word: str) -> str | None:
    """What the `%` stands for, if the word fits."""
    before, percent, after = pattern.partition("%")
    fits = word.startswith(before) and word[len(before) :].endswith(after)
    return (
        word[len(before) :].removesuffix(after) if (fits if percent else word == pattern) else None
    )


def substituted(old: str, new: str, words: str) -> str:
    """`$(NAME:old=new)`."""
    old, new = (old, new) if "%" in old else (f"%{old}", f"%{new}")
    return " ".join(_replaced(old, new, word) for word in words.split())


def _replaced(old: str, new: str, word: str) -> str:
    stem = stem_of(old.strip(), word)
    return word if stem is None else new.replace("%", stem, 1)


def _fits(patterns: str, word: str) -> bool:
    return any(stem_of(pattern, word) is not None for pattern in patterns.split())


FUNCTIONS: dict[tuple[str, int], Callable[..., str]] = {
    ("strip", 1): lambda word: word,
    ("notdir", 1): lambda word: word.rpartition("/")[2],
    ("dir", 1): lambda word: (word.rpartition("/")[0] or ".") + "/",
    ("basename", 1): lambda word: os.path.splitext(word)[0],  # noqa: PTH122
    ("addprefix", 2): lambda prefix, word: prefix + word,
    ("addsuffix", 2): lambda suffix, word: word + suffix,
    ("filter", 2): lambda patterns, word: word * _fits(patterns, word),
    ("filter-out", 2): lambda patterns, word: "" if _fits(patterns, word) else word,
    ("patsubst", 3): _replaced,
}
"""By name and number of arguments. The last argument is one word of the list."""
