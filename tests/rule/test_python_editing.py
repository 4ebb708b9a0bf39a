import ast
from pathlib import Path

import pytest

from migrator.core.fixes import Span
from migrator.rule import python_editing as editing
from migrator.sources.source import Source
from migrator.syntax.python.tree import Tree, find
from migrator.syntax.scripts import Script


def parsed(text):
    return Tree.of(Script(Source(Path("a.py"), text)))


def edited(tree, *edits):
    text = editing.rendered(tree, Span(0, len(tree.script.text)), edits)
    ast.parse(text)
    return text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f(a, old)", "f(a)"),
        ("f(a, old=1,)", "f(a,)"),
        ("f(a, old=1, old2=2,)", "f(a,)"),
        ("f((old))", "f()"),
        ("(f)(('é'), (old), k=(1))", "(f)(('é'), k=(1))"),
        ("f(k=1, *old, **more)", "f(k=1, **more)"),
        ("f(\n    a,  # (kept\n    old=(1),\n)", "f(\n    a,  # (kept\n)"),
        ("f(a,\n  old=1,)", "f(a,)"),
        ("[a, (  # why\n  old\n)]", "[a]"),
        ("a, old", "a,"),
        ("old, old", "()"),
        ("(old), (old)", "()"),
        ("((old, a))", "((a,))"),
    ],
)
def test_items_go_with_their_commas(before, after):
    tree = parsed(f"x = {before}\n")
    holder = tree.root.body[0].value
    doomed = [item for item in editing.items_of(holder) if "old" in tree.text(item)]
    assert edited(tree, editing.remove_items(tree, holder, doomed)) == f"x = {after}\n"


def test_a_removal_makes_the_other_edits_in_its_brackets():
    tree = parsed("f(a, b, c,)")
    call = tree.root.body[0].value
    a, b, c = call.args
    others = [tree.insert(tree.span(a).end, ", z"), tree.replace(b, "y"), tree.replace(c, "x")]
    assert edited(tree, *others, editing.remove_items(tree, call, [c], others)) == "f(a, z, y,)"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("f()", "f(new)"),
        ("f((a))", "f((a), new)"),
        ("f(a,)", "f(a, new,)"),
        ("f(x for x in a)", "f((x for x in a), new)"),
        ("[\n    (a),  # one\n]", "[\n    (a),  # one\n    new,\n]"),
        ("[\n    a  # one\n]", "[\n    a,  # one\n    new\n]"),
    ],
)
def test_a_new_item_is_laid_out_like_the_last(before, after):
    tree = parsed(before)
    assert edited(tree, editing.append(tree, tree.root.body[0].value, "new")) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("a = 1\nold += 1", "a = 1\n"),
        ("a = 1; old += 1\n", "a = 1; pass\n"),
        ("if a: old += 1\n", "if a: pass\n"),
        ("old += 1  # why\n", "# why\n"),
        ("if a:\n    old += 1\nelif b:\n    old += 2\nelse:\n    old += 3\nc\n", "c\n"),
        ("if a:\n    c\nelif b:\n    old += 2\n", "if a:\n    c\nelif b:\n    pass\n"),
        ("if run():\n    old += 1\n    old += 2\n", "if run():\n    pass\n"),
    ],
)
def test_a_block_is_never_left_empty(before, after):
    tree = parsed(before)
    assert edited(tree, *editing.remove_statements(tree, find(ast.AugAssign, tree.root))) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("import sys, os.path\nuse\n", "import sys, os.path\nuse\n"),
        ("import os as o\nuse\n", "import os\nimport os as o\nuse\n"),
        ("'doc'\nuse\nimport os\n", "'doc'\nimport os\nuse\nimport os\n"),
        ("@deco\ndef f(): use\n", "import os\n@deco\ndef f(): use\n"),
    ],
)
def test_a_module_is_imported_before_its_use(before, after):
    tree = parsed(before)
    assert edited(tree, *editing.import_module(tree, "os", tree.mentions("use")[0])) == after
