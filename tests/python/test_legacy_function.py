"""Which Functions are left alone, which are refused, and how a conversion reads."""

from textwrap import dedent, indent

import pytest

from migrator import migrate
from tests.support.migration import migrated, write_files

HEAD = "import torch\nfrom torch.autograd import Function\n\n"
SCALE = f"""{HEAD}class Scale(Function):
    def __init__(self, k, shift=0):
        self.k = k

    def forward(self, x):
        return x * self.k

    def backward(self, grad):
        return grad * self.k
"""
STATIC = f"""{HEAD}class Scale(Function):
    @staticmethod
    def forward(ctx, x, k=2):
        return x * k
"""


def function(body, use="f = F()\n"):
    return f"{HEAD}class F(Function):\n{indent(dedent(body), '    ')}\n{use}"


def with_setup(setup, forward):
    return function(f"def __init__(self):\n    {setup}\ndef forward(self, x):\n    {forward}\n")


LEFT_ALONE = {
    "static": STATIC + "y = Scale.apply(1)\n",
    "applied through an instance": STATIC + "f = Scale()\ny = f.apply(1)\n",
    "an instance that nothing uses": STATIC + "f = Scale()\ny = Scale.apply(1)\n",
    "applied without decorators": function("def forward(self, x): return x", "F.apply(1)\n"),
    "another library's": SCALE.replace("torch.autograd", "sympy") + "# not autograd's Function\n",
    "a parameter of that name": STATIC + "def run(Scale):\n    return Scale(3)(1)\n",
}


@pytest.mark.parametrize("text", LEFT_ALONE.values(), ids=LEFT_ALONE)
def test_what_works_is_left_alone(text, tmp_path):
    outcome = migrated(tmp_path, {"op.py": text})
    assert (outcome.text, outcome.rules) == (text, set())


IMPORT = "from op import Scale\n"
HOLDER = IMPORT + "class Net:\n    def __init__(self):\n        self.f = Scale(2)\n"
REFUSED = {
    "read outside": (SCALE, IMPORT + "f = Scale(2)\nprint(f.k)\n", "`k` of an instance"),
    "set outside": (SCALE, HOLDER + "net = Net()\nnet.f.k = 3\n", "`k` of an instance"),
    "read in a third file": (SCALE + HOLDER[len(IMPORT) :], "net.f.k\n", "`k` of an instance"),
    "global read": (SCALE + "f = Scale(2)\n", "from op import f\nf.k\n", "`k` of an instance"),
    "subclass": (SCALE, IMPORT + "class Twice(Scale): pass\n", "`Twice` is derived"),
    "class handed on": (SCALE, IMPORT + "register(Scale)\n", "class is handed on"),
    "instance handed on": (SCALE, IMPORT + "ops = [Scale(2)]\n", "instance is handed on"),
    "class attribute": (SCALE, IMPORT + "class Net:\n    f = Scale(2)\n", "become a method"),
    "by string": (SCALE, "import op\ngetattr(op, 'Scale')(2)\n", "not evident whether"),
    "unknown module": (SCALE, "from lib.op2 import Scale\nScale(2)(1)\n", "not evident whether"),
    "a library's": (SCALE, "from vision.op import Scale\nScale(2)(1)\n", "not evident whether"),
    "kept, then forward": (SCALE, IMPORT + "f = Scale(2)\nf.forward(1)\n", "bypasses autograd"),
    "forward of a kept output": (
        SCALE.replace("return x * self.k", "self.y = x * 2; return self.y"),
        IMPORT + "Scale(2).forward(1)\n",
        "bypasses autograd",
    ),
    "unreadable caller": (SCALE, IMPORT + "exec 'Scale'\n", "user.py may use it"),
    "forward called": (STATIC, IMPORT + "Scale().forward(1)\n", "bypasses autograd"),
    "also applied": (SCALE, IMPORT + "Scale(2)(1)\nScale.apply(1)\n", "through `apply`"),
    "unnamed option": (STATIC, IMPORT + "Scale(size)(1)\n", "which parameters"),
    "counter": (with_setup("self.n = 0", "self.n += 1"), "", "`n` may carry"),
    "cache": (with_setup("self.c = None", "if not self.c: self.c = x"), "", "`c` may carry"),
    "list": (with_setup("self.seen = []", "self.seen.append(x)"), "", "`seen` may carry"),
    "buffer": (with_setup("self.b = torch.zeros(3)", "lib.run(x, self.b)"), "", "`b` may carry"),
    "random": (with_setup("self.w = torch.randn(3)", "return x * self.w"), "", "every time"),
    "self escapes": (with_setup("pass", "return run(self, x)"), "", "instance itself"),
    "reserved": (with_setup("self.metadata = 1", "return x"), "", "stores `metadata`"),
    "captured": (with_setup("self.k = x", "return x * self.k"), "", "`x` means one thing"),
    "inner graph": (with_setup("pass", "Variable(x, requires_grad=True)"), "", "enable_grad"),
    "no return": (SCALE.replace("return grad", "if grad: return grad"), "", "without a `return`"),
    "variadic": (SCALE.replace("self, x", "self, *x"), "", "`*` or `**`"),
}


