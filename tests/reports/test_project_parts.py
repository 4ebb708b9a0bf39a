import json

import pytest
from click.testing import CliRunner

from migrator import migrate
from migrator.cli import main
from tests.support.migration import write_files

GONE = "import torch\nfrom torch._thnn import type2backend\nprint(type2backend)\n"
FILES = {
    "README.md": "",
    "pkg/__init__.py": "import torch\nfrom . import _C\n",
    "pkg/layers.py": GONE,
    "demo/train.py": "import pkg\n" + GONE,
    "demo/plot.py": "import numpy\nexcept_me = (\n",
    "demo/unrelated.py": "print 'no library of ours'\n",
    "demo/tour.ipynb": "{}",
    "demo/.ipynb_checkpoints/tour.ipynb": "{}",
}


@pytest.fixture
def report(tmp_path, monkeypatch):
    write_files(tmp_path, FILES)
    monkeypatch.chdir(tmp_path)
    return lambda form: CliRunner().invoke(main, ["--output-format", form]).stdout


def test_every_file_is_examined_and_told_apart(report):
    found = {
        (f["path"], f["rule"], f["in_extension"]) for f in json.loads(report("json"))["findings"]
    }
    assert found == {
        ("pkg/layers.py", "python-removed-name", True),
        ("demo/train.py", "python-removed-name", False),
        ("demo/plot.py", "python-unparsed", False),
    }


@pytest.mark.parametrize("form", ["full", "markdown", "html"])
def test_the_extension_comes_first(report, form):
    before, heading, after = report(form).rpartition(
        "Findings left in" if form == "html" else "Still blocking in"
    )
    assert heading
    assert "layers.py" in before
    assert "train.py" in after
    assert "layers.py" not in after


def test_what_is_out_of_scope_is_said_once(report):
    assert report("full").count("pyupgrade") == 1


def test_a_notebook_is_listed_as_not_examined(report):
    listed = [(entry.path, entry.reason) for entry in migrate().left_alone]
    assert listed == [("demo/tour.ipynb", "a notebook, which is not examined")]
