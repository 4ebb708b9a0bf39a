"""Removed names and syntax errors count only in the modules around an extension."""

import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from migrator.catalogue.entries import load_catalogue
from migrator.checks.python.removed_names import GONE, MOVED, VALUES
from tests.support.migration import migrated

SIX = "from torch._six import int_classes\n"
WRAPPER = "import blur_cuda\n"
LEFT_ALONE = {
    "python helper": {"a.py": SIX + "from b import to_cuda\n", "b.py": "to_cuda = 1\n"},
    "cython": {"setup.py": "from Cython.Distutils import build_ext\nprint 'a'\n"},
    "fallback": {"op.py": WRAPPER + f"try:\n    import new\nexcept ImportError:\n    {SIX}"},
    "version": {"op.py": WRAPPER + "import torch\nif torch.__version__ < '1':\n    torch.gesv\n"},
    "namesake": {"op.py": WRAPPER + "from mine import torch\ntorch._six.PY3\n"},
    "python 2 user": {"train.py": "import op\nprint 'a'\n", "op.py": WRAPPER},
}


@pytest.mark.parametrize("files", LEFT_ALONE.values(), ids=LEFT_ALONE)
def test_left_alone(files, tmp_path):
    outcome = migrated(tmp_path, files)
    assert (outcome.files, outcome.rules) == (files, set())


@pytest.mark.parametrize(
    "files",
    [
        {"util.py": SIX, "op.py": WRAPPER + "import util\n"},
        {"train.py": SIX + "import op\n", "op.py": "from ._ext import blur\n"},
        {"pkg/io/load.py": SIX, "pkg/io/__init__.py": "", "pkg/__init__.py": "from . import _C\n"},
        {
            "op.py": SIX + "import blur\n",
            "setup.py": "from torch.utils import cpp_extension as e\ne.CppExtension('blur', [])\n",
        },
    ],
    ids=["imported", "importer", "same package", "named by the build"],
)
def test_modules_around_a_wrapper_are_mended(files, tmp_path):
    assert migrated(tmp_path, files).text.startswith("int_classes = int\n")


def test_a_try_is_mended_when_its_fallback_is_gone_too(tmp_path):
    text = WRAPPER + "try:\n    from torch.hub import _download_url_to_file\nexcept ImportError:\n"
    text += "    from torch.utils.model_zoo import _download_url_to_file\n"
    outcome = migrated(tmp_path, {"op.py": text})
    assert "hub import download_url_to_file as _download_url_to_file\nexcept" in outcome.text
    assert outcome.blockers == []


def test_a_name_that_would_be_hidden_is_reported(tmp_path):
    text = WRAPPER + "import torch\ndef f(math):\n    return torch._six.inf\n"
    outcome = migrated(tmp_path, {"op.py": text})
    assert outcome.text == text
    assert "math.inf" in outcome.blockers[0].help


@pytest.mark.parametrize(
    "files",
    [
        {"op.py": WRAPPER + "def move(async=False): pass\n"},
        {"op.py": WRAPPER + "if x:\n\ty = 1\n        z = 2\n"},
        {"op.py": "from torch.autograd import Function\nclass F(Function):\n    exec 'x'\n"},
        {"setup.py": "from torch.utils.cpp_extension import load\nprint 'building'\n"},
        {"flags.py": "print 'a'\n", "setup.py": "import flags\nimport torch.utils.cpp_extension\n"},
    ],
    ids=["async parameter", "tabs", "function", "build script", "imported by the build"],
)
def test_invalid_python_is_a_blocker_at_its_line(files, tmp_path):
    outcome = migrated(tmp_path, files)
    [blocker] = outcome.blockers
    assert (blocker.rule, blocker.line) == ("python-syntax", outcome.text.count("\n"))
    assert blocker.path.endswith(next(iter(files)))


@pytest.mark.parametrize("name", [*VALUES, *MOVED, *GONE])
def test_every_name_passes_the_prefilter(name):
    patterns = load_catalogue().named("python-removed-name").names
    for text in (name, "from {} import {}".format(*name.rsplit(".", 1))):
        assert any(re.search(pattern, text) for pattern in patterns)


@pytest.mark.skipif(find_spec("torch") is None, reason="needs PyTorch")
def test_the_old_names_are_gone_and_the_new_ones_exist():
    script = (
        "import pkgutil, sys\n"
        "for name in sys.argv[1:]:\n"
        "    try: pkgutil.resolve_name(name); print(name)\n"
        "    except (ImportError, AttributeError): pass\n"
    )
    command = [sys.executable, "-c", script, *VALUES, *MOVED, *GONE, *MOVED.values()]
    found = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert set(found.split()) == set(MOVED.values())


def test_a_method_that_mirrors_cuda_is_renamed_with_its_callers(tmp_path):
    text = WRAPPER + "class Batch:\n    def cuda(self, async=False):\n"
    text += "        self.x = self.x.cuda(async=async)\nBatch().cuda(async=True)\n"
    outcome = migrated(tmp_path, {"op.py": text})
    assert (outcome.text, outcome.blockers) == (text.replace("async", "non_blocking"), [])