@pytest.mark.parametrize(("op", "user", "reason"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_says_why_and_changes_nothing(op, user, reason, tmp_path):
    files = {"op.py": op, "user.py": user}
    outcome = migrated(tmp_path, files, select=["legacy-function"])
    assert outcome.files == files
    [blocker] = outcome.blockers
    assert reason in blocker.help
    assert blocker.related


def test_state_cannot_be_carried_by_an_instance_that_is_called_at_once(tmp_path):
    text = with_setup("self.n = 0", "self.n += 1").replace("f = F()", "F()(1)")
    assert migrated(tmp_path, {"op.py": text}).text.endswith("F.apply(1)\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Scale(2)(x)", "Scale.apply(x, 2)"),
        ("Scale(shift=1, k=2)(x,)", "Scale.apply(x, 2, 1,)"),
        ("'é' and Scale(2)(Scale(3)(x))", "'é' and Scale.apply(Scale.apply(x, 3), 2)"),
        ("Scale(first())(second())", "Scale.bind(first())(second())"),
        ("Scale(*options)(x)", "Scale.bind(*options)(x)"),
        ("Scale(2,  # why\n  1)(x)", "Scale.bind(2,  # why\n  1)(x)"),
        ("(Scale(2))(x)", "(Scale.bind(2))(x)"),
        ("print Scale(2)(x)", "print Scale.apply(x, 2)"),
    ],
)
def test_callers(before, after, tmp_path):
    outcome = migrated(tmp_path, {"user.py": f"{IMPORT}{before}\n", "op.py": SCALE})
    assert outcome.text == f"{IMPORT}{after}\n"


def test_a_caller_whose_import_names_a_folder_that_is_gone(tmp_path):
    user = "from functions.op import Scale\nScale(2)(x)\n"
    outcome = migrated(tmp_path, {"ext/user.py": user, "ext/op.py": SCALE})
    assert outcome.text.endswith("Scale.apply(x, 2)\n")


def test_namesakes_keep_their_own_callers(tmp_path):
    use = "from .op import Scale\nScale(k=2)(x)\n"
    other = SCALE.replace("k, shift=0", "shift=0, k=1")
    files = {"a/op.py": SCALE, "a/use.py": use, "b/op.py": other, "b/use.py": use}
    outcome = migrated(tmp_path, files)
    assert outcome.files["a/use.py"].endswith("Scale.apply(x, 2)\n")
    assert outcome.files["b/use.py"].endswith("Scale.apply(x, 0, 2)\n")


def test_a_class_waits_for_a_caller_that_was_not_named(tmp_path):
    write_files(tmp_path, {".git/HEAD": "", "ext/op.py": SCALE, "run.py": IMPORT + "Scale(2)(1)\n"})
    result = migrate(tmp_path / "ext")
    assert result.changes == ()
    assert "run.py" in result.remaining[0].help


def test_checkouts_side_by_side_do_not_hinder_each_other(tmp_path):
    files = {"a/op.py": SCALE, "a/README": "", "b/old.py": "exec 'Scale'\n", "b/LICENSE": ""}
    assert migrated(tmp_path, files).blockers == []


def test_a_lone_none_stands_for_every_gradient(tmp_path):
    text = SCALE.replace("self, x", "self, x, y").replace("grad * self.k", "None")
    assert migrated(tmp_path, {"op.py": text}).text.endswith("return None, None, None, None\n")
