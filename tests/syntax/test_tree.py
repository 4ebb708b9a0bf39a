import ast
from pathlib import Path

import pytest

from migrator.sources.source import Source
from migrator.syntax.python.tree import Tree, find, syntax_error
from migrator.syntax.scripts import Script


def script(text):
    return Script(Source(Path("a.py"), text))


@pytest.mark.parametrize(
    "above",
    ["", "# é 你好 \udcff\n", "x = '''\n\x0c\n'''\n", "if x:\r\n\ty = 1 + \\\r\n 2\r\n", "\x0c\n"],
)
@pytest.mark.parametrize("end", ["", "\n"])
def test_spans_index_the_original_text(above, end):
    tree = Tree.of(script(f"{above}s = 'é'; go(async = True){end}"))
    assert [tree.text(call) for call in find(ast.Call, tree.root)] == ["go(async = True)"]


def test_python_2_is_an_answer_and_not_a_crash():
    assert syntax_error(script("x = 1\nprint 'old'\n")).lineno == 2


@pytest.mark.parametrize(
    ("code", "outer"),
    [
        ("f(x)", "x"),
        ("f((x))", "(x)"),
        ("f(k=((x)))", "((x))"),
        ("(x)(1)", "(x)"),
        ("f('(', x)", "x"),
        ("(x, 1)", "x"),
        ("[(  # )\n x  # (\n)]", "(  # )\n x  # (\n)"),
    ],
)
def test_the_outer_span_has_only_the_nodes_own_parentheses(code, outer):
    tree = Tree.of(script(code))
    assert tree.script.slice(tree.outer_span(tree.mentions("x")[0])) == outer


@pytest.mark.parametrize(
    ("code", "texts"),
    [
        ("'a{b}'", ["a{b}"]),
        (r"r'''a'\''''", [r"a'\'"]),
        ("('a'  # 'not'\n \"b\")", ["a", "b"]),
        ("f'a{{{x:{y}}b' 'c{d}'", ["a{{", "b", "c{d}"]),
        ("f'a{d['k']}b'", ["a", "b"]),
        ("b'a'", []),
        ("1", []),
    ],
)
def test_a_string_is_found_in_its_pieces(code, texts):
    tree = Tree.of(script(code))
    pieces = tree.pieces(tree.root.body[0].value)
    assert [tree.script.slice(tree.inside(piece)) for piece in pieces] == texts
