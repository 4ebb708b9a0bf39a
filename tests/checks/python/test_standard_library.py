"""The names that Python's standard library lost, and what is written in their place."""

import pkgutil
import sys
from pathlib import Path

import pytest

from migrator.catalogue.entries import load_catalogue
from migrator.catalogue.index.stored import release_of
from tests.support.migration import migrated

RULE = load_catalogue().named("python-standard-library")
WENT = {name: release_of(release) for release, names in RULE.went_in.items() for name in names}
INSPECT, ABC = "import inspect\n", "from collections.abc import "


def ported(folder, files):
    return migrated(
        folder, {"a.py": files} if isinstance(files, str) else files, select=[RULE.name]
    )


FIXED = {
    "whole import": (
        "from collections import Set, Sized\nSet, Sized\n",
        ABC + "Set, Sized\nSet, Sized\n",
    ),
    "renamed": ("from collections import Set as S\nS\n", ABC + "Set as S\nS\n"),
    "unread": (
        "from collections import deque, Set\ndeque\n",
        "from collections import deque\ndeque\n",
    ),
    "member": (
        "import collections\ncollections.Set\n",
        "import collections.abc\nimport collections\ncollections.abc.Set\n",
    ),
    "member of an alias": (
        "import collections as c\nc.Set, c.deque\n",
        "import collections.abc\nimport collections as c\ncollections.abc.Set, c.deque\n",
    ),
    "any Python 3": (
        "import sys\nif sys.version_info[0] == 3:\n    from collections import Set\nSet\n",
        f"import sys\nif sys.version_info[0] == 3:\n    {ABC}Set\nSet\n",
    ),
    "module": ("import pipes\npipes.quote(x)\n", "import shlex\nshlex.quote(x)\n"),
    "unread module": ("import cgi\nx = 1\n", "x = 1\n"),
    "parser": (
        "import configparser\np = configparser.SafeConfigParser()\np.readfp(f), types.readfp(f)\n",
        "import configparser\np = configparser.ConfigParser()\np.read_file(f), types.readfp(f)\n",
    ),
    "fields": (
        INSPECT + "spec = inspect.getargspec(f)\nspec.args, spec[3]\n",
        INSPECT + "spec = inspect.getfullargspec(f)\nspec.args, spec[3]\n",
    ),
}
REPORTED = {
    "unpacked": INSPECT + "a, b, c, d = inspect.getargspec(f)\n",
    "renamed field": INSPECT + "spec = inspect.getargspec(f)\nspec.args, spec.keywords\n",
    "class attribute": INSPECT + "class A:\n    spec = inspect.getargspec(f)\nA.spec.keywords\n",
    "global": INSPECT + "def g():\n    global s\n    s = inspect.getargspec(f)\ns.keywords\n",
    "last field": INSPECT + "inspect.getargspec(f)[-1]\n",
    "imported": "from inspect import getargspec\nreturned = [getargspec(f)]\n",
    "other signs": "from fractions import gcd\ngcd(a, b)\n",
    "other clock": "import time\ntime.clock()\n",
    "module": "import imghdr\nimghdr.what(a), imghdr.what(b)\n",
}
LEFT = {
    "fallback": f"try:\n    from collections import Set\nexcept ImportError:\n    {ABC}Set\nSet\n",
    "Python 2": "import sys, time\nif sys.version_info < (3, 3):\n    time.clock()\n",
    "some Pythons": "import ast, sys\nif sys.version_info < (3, 14):\n    ast.Num\n",
    "probe": "import time\nnow = time.clock if hasattr(time, 'clock') else time.time\n",
    "default": INSPECT + "f = getattr(inspect, 'getfullargspec', None) or inspect.getargspec\n",
    "patched": "import time\ntime.clock = time.time\ntime.clock()\n",
    "variable": "def f(time):\n    return time.clock()\n",
    "own module": {"a.py": "import pipes\npipes.quote(x)\n", "pipes.py": "quote = str\n"},
}


@pytest.mark.parametrize("case", FIXED)
def test_a_faithful_successor_is_written(tmp_path, case):
    before, after = FIXED[case]
    assert ported(tmp_path, before).result.remaining == ()
    assert (tmp_path / "a.py").read_text() == after


@pytest.mark.parametrize("case", REPORTED)
def test_the_rest_is_reported_once(tmp_path, case):
    assert len(ported(tmp_path, REPORTED[case]).result.remaining) == 1
    assert (tmp_path / "a.py").read_text() == REPORTED[case]


@pytest.mark.parametrize("case", LEFT)
def test_code_that_works_is_left(tmp_path, case):
    assert ported(tmp_path, LEFT[case]).result.remaining == ()
    text = LEFT[case]["a.py"] if case == "own module" else LEFT[case]
    assert (tmp_path / "a.py").read_text() == text


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_tables_agree_with_this_interpreter():
    def exists(name):
        try:
            return pkgutil.resolve_name(name) is not None
        except (ImportError, AttributeError):
            return False

    assert {*WENT} == {*RULE.moved, *RULE.advice}
    assert {*filter(exists, WENT)} == {name for name in WENT if sys.version_info < WENT[name]}
    assert all(map(exists, RULE.moved.values()))


def test_each_name_is_found_in_a_file_of_its_own(tmp_path):
    files = {}
    for n, name in enumerate(WENT):
        module, _, word = name.partition(".")
        files[f"member{n}.py"] = f"import {module}\nf({name})\n"
        if word:
            files[f"imported{n}.py"] = f"from {module} import (\n    {word},\n)\nf({word})\n"
    reported = {Path(finding.path).name for finding in ported(tmp_path, files).result.remaining}
    fixed = {name for name in files if (tmp_path / name).read_text() != files[name]}
    assert reported | fixed == {*files}
