import random
import re

import pytest

from migrator.core.hunks import hunks


def signed(old, new):
    return [sign + line for hunk in hunks(old, new) for sign, line in hunk.lines]


def edits(old, new):
    return sum(line[0] != " " for line in signed(old, new))


def replay(old, new):
    rebuilt, position = [], 0
    for hunk in hunks(old, new):
        number, length = re.match(r"@@ -(\d+),?(\d*)", hunk.header).groups()
        start = int(number) - (length != "0")
        consumed = [line for sign, line in hunk.lines if sign != "+"]
        assert start >= position
        assert consumed == old[start : start + int(length or 1)]
        rebuilt += old[position:start] + [line for sign, line in hunk.lines if sign != "-"]
        position = start + len(consumed)
    return rebuilt + old[position:]


def fewest_edits(old, new):
    row = list(range(len(new) + 1))
    for x, line in enumerate(old, 1):
        above, row = row, [x]
        for y, other in enumerate(new):
            row.append(above[y] if line == other else min(above[y + 1], row[y]) + 1)
    return row[-1]


def test_random_inputs_give_correct_and_shortest_diffs():
    rng = random.Random(0)
    for _ in range(1000):
        old, new = (rng.choices(lines, k=rng.randrange(25)) for lines in ("aabcx", "aabcy"))
        assert replay(old, new) == new
        assert edits(old, new) == fewest_edits(old, new)


def test_distant_changes_get_hunks_of_their_own():
    old = [str(number) for number in range(1, 31)]
    new = [line for line in old if line not in ("2", "9", "17")]
    assert [hunk.header for hunk in hunks(old, new)] == ["@@ -1,12 +1,10 @@", "@@ -14,7 +12,6 @@"]


def test_a_removed_paragraph_stays_in_one_piece():
    assert signed(["a", "x", "", "", "b"], ["a", "", "b"]) == [" a", "-x", "-", " ", " b"]


@pytest.mark.parametrize("replacement", ["NEW();", "}"])
def test_a_big_file_of_repeated_lines_gets_a_tight_diff(replacement):
    old = ["{", "OLD();", "}", ""] * 10_000 + ["OLD();"]
    new = ["{", replacement, "}", ""] * 10_000 + ["OLD();"]
    assert edits(old, new) == 20_000
    assert replay(old, new) == new


def test_a_search_that_is_cut_short_is_still_correct():
    old = [str(number) for number in range(1500)]
    assert replay(old, old[::-1]) == old[::-1]
