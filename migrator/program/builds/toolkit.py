"""What a build's test of the CUDA or PyTorch version gives for the target."""

import operator
import re

from migrator.catalogue.target import target
from migrator.core.regex import lazy_regex
from migrator.core.target import all_of, any_of

COMPARISONS = {
    spelling: compare
    for compare, spellings in (
        (operator.lt, "< -lt LESS"),
        (operator.le, "<= -le LESS_EQUAL"),
        (operator.gt, "> -gt GREATER"),
        (operator.ge, ">= -ge GREATER_EQUAL"),
        (operator.eq, "== = -eq EQUAL STREQUAL ifeq"),
        (operator.ne, "!= -ne ifneq"),
    )
    for spelling in spellings.split()
}
TOOLKIT_VERSION = lazy_regex(r"(?i)(?:cuda|nvcc|bare_metal)\w*?_?(?:ver|major)|version\.cuda")
"""A name that holds the toolkit's version."""
_PLAIN_TEST = lazy_regex(
    r"""(?P<negated>NOT\s+|!\s*)?[\[(\s]*(?:\$\(shell\s+(?:expr|test|\[)\s+)?(?P<name>[\w"${}()%.*]+)"""
    r"""(?:\s+\\?(?P<comparison>[-\w<>=!]+)\s+|\s*,\s*)"?(?P<version>\d[\d.]*)"?"""
    r"(?:\)\s*,\s*(?P<outcome>[01]))?[\])\s]*"
)


def toolkit_is(comparison: str, version: str) -> bool | None:
    """Whether the target's toolkit compares so to a version: 11, 11.8, (11, 8), 118 or 11080."""
    compare = COMPARISONS.get(comparison.removeprefix("VERSION_"))
    parts = [int(part) for part in re.findall(r"\d{1,5}", version)][:2]
    if compare is None or not parts:
        return None
    if len(parts) == 1 and parts[0] >= 1000:
        parts = [parts[0] // 1000, parts[0] % 1000 // 10]
    elif len(parts) == 1 and parts[0] >= 60:
        parts = list(divmod(parts[0], 10))
    # A smaller number is a minor version, or the outcome of another test.
    return compare(target().cuda[: len(parts)], tuple(parts)) if 6 <= parts[0] < 20 else None


def toolkit_test(test: str) -> bool | None:
    """What a CMake, make or shell test of a version gives, if that is evident."""
    for word, join in ((r"\sOR\s|\|\|", any_of), (r"\sAND\s|&&", all_of)):
        if len(parts := re.split(word, test)) > 1:
            return join([toolkit_test(part.strip()) for part in parts])
    keyword = re.match(r"(?:ifn?eq\s*)?", test)
    keyword_text = keyword[0].strip() if keyword else ""
    plain = _PLAIN_TEST.fullmatch(test.removeprefix(keyword_text).strip())
    if plain is None or "MINOR" in plain["name"]:
        return None
    comparison, holds = plain["comparison"] or keyword_text, None
    if TOOLKIT_VERSION.search(plain["name"]):
        holds = toolkit_is(comparison, plain["version"])
    elif re.search(r"(?i)torch_version\W*\Z", plain["name"]) and comparison[:8] == "VERSION_":
        release = tuple(map(int, re.findall(r"\d{1,5}", plain["version"])))[:2]
        compare = COMPARISONS.get(comparison[8:])
        holds = compare(target().torch, release) if compare and release != target().torch else None
    is_inverted = bool(plain["negated"])
    if plain["outcome"]:
        is_inverted = (plain["outcome"] == "1") != (keyword_text == "ifeq")
    return None if holds is None else holds != is_inverted
