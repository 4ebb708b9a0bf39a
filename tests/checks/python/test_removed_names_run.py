"""The successors of removed Python names, run with the installed libraries."""

import json
from pathlib import Path

import pytest

from migrator.catalogue.entries import load_catalogue
from migrator.catalogue.index import python, releases
from tests.support.migration import migrated
from tests.support.toolchain import require_compiler, run_python

RULE = load_catalogue().named("python-removed-name")
FIXTURES = Path(__file__).parents[2] / "fixtures"
CHECK = """
import torchvision
import old, imported, looked_up

assert len(imported.found) == len(looked_up.found) == {count}
assert all(a is b or a == b or a != a for a, b in zip(imported.found, looked_up.found, strict=True))
for name, url in (item for urls in imported.urls for item in urls.items()):
    assert url == torchvision.models.get_model_weights(name).IMAGENET1K_V1.url
"""


@pytest.mark.parametrize("name", [*RULE.moved, *RULE.values, *RULE.advice])
def test_a_table_holds_only_what_is_gone(name):
    assert not python.resolve(name, releases(python.library_of(name))[-1]).exists


@pytest.mark.build
def test_ported_code_computes_what_it_did_and_every_successor_exists(tmp_path):
    require_compiler()
    tables = [name for name in RULE.values if name.endswith("model_urls")]
    # A method cannot be imported, and the module `torch.tensor` could not be looked up.
    apart = [*tables, "numpy.ndarray.tostring", "torch.tensor.Tensor"]
    names = [name for name in (*RULE.moved, *RULE.values) if name not in apart]

    def gathered(word, listed):
        lines = (
            "from {} import {} as {word}{n}\n".format(*name.rsplit(".", 1), word=word, n=n)
            for n, name in enumerate(listed)
        )
        return (
            "".join(lines) + f"{word} = [{', '.join(f'{word}{n}' for n in range(len(listed)))}]\n"
        )

    files = {
        "old.py": (FIXTURES / "old_names.py.txt").read_text(),
        "imported.py": gathered("found", names) + gathered("urls", tables),
        "looked_up.py": f"import numpy, torch, torchvision\nfound = [{', '.join(names)}]\n",
    }
    assert migrated(tmp_path, files).blockers == []
    printed = run_python(tmp_path, CHECK.format(count=len(names)))
    assert json.loads(printed) == json.loads((FIXTURES / "old_names.json").read_text())
