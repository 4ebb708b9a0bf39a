from pathlib import Path

import libcst as cst
import pytest
from libcst.metadata import MetadataWrapper, PositionProvider

from migrator.syntax.python.layout import Layout

ROOT = Path(__file__).parents[2]
ODD = """\
@decorated(1)
def build(a, /, *b, c=( 1 ), **d) -> 'x':  # a comment
\tflags = ['-O2' if a else f"-I{b!r:>{c}}" for _ in (b) if not _]; del a
\treturn {**d, 'k': lambda *, e=1: flags[1:2, ...]} \\
\t    or None
"""
TEXTS = [ODD, *(path.read_text() for path in sorted(ROOT.glob("sample_repos/*/setup.py")))]
TEXTS.append((ROOT / "migrator/checks/builds/pins.py").read_text())


def by_identity(pairs):
    # libcst visits some white space out of the order of the text.
    return [(id(a), id(b)) for a, b in pairs if not isinstance(a, cst.SimpleWhitespace)]


@pytest.mark.parametrize("text", TEXTS, ids=range(len(TEXTS)))
def test_it_agrees_with_the_public_ways_of_libcst(text):
    tree = cst.parse_module(text)
    starts = [0]
    for line in text.split("\n"):
        starts.append(starts[-1] + len(line) + 1)
    ranges = MetadataWrapper(tree, unsafe_skip_copy=True).resolve(PositionProvider)

    def descendants(node):
        for child in node.children:
            yield child, node
            yield from descendants(child)

    layout = Layout(tree)

    assert layout.text == tree.code
    assert by_identity(layout.parents.items()) == by_identity(descendants(tree))
    assert {id(node): span for node, span in layout.spans.items()} == {
        id(node): tuple(starts[end.line - 1] + end.column for end in (found.start, found.end))
        for node, found in ranges.items()
    }
