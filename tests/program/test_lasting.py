from pathlib import Path

import pytest

from migrator.program.python.origins import functions_named
from migrator.program.python.repository import Repository
from migrator.program.python.values.uses import callers_in
from migrator.sources.source import Source
from migrator.syntax.python.tree import Tree
from migrator.syntax.scripts import Script

USER = "from ops import scale\nscale(1)\n"
OPS = "def scale(x):\n    return x\n"


def script(name, text):
    return Script(Source(Path("/project", name), text))


def called(repository, user):
    tree = Tree.of(user)
    return functions_named(repository, tree, tree.mentions("scale")[0])


def test_an_answer_outlasts_an_edit_to_a_file_that_it_did_not_need():
    user, ops = script("user.py", USER), script("ops.py", OPS)
    before = Repository([user, ops, script("other.py", "a = 1\n")])
    after = Repository([user, ops, script("other.py", "a = 2\n")], before.kept)
    assert called(before, user) is called(after, user) != []


@pytest.mark.parametrize(
    ("texts", "lines"),
    [([f"\n{OPS}"], [2]), (["scale = 2\n"], []), ([], [])],
    ids=["moved", "replaced", "deleted"],
)
def test_an_answer_ends_with_an_edit_to_a_file_that_it_needed(texts, lines):
    kept = [script("user.py", USER), script("ops.py", "from inner import scale\n")]
    before = Repository([*kept, script("inner.py", OPS)])
    assert [function.lineno for _, function in called(before, kept[0])] == [1]
    after = Repository([*kept, *(script("inner.py", text) for text in texts)], before.kept)
    assert [function.lineno for _, function in called(after, kept[0])] == lines


def test_a_file_that_comes_to_call_a_function_is_among_its_callers():
    ops = script("ops.py", OPS)
    tree = Tree.of(ops)
    before = Repository([ops, script("user.py", "pass\n")])
    assert callers_in(before, tree, tree.root.body[0], None) == []
    assert before.with_text("scale(1") == []
    after = Repository([ops, user := script("user.py", USER)], before.kept)
    assert [home.script for home, _ in callers_in(after, tree, tree.root.body[0], None)] == [user]
    assert after.with_text("scale(1") == [user]
