"""Whether the target runs the name `marked`."""

import textwrap

import pytest

from migrator.program.project import Project
from migrator.program.python.liveness import has_fallback, may_run
from migrator.sources.source import Source
from migrator.syntax.python.tree import Tree
from migrator.syntax.scripts import Script
from tests.support.migration import write_files

IMPORTS = """\
import re, sys, torch, torchvision
import numpy as np
from packaging.version import parse
from distutils.version import LooseVersion
from . import env
from .env import *
from .env import is_before as older
"""
ENV = """\
import torch
TORCH_VERSION = tuple(int(x) for x in torch.__version__.split('.')[:2])
IS_OLD = False
if TORCH_VERSION < (1, 5):
    IS_OLD = True
enabled = False
def is_before(major, minor=0):
    return TORCH_VERSION < (major, minor)
"""


def marked_in(folder, text):
    files = {"pkg/a.py": IMPORTS + textwrap.dedent(text), "pkg/env.py": ENV, "pkg/__init__.py": ""}
    write_files(folder, files)
    scripts = [Script(Source.read(folder / name)) for name in files]
    tree = Tree.of(scripts[0])
    return Project({}, {}, None, python_around=lambda _: scripts), tree, tree.mentions("marked")[0]


@pytest.mark.parametrize(
    ("test", "runs"),
    [
        ("torch.__version__ < '1.3'", False),
        ("torch.__version__ >= '2.9'", True),
        ("torch.__version__ == 'parrots'", False),
        ("x.numel() == 0 and torch.__version__ <= '1.4'", False),
        ("float(torchvision.__version__[:3]) < 0.7", True),
        ("parse(torchvision.__version__) < parse('0.7')", False),
        ("parse(torch.__version__).major < 2", False),
        ("LooseVersion(np.__version__) < '1.14'", False),
        ("int(torch.version.cuda.split('.')[0]) < 11", False),
        ("any(torch.__version__.startswith(v) for v in ['1.7.', '1.8.'])", False),
        (r"re.match(r'(\d+)\.', torch.__version__).group(1) == '0'", False),
        ("list(map(int, torch.__version__.split('.')[:2])) < [1, 2]", False),
        ("hasattr(torch, 'rfft')", False),
        ("not hasattr(torch.fft, 'rfft')", False),
        ("getattr(torch, 'gesv', None)", False),
        ("not torch._six.PY3", False),
        ("sys.version_info.major == 2", False),
        ("sys.version_info < (3, 12)", True),
        ("env.IS_OLD", False),
        ("TORCH_VERSION <= (1, 4)", False),
        ("older(1, minor=8)", False),
        ("env.enabled", True),
        ("ask(torch.__version__)", None),
    ],
)
def test_a_branch(tmp_path, test, runs):
    assert may_run(*marked_in(tmp_path, f"def f(x):\n    if {test}:\n        marked\n")) is runs


GATE = """
def is_fast(x):
    if not env.enabled or x.is_cpu:
        return False
    if torch.__version__.startswith('1.7.'):
        return True
    return False
def fast(x):
    marked
def run(x):
    if is_fast(x):
        return fast(x)
"""


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        ("def f():\n    if not IS_OLD:\n        return\n    marked", False),
        ("if not IS_OLD:\n    raise RuntimeError\nmarked", True),
        ("a, b = TORCH_VERSION\nx = marked if a == 1 and b < 3 else 0", False),
        ("v = torch.__version__\nv = v.split('.')\nif v[0] == '1':\n    marked", False),
        ("on = IS_OLD\ndef f():\n    global on\n    on = 1\nif on:\n    marked", True),
        ("try:\n    from torch import fft\nexcept ImportError:\n    marked", False),
        ("try:\n    import apex\nexcept ImportError:\n    marked", None),
        (
            "try:\n    import torch._six\n    ok = True\nexcept ImportError:\n    ok = False\n"
            "if ok:\n    marked",
            False,
        ),
        (GATE, False),
        (GATE + "fast(1)", True),
    ],
)
def test_the_way_to_a_statement(tmp_path, text, runs):
    assert may_run(*marked_in(tmp_path, text)) is runs


@pytest.mark.parametrize(
    ("handler", "works"),
    [
        ("except AttributeError:\n    f = torch.linalg.solve", True),
        ("except:\n    pass", True),
        ("except ImportError:\n    pass", False),
        ("except Exception:\n    f = torch.gels", False),
        ("except Exception:\n    print('no')\n    sys.exit(1)", False),
        ("except Exception:\n    raise", False),
    ],
)
def test_a_fallback(tmp_path, handler, works):
    _, tree, node = marked_in(tmp_path, f"try:\n    f = torch.marked\n{handler}")
    assert has_fallback(tree, node) is works
