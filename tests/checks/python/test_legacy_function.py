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
    "applied by a helper": STATIC
    + "def gradcheck(func, x):\n    return (lambda: func.apply(x))()\ngradcheck(Scale(), 1)\n",
    "chosen, then applied": STATIC + "f = Scale() if flag else None\nf.apply(1)\n",
    "applied from a table": STATIC + "ops = {'a': Scale()}\nops['a'].apply(1)\n",
    "another library's gradcheck": STATIC + "from lib import gradcheck\ngradcheck(Scale(), 1)\n",
    "given to a library": STATIC + "import library\nlibrary.register(Scale())\n",
    "applied unless it is a plain function": STATIC
    + "def run(f):\n    return f.apply(1) if hasattr(f, 'apply') else f(1)\nrun(Scale())\n",
    "a namesake in another class is called": STATIC
    + "class A:\n    def __init__(self): self.f = Scale()\n    def go(self): self.f.apply(1)\n"
    + "class B:\n    def __init__(self): self.f = abs\n    def go(self): self.f(1)\n",
    "applied, with a constructor": STATIC
    + "    def __init__(self, name):\n        self.tag = name\nf = Scale('a')\nf.apply(f.tag)\n",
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
    "forward called": (STATIC, IMPORT + "Scale().forward(1)\n", "bypasses autograd"),
    "called and handed on": (STATIC, IMPORT + "f = Scale()\nf(1)\nkeep(f)\n", "is handed on"),
    "called and applied": (STATIC, IMPORT + "f = Scale()\nf(f.apply(1))\n", "`apply` of an"),
    "also applied": (SCALE, IMPORT + "Scale(2)(1)\nScale.apply(1)\n", "through `apply`"),
    "unnamed option": (STATIC, IMPORT + "Scale(size)(1)\n", "which parameters"),
    "inner graph": (with_setup("pass", "Variable(x, requires_grad=True)"), "", "enable_grad"),
    "hook": (SCALE, HOLDER + "Net().f.register_hook(print)\n", "node of the graph"),
    "through grad_fn": (SCALE, HOLDER + "Net().f(1).grad_fn.k\n", "through `grad_fn`"),
    "type test": (SCALE, IMPORT + "isinstance(Scale(2), Function)\n", "tested for being"),
    "destructor": (SCALE + "    def __del__(self): free(self.k)\n", HOLDER, "`__del__`"),
    "tied": (with_setup("self.g = lambda: self.x", "self.x = x"), "", "ties `x`"),
    "own weakref": (SCALE + "weakref = 1\n", HOLDER, "own meaning"),
}


@pytest.mark.parametrize(("op", "user", "reason"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_says_why_and_changes_nothing(op, user, reason, tmp_path):
    files = {"op.py": op, "user.py": user}
    outcome = migrated(tmp_path, files, select=["legacy-function"])
    assert outcome.files == files
    [blocker] = outcome.blockers
    assert reason in blocker.help
    assert blocker.related


KEPT_AS_INSTANCES = {
    "no caller in the repository": "",
    "kept": HOLDER,
    "an option that may be a tensor": IMPORT + "def run(k): return Scale(k)(1)\n",
    "an option that grows": IMPORT + "k = 0\nk += weight\nScale(k)(1)\n",
    "an option set elsewhere": IMPORT
    + "k = 0\ndef tune(w):\n    global k\n    k = w\nScale(k)(1)\n",
    "starred options": IMPORT + "Scale(*options)(x)\n",
    "class handed on": IMPORT + "Scale(2)(1)\nregister(Scale)\n",
    "by string": "import op\nop.Scale(2)(1)\ngetattr(op, 'Scale')(2)\n",
    "unknown module": "from lib.op2 import Scale\nScale(2)(1)\n",
    "unreadable caller": IMPORT + "exec 'Scale'\n",
}


@pytest.mark.parametrize("user", KEPT_AS_INSTANCES.values(), ids=KEPT_AS_INSTANCES)
def test_where_instances_stay_only_the_base_class_changes(user, tmp_path):
    outcome = migrated(tmp_path, {"op.py": SCALE, "user.py": user}, select=["legacy-function"])
    assert outcome.text.endswith(SCALE[len(HEAD) :].replace("(Function)", "(_StatefulFunction)"))
    assert (outcome.files["user.py"], outcome.blockers) == (user, [])


def test_the_new_base_is_written_once_and_in_the_layout_of_the_file(tmp_path):
    text = (SCALE + "\n# The other.\n" + SCALE[len(HEAD) :].replace("Scale", "Other")).replace(
        "    ", "\t"
    )
    result = migrated(tmp_path, {"op.py": text.replace("\n", "\r\n").encode()}).text
    assert result.count("class _StatefulFunction") == 1
    assert "\n " not in result
    assert result.count("\n") == result.count("\r\n")


@pytest.mark.parametrize(
    "use",
    [
        "def run(f): return f(1)\nrun(Scale())\n",
        "def run(x, f): return f(x)\nrun(1, f=Scale())\n",
        "def make(): return Scale()\nmake()(1)\n",
        "for f in [Scale(), abs]: f(1)\n",
        "f = Scale() if flag else abs\nf(1)\n",
        "torch.autograd.gradcheck(Scale(), x)\n",
    ],
)
def test_an_instance_of_a_static_function_is_followed_to_its_call(use, tmp_path):
    outcome = migrated(tmp_path, {"op.py": STATIC + use})
    assert outcome.text == STATIC + use.replace("Scale()", "Scale.apply")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Scale(2)(x)", "Scale.apply(x, 2)"),
        ("Scale(shift=1, k=2)(x,)", "Scale.apply(x, 2, 1,)"),
        ("'é' and Scale(2)(Scale(3)(x))", "'é' and Scale.apply(Scale.apply(x, 3), 2)"),
        ("k = 2; Scale(k)(x)", "k = 2; Scale.apply(x, k)"),
        ("Scale(float(k))(x)", "Scale.apply(x, float(k))"),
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
