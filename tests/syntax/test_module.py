from pathlib import Path

import libcst as cst
import pytest

from migrator.sources.source import Source
from migrator.syntax.python.module import Module
from migrator.syntax.scripts import Script


def parsed(text):
    return Module.of(Script(Source(Path("a.py"), text)))


@pytest.mark.parametrize(
    "above",
    ["", "# é 你好 \udcff\n", "x = '''\n\x0c\n'''\n", "if x:\r\n\ty = 1 + \\\r\n 2\r\n", "\x0c\n"],
)
@pytest.mark.parametrize("end", ["", "\n"])
def test_spans_index_the_original_text(above, end):
    module = parsed(f"{above}s = 'é'; go(async = True){end}")
    assert [module.text(call) for call in module.find(cst.Call)] == ["go(async = True)"]


def test_python_2_is_an_answer_and_not_a_crash():
    assert isinstance(parsed("x = 1\nprint 'old'\n"), SyntaxError)
