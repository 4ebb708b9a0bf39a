"""The functions of make that work word by word."""

import re
from collections.abc import Callable


def stem_of(pattern: str, word: str) -> str | None:
    """What the `%` stands for, if the word fits."""
    before, percent, after = pattern.partition("%")
    fits = word.startswith(before) and word[len(before) :].endswith(after)
    stem = word[len(before) :].removesuffix(after)
    return stem if (fits if percent else word == pattern) else None


def substituted(old: str, new: str, words: str) -> str:
    """`$(NAME:old=new)`."""
    old, new = (old, new) if "%" in old else (f"%{old}", f"%{new}")
    return " ".join(_replaced(old, new, word) for word in words.split())


def _replaced(old: str, new: str, word: str) -> str:
    stem = stem_of(old.strip(), word)
    return word if stem is None else new.replace("%", stem, 1)


FUNCTIONS: dict[tuple[str, int], Callable[..., str]] = {
    ("strip", 1): lambda word: word,
    ("notdir", 1): lambda word: word.rpartition("/")[2],
    ("dir", 1): lambda word: "".join(word.rpartition("/")[:2]) or "./",
    ("basename", 1): lambda word: re.sub(r"\.[^./]*\Z", "", word),
    ("addprefix", 2): lambda prefix, word: prefix + word,
    ("addsuffix", 2): lambda suffix, word: word + suffix,
    ("patsubst", 3): _replaced,
}
"""By name and number of arguments. The last argument is one word of the list."""
