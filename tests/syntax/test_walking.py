import ast
import re
from pathlib import Path

import pytest

from migrator.sources.source import Source
from migrator.syntax.python.tree import find
from migrator.syntax.scripts import Script


def test_every_node_with_a_place_comes_in_the_order_of_ast_walk():
    root = ast.parse(Path(ast.__file__).read_text("utf-8"))
    expected = [node for node in ast.walk(root) if hasattr(node, "lineno")]
    for _ in ("walked", "remembered"):
        assert [node for node in find(ast.AST, root) if hasattr(node, "lineno")] == expected


@pytest.mark.parametrize("text", ["a".join(map(chr, range(128))), "größe = _x1.y\n"])
def test_words_are_those_of_a_regular_expression(text):
    assert Script(Source(Path("a.py"), text)).words == set(re.findall(r"\w+", text))
