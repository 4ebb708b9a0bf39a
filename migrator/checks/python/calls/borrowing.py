"""The C++ templates of ATen's operators, in Python's spelling."""

import re
from collections.abc import Iterator

from migrator.catalogue import index
from migrator.catalogue.entries import CallRewrite, Rule, load_catalogue
from migrator.catalogue.index import Kind, Library
from migrator.catalogue.patterns import parse_pattern
from migrator.core.target import dotted

_OPERATORS = "torch.ops.aten"
_HOMES = (_OPERATORS, "torch", "torch._C._nn")
_PLAIN_CALL = re.compile(r"at::(\w+)\(((?:[$\w.]+(?:, )?)*)\)")
_WORDS = {r"/\*.*?\*/": "", r"\btrue\b": "True", r"\bfalse\b": "False", "c10::nullopt": "None"}


def borrowed(name: str) -> Iterator[tuple[Rule, CallRewrite]]:
    home, _, word = name.rpartition(".")
    catalogue = load_catalogue()
    for rule in catalogue.rules if home in _HOMES else ():
        for rewrite in (r for lender in rule.borrows for r in catalogue.named(lender).rewrites):
            if parse_pattern(rewrite.old).word == word:
                if call := _translated(name, rewrite.old, rewrite.new):
                    yield rule, call


def _translated(name: str, old_text: str, new_text: str) -> CallRewrite | None:
    for pattern, word in _WORDS.items():
        new_text = re.sub(pattern, word, new_text)
    old, new = _PLAIN_CALL.fullmatch(old_text), _PLAIN_CALL.fullmatch(new_text)
    if old is None or new is None:
        return None
    callee = name if old[1] == new[1] else f"{_OPERATORS}.{new[1]}"
    if old[2] == "$all...":
        return CallRewrite(f"{name}(...)", f"{callee}(...)")
    since = _end_of(old[1], old[2].count("$"))
    return (
        CallRewrite(f"{name}({old[2]}, /)", f"{callee}({new[2]})", since=since) if since else None
    )


def _end_of(word: str, count: int) -> str:
    """The release after the last one that takes so many arguments."""
    found, known = (
        index.entry(Library.TORCH, Kind.CXX, f"at::{word}"),
        index.releases(Library.TORCH),
    )
    taking = (
        [release for release in found.releases if count in found.counts(release)] if found else []
    )
    later = [release for release in known if taking and release > taking[-1]]
    return f"torch {dotted(later[0])}" if later else ""
