import pytest

from tests.support.migration import TORCH, migrated

SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import CppExtension
setup(name="ops", ext_modules=[CppExtension({!r}, ["ops.cpp"])])
"""


@pytest.mark.parametrize(("name", "flag"), [("ops", "-e "), ("here._C", "-e "), ("absent._C", "")])
def test_an_install_is_editable_only_where_the_binary_has_a_folder(
    tmp_path, monkeypatch, name, flag
):
    monkeypatch.chdir(tmp_path)
    files = {
        "setup.py": SETUP.format(name),
        "ops.cpp": TORCH + 'void f(int n) { AT_CHECK(n, ""); }\n',
        "here/__init__.py": "import torch\n",
    }
    [command] = migrated(tmp_path, files).result.build_commands
    assert command == f"python -m pip install --no-build-isolation --use-pep517 {flag}."
