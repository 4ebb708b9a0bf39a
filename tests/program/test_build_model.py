from pathlib import Path
from textwrap import dedent

import pytest

from migrator.program.builds.evaluation.conditions import by_default
from migrator.program.builds.evaluation.files import Files
from migrator.program.builds.evaluation.values import HOLE, cause
from migrator.program.builds.model import build_of
from migrator.sources.source import Source
from migrator.syntax.scripts import Script
from tests.support.migration import write_files

HEAD = """\
import copy, glob, os, sys, torch
from functools import partial
from pathlib import Path
from packaging.version import parse
from setuptools import setup
from torch.utils.cpp_extension import CUDA_HOME, CppExtension, CUDAExtension, load
"""


def built(folder, text, files=None):
    write_files(folder, {"setup.py": HEAD + dedent(text), ".git/HEAD": "", **(files or {})})
    disk = Files()
    return build_of(disk, disk.read(folder / "setup.py"))


def spelled(folder, binary):
    """With `*` for what is unknown, and `?` after what is not built by default."""
    return " ".join(
        source.text.removeprefix(f"{folder.as_posix()}/").replace(HOLE, "*")
        + ("" if by_default(source.item.when) else "?")
        for source in binary.sources
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("s = ['a.c']\nalias = s\nalias += ['b.c']", "a.c b.c"),
        ("s = ['a.c']\nother = s[:]\nother.append('b.c')", "a.c"),
        ("s = ['a.c']\nif os.name == 'nt':\n    s = s + ['b.c']", "a.c b.c?"),
        ("s = ['a.c', 'b.c']\nif os.getenv('X', '0') == '1':\n    s.remove('b.c')", "a.c b.c"),
        ("s = ['a.c', 'b.c']\nif torch.cuda.is_available():\n    s.remove('b.c')", "a.c b.c?"),
        ("s = ['a.cu'] if CUDA_HOME and '--cpu' not in sys.argv else ['a.c']", "a.cu a.c?"),
        ("s = ['a.c']\nunread(s)", "a.c? *"),
        ("s = ['a.c']\nprint(s)", "a.c"),
        ("s = [f'src/{unread()}.c']", "src/*.c"),
        ("s = []\nfor n in 'abc'.split('b'):\n    s += [n + '.c']\n    break", "a.c"),
        ("s = [k + v for k, v in {'a': '.c', 'b': '.cu'}.items()]", "a.c b.cu"),
        ("s = ['k%d.c' % i for i, _ in enumerate(['x', 'y'])]", "k0.c k1.c"),
        ("s = sum([[n + '.c', n + '.cu'] for n in ['a']], [])", "a.c a.cu"),
        ("s = list(filter(lambda n: 'old' not in n, ['a.c', 'old.c']))", "a.c"),
        ("s = [n.replace('.c', '.cpp') for n in ['a.c']]", "a.cpp"),
        ("def f():\n    yield 'a.c'\n    yield from ['b.c']\ns = list(f())", "a.c b.c"),
        ("def f(x):\n    if x:\n        return ['a.c']\n    return ['b.c']\ns = f(0)", "b.c"),
        ("def f():\n    global s\n    s = ['a.c']\ns = []\nf()", "a.c"),
        ("os.chdir('src')\ns = glob.glob('*.c')", "src/x.c"),
        ("s = glob.glob('**/*.c', recursive=True)", "src/x.c src/deep/y.c"),
        ("s = sorted(set(glob.glob('src/*.c') + ['a.c']) - {'src/x.c'})", "a.c"),
        ("s = [p for p in ['src/x.c', 'gone.c'] if os.path.exists(p)]", "src/x.c gone.c?"),
        ("s = open('sources.txt').read().split()", "a.c b.c"),
        ("s = [line.strip() for line in open('sources.txt')]", "a.c b.c"),
        ("import lists\ns = lists.SOURCES", "a.c"),
        ("from lists import *\ns = SOURCES", "a.c"),
        ("class Config:\n    files = ['a.c']\ns = Config.files", "a.c"),
        ("s = ['new.c'] if parse(torch.__version__) >= parse('2.2') else ['old.c']", "new.c"),
        ("s = ['old.c'] if float(torch.version.cuda) < 9 else ['new.c']", "new.c"),
        (r"s = ['src\\a.c'] + glob.glob('src\\*.c')", "src/a.c src/x.c"),
        (
            "class A:\n    def __init__(self, name):\n        self.files = [name]\n"
            "    @property\n    def all(self):\n        return self.files + self.more()\n"
            "class B(A):\n    @staticmethod\n    def more():\n        return ['b.c']\n"
            "s = B('a.c').all",
            "a.c b.c",
        ),
        (
            "def more(f):\n    return lambda: f() + ['b.c']\n"
            "@more\ndef own():\n    return ['a.c']\ns = own()",
            "a.c b.c",
        ),
        (
            "class A:\n    def __init__(self):\n        self.named = lambda n: n + '.c'\n"
            "s = [A().named('a')]",
            "a.c",
        ),
        ("s = ['a.cu'] if '+cu' in torch.__version__ else ['a.c']", "a.cu a.c?"),
        ("s = ['old.c'] if sys.version_info < (3, 6) else ['new.c']", "new.c"),
        ("s = ['a.c'] if sys.version_info < (3, 12) else ['b.c']", "a.c? b.c?"),
        (
            "try:\n    import torch.utils.ffi\n    s = ['old.c']\n"
            "except ImportError:\n    s = ['new.c']",
            "new.c",
        ),
        (
            "try:\n    import Cython\n    s = ['a.pyx']\nexcept ImportError:\n    s = ['a.c']",
            "a.pyx? a.c?",
        ),
    ],
)
def test_sources(tmp_path, text, expected):
    files = {"src/x.c": "", "src/deep/y.c": "", "sources.txt": "a.c\nb.c\n"}
    files["lists.py"] = "SOURCES = ['a.c']\n"
    [binary] = built(tmp_path, f"{text}\nCppExtension('ops', s)", files).binaries
    assert spelled(tmp_path, binary) == expected


