"""Syntax from Python 3.11 on gives the same findings and fixes on every interpreter."""

import ast

import pytest

from migrator.syntax.scripts import parse_python
from tests.support.migration import migrated

NEWER = {
    "same quotes": 'def name(d): return f"{d["é"]}"\n',
    "nested": 'x = f"{f"{f"{1!r:>{d["w"]}}"}"}" "b" rf"\\{d["a"] = }"\n',
    "space after a conversion": 'x = f"é{a!r }"\n',
    "backslash": "x = f'{'\\n'.join(lines)}\\N{EM DASH}{{'\n",
    "lines and comments": 'x = f"a{\n  b  # it\'s }\n  + 1\n}c"; y = 1\n',
    "generic function": "def first[T: (int, str), *Ts, **P](x: T) -> T: return x\n",
    "generic class": "class A[T]: pass\nclass B[\n    T,  # é\n](A[T]):\n    def f[U](self): ...\n",
    "defaults": "class A[T = int, *Ts = *tuple[int], **P = [int]]: pass\n",
    "alias": "type A = int\nif A: type B[T] = list[T] | None\n",
    "template": 'x = t"a{d["b"]}" t"c"\n',
    "exceptions": "try: pass\nexcept KeyError, os.error, (A, B): pass\n",
    "imported class": "from socket import timeout\ntry: pass\nexcept* OSError, timeout: pass\n",
    "group of exceptions": "try: pass\nexcept* OSError: pass\n",
    "unpacking": "def at(x, *index: *Ts): return x[0, *index], x[*index][1]\n",
    "lazy import": "lazy import json\nx = [*row for row in rows]\n",
}
BROKEN = {
    "print": 'print "old"\n',
    "handler": "try: pass\nexcept KeyError, error: pass\n",
    "handler of a tuple": "try: pass\nexcept (A, B), E: pass\n",
    "handler with as": "try: pass\nexcept KeyError, OSError as error: pass\n",
    "open field": 'x = f"{d["a"]"\n',
    "empty field": 'x = f"{}"\n',
    "bad field": 'x = f"{d["a"] +}"\n',
    "bad conversion": 'x = f"{d["a"]!z}"\n',
    "lone brace": 'x = f"{d["a"]}}"\n',
    "bytes joined": 'x = f"{d["a"]}" b"c"\n',
    "no type parameter": "def f[](): pass\n",
    "bad type parameter": "def f[1](): pass\n",
    "alias of nothing": "type A =\n",
}
WRAPPER = """\
import ops_cuda
from torch._six import string_classes
from torch.autograd import Function

class Twice(Function):
    def forward(self, x):
        return x * 2

def show(d): return f"é{Twice()(d["x"].cuda(async=True))}"
"""
SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CppExtension
ops = CppExtension("ops", ["ops.cpp"], extra_compile_args=["-std=c++11"])
setup(name="ops", ext_modules=[ops], cmdclass={"build_ext": BuildExtension})
"""


@pytest.mark.parametrize("text", NEWER.values(), ids=NEWER)
def test_it_changes_no_finding_and_no_fix(text, tmp_path):
    files = {"wrap.py": WRAPPER, "setup.py": SETUP}
    source = {"ops.cpp": "#include <torch/extension.h>\n"}
    plain = migrated(tmp_path / "plain", files | source)
    newer = migrated(tmp_path / "newer", {name: text + files[name] for name in files} | source)
    assert (newer.rules, newer.blockers) == (plain.rules, [])
    assert 'f"é{Twice.apply(d["x"].cuda(non_blocking=True))}"' in newer.text
    for name in files:
        assert newer.files[name] == text + plain.files[name] != text + files[name]


@pytest.mark.parametrize("text", BROKEN.values(), ids=BROKEN)
def test_what_no_python_3_reads_is_reported_at_its_own_line(text, tmp_path):
    wrapper = f"import ops_cuda\n{NEWER['same quotes']}{text}"
    [blocker] = migrated(tmp_path, {"wrap.py": wrapper}).blockers
    assert (blocker.rule, blocker.line) == ("python-syntax", wrapper.count("\n"))


def test_an_f_string_keeps_its_value():
    tree = parse_python("""x = "\\t" f"{{{d["a"]!r:>{d["w"]}}}}" rf"\\n{d["w"]=}" """)
    scope = {"d": {"a": "b", "w": 4}}
    value = eval(compile(ast.Expression(tree.body[0].value), "", "eval"), scope)
    assert value == "\t{ 'b'}\\nd[\"w\"]=4"
