"""The quick paths, at the limits where they hand over to the general ones."""

from pathlib import Path

import pytest

from migrator.core.memo import forgetting
from migrator.sources.source import Source
from migrator.syntax.cxx.functions import functions_in
from migrator.syntax.cxx.lexical import closing_bracket, token_before
from migrator.syntax.cxx.tokens import Tokens, words
from migrator.syntax.cxx.unit import Unit


def unit_of(text):
    return Unit(Source(Path("a.cpp"), text))


@pytest.mark.parametrize("token", ["::", "(", "x", "y" * 300])
def test_the_token_before_is_found_at_any_distance(token):
    for gap in (0, 62, 63, 64, 65, 1000):
        code = f"; {token}{' ' * gap}"
        assert token_before(code, len(code)) == (token, (2, 2 + len(token)))


@pytest.mark.parametrize("depth", [1, 5, 6, 40])
def test_a_bracket_is_closed_at_any_depth(depth):
    code = "(a" * depth + ")" * depth
    assert closing_bracket(code + "()", 0) == len(code) - 1
    assert closing_bracket(code[:-1] + "]", 0) is None
    assert closing_bracket(code[:-1] + "\x01)", 0) is None


def test_a_word_has_the_same_occurrences_with_and_without_the_index():
    text = "size resize size_ i; // size\nx.size"
    scanned, indexed = unit_of(text), unit_of(text)
    indexed.occurrences("i")
    assert scanned.occurrences("size") == indexed.occurrences("size") == [0, 31]


@pytest.mark.parametrize("use", ["#define USE NAME", "#define USE NA ## ME"])
def test_a_shared_header_is_expanded_with_the_macros_of_each_translation_unit(use):
    for value in ("one", "two"):
        tokens = Tokens([f"#define NAME {value}\n{use}\n", "int USE;"], lambda _: [])
        assert words(tokens.of_file(1)) == ("int", value, ";")


def test_only_what_was_made_inside_is_forgotten():
    older = unit_of("void f() {}")
    with forgetting():
        newer = unit_of("void g() {}")
        assert functions_in(older) and functions_in(newer)
    assert older.memo and not newer.memo