@pytest.mark.parametrize(
    "text",
    [
        "if os.environ.copy().get('MORE'):\n    s.append('b.c')",
        "if any(name.startswith('WITH_') for name in os.environ):\n    s.append('b.c')",
        "class A(Base):\n    def add(self):\n        s.append('b.c')\nA().add()",
        "class A:\n    on = False\na = A()\nA.on = True\nif a.on:\n    s.append('b.c')",
        "class A:\n    on = False\na = A()\nunread(a)\nif a.on:\n    s.append('b.c')",
        "def add():\n    s.append('b.c')\nunread(add)",
        "add = s.append\nadd('b.c')",
        "options = unread()\noptions.files = s\noptions.files.append('b.c')",
        "{'linux': s}[sys.platform].append('b.c')",
        "s.extend(*unread())",
        "import bisect\nbisect.insort(s, 'b.c')",
        "s = set(s)\nsame = s\nsame |= {'b.c'}",
        "def add(n):\n    if n:\n        return add(n - 1)\n    s.append('b.c')\nadd(5)",
        "todo = [0]\nfor n in todo:\n    s.append('b.c') if n else todo.append(1)",
        "for n in ['b.c', 'c.c']:\n    if unread():\n        break\ns = [n]",
        "from contextlib import suppress\ns = ['b.c']\n"
        "with suppress(ImportError):\n    import other\n    s = ['a.c']",
        "setup(libraries=[('more', {'sources': ['b.c']})])",
        "s = ['b.c']\nif unread():\n    s = ['a.c']\nelse:\n    CppExtension('b', s)\n    exit()",
        "setattr(CppExtension('b', s), 'sources', ['b.c'])",
    ],
)
def test_a_source_that_comes_in_by_a_side_way_is_not_ruled_out(tmp_path, text):
    build = built(tmp_path, f"s = ['a.c']\n{text}\nCppExtension('ops', s)", {"b.c": ""})
    assert build.compiles(tmp_path / "b.c") is not False


def test_a_long_range_does_not_use_up_the_steps(tmp_path):
    text = "def data():\n    return list(range(2000000))\nload('ops', ['a.c'])"
    assert built(tmp_path, text).compiles(tmp_path / "b.c") is False


def test_each_call_of_a_helper_is_a_binary_with_its_own_flags(tmp_path):
    build = built(
        tmp_path,
        """
        def make(name, *more, **options):
            flags = {"cxx": ["-O2"], "nvcc": ["-O3", *more]}
            return CUDAExtension(f"pkg.{name}", [name + ".cu"], extra_compile_args=flags, **options)
        spare = make("b", libraries=["m"])
        setup(ext_modules=[make("a", "-G")])
        """,
    )
    assert [
        (b.names, [flag.value.value for flag in b.items("nvcc")], b.is_certain)
        for b in build.binaries
    ] == [(["pkg.b"], ["-O3"], False), (["pkg.a"], ["-O3", "-G"], True)]


def test_a_partial_builder_keeps_its_arguments(tmp_path):
    text = "make = partial(CppExtension, libraries=['m'])\nmake('ops', ['a.c'])"
    [binary] = built(tmp_path, text).binaries
    assert spelled(tmp_path, binary) == "a.c"
    assert [item.value.value for item in binary.items("libraries")] == ["m"]


def test_an_unknown_value_knows_its_cause_and_a_text_its_literal(tmp_path):
    text = "base = ask()\nCppExtension('ops', [os.path.join(base, 'src', 'a.c')])"
    build = built(tmp_path, text)
    [source] = build.binaries[0].sources
    assert build.tree.text(cause(source.item.value).node) == "ask()"
    assert build.tree.text(source.origin.node) == "'a.c'"


@pytest.mark.parametrize(
    ("text", "runs"),
    [
        ("marked()", True),
        ("if torch.__version__.startswith('0.4'):\n    marked()", False),
        ("def f():\n    marked()\nif sys.version_info[0] < 3:\n    f()\nsetup()", False),
        ("def f(old=False):\n    if old:\n        marked()\nf()", None),
        (
            "on = 0\ndef f():\n    if on:\n        marked()\ndef g():\n    global on\n    on = 1",
            None,
        ),
        ("class A:\n    on = False\n    def f(self):\n        if on:\n            marked()", None),
        ("seen = {}\nunread(seen)\nif 'x' in seen:\n    marked()", None),
        ("x = 0\nwhile ask():\n    if x:\n        marked()\n    x += 1", None),
    ],
)
def test_whether_a_statement_runs(tmp_path, text, runs):
    build = built(tmp_path, text)
    assert build.runs(build.tree.mentions("marked")[0]) is runs


@pytest.mark.parametrize(
    "text",
    [
        "def f(n):\n    return f(n) + f(n)\ns = f(1)",
        "s = ['a.c']\nfor _ in range(99):\n    s = s + s",
        "s = 'a.c'\nfor _ in range(99):\n    s += s\ns = [s]",
        "s = [str(n) for n in range(10**12)] + [n for n in range(1000000000000)]",
        "s = ['%999999999d' % 1, '{:>999999999}'.format(1)]",
        "s = []\ns.append(s)\ns = [' '.join(copy.deepcopy(s))]",
        "for n in range(9999):\n    if ask():\n        break\n    s = n\ns = [f'{s}.c', ask()]",
        "s = glob.glob('/**/*.c', recursive=True)",
    ],
)
def test_what_would_take_too_long_is_unknown(tmp_path, text):
    assert built(tmp_path, f"{text}\nCppExtension('ops', s)").compiles(tmp_path / "b.c") is None


def test_nothing_is_run(tmp_path):
    before = Path.cwd()
    built(
        tmp_path, "os.chdir('src')\nopen('made', 'w').write('x')\nos.mkdir('more')", {"src/a": ""}
    )
    assert Path.cwd() == before
    assert sorted(path.name for path in (tmp_path / "src").iterdir()) == ["a"]


def test_a_search_sees_the_plan_and_is_repeated_only_if_its_folder_changes(tmp_path):
    write_files(tmp_path, {"a.c": ""})
    script = Script(Source(tmp_path / "setup.py", HEAD + "load('ops', glob.glob('*.c*'))"))
    first = build_of(Files(), script)
    assert build_of(Files(), script) is first
    renamed = Files({tmp_path / "a.cpp": None}, lambda _: Source(tmp_path / "a.c", ""))
    assert spelled(tmp_path, build_of(renamed, script).binaries[0]) == "a.cpp"
