"""Which uses of a removed Python name are found, and what is written in their place."""

import pytest

from tests.support.migration import migrated

RULE = "python-removed-name"
NP, TORCH = "import numpy as np\n", "import torch\n"
SIX = "from torch._six import "


def ported(folder, files, **options):
    files = {"a.py": files} if isinstance(files, str) else files
    return migrated(folder, files, select=[RULE], **options)


FIXED = {
    "alias": (NP + "np.zeros(1, np.float)\n", NP + "np.zeros(1, float)\n"),
    "orphan": (NP + "a, b = np.int, np.float\n", "a, b = int, float\n"),
    "orphaned torch": (TORCH + "x = torch._six.PY3\n", "x = True\n"),
    "torch before an extension": (
        TORCH + "import ops\nx = torch._six.PY3\n",
        TORCH + "import ops\nx = True\n",
    ),
    "import that is a test": (
        f"try:\n    {NP}except ImportError:\n    has = False\nnp.int\n",
        f"try:\n    {NP}except ImportError:\n    has = False\nint\n",
    ),
    "assigned module": (NP + "xp = np\nxp.NaN\n", NP + "xp = np\nxp.nan\n"),
    "star": ("from numpy import *\nf(NaN, float)\n", "from numpy import *\nf(nan, float)\n"),
    "f-string": (NP + "f'{np.Inf}'\n", NP + "f'{np.inf}'\n"),
    "hidden builtin": (
        NP + "def f(float):\n    return np.ones(1, np.float)\n",
        "import builtins\n" + NP + "def f(float):\n    return np.ones(1, builtins.float)\n",
    ),
    "imported builtin": (
        "from numpy import float, ones\nones(1, float)\n",
        "from numpy import ones\nones(1, float)\n",
    ),
    "same object": (NP + "np.lib.pad(x, 1)\n", NP + "np.pad(x, 1)\n"),
    "same object imported": (
        "from numpy.lib.arraysetops import isin\nisin(a, b)\n",
        "from numpy import isin\nisin(a, b)\n",
    ),
    "method": (NP + "np.ones(2).tostring()\n", NP + "np.ones(2).tobytes()\n"),
    "standard library": (
        TORCH + "torch._six.container_abcs.Mapping\n",
        "import collections.abc\ncollections.abc.Mapping\n",
    ),
    "module alias": ("import torch._six as six\nx = six.inf\n", "import math\nx = math.inf\n"),
    "module behind a function": (
        "import torch.tensor as t\nt([1])\n",
        "from torch import tensor as t\nt([1])\n",
    ),
    "unused module": (TORCH + "import torch._six  # noqa\n", TORCH),
    "module that binds torch": ("import torch._six\ntorch.ones(1)\n", TORCH + "torch.ones(1)\n"),
    "unused without successor": ("from torch.utils.serialization import load_lua\nx\n", "x\n"),
    "emptied block": (
        f"def f():\n    {SIX}inf\n    {SIX}nan\n",
        "def f():\n    pass\n",
    ),
    "list of imports": (
        SIX + "(\n    inf,  # large\n    nan,\n)\nf(inf, nan)\n",
        "from math import (\n    inf,  # large\n    nan,\n)\nf(inf, nan)\n",
    ),
    "one of a list": (
        "from numpy import (\n    NaN,\n    ones,  # kept\n)\nones(NaN)\n",
        "from numpy import nan as NaN\nfrom numpy import (\n    ones,  # kept\n)\nones(NaN)\n",
    ),
    "moved module": (
        "import torchvision.transforms.functional_tensor as F\nF.pad(x, [1])\n",
        "import torchvision.transforms._functional_tensor as F\nF.pad(x, [1])\n",
    ),
    "another library": (
        "import torchvision\ntorchvision.ops.misc.Conv2d\n",
        TORCH + "torch.nn.Conv2d\n",
    ),
    "no longer a module": (
        "from torch.tensor import Tensor\nTensor\n",
        "from torch import Tensor\nTensor\n",
    ),
    "metaclass": (
        SIX + "with_metaclass\nclass A(with_metaclass(M, B)): pass\n",
        "class A(B, metaclass=M): pass\n",
    ),
    "raise": (SIX + "raise_from\nraise_from(E(), e)\n", "raise E() from e\n"),
    "an error that is caught for another reason": (
        NP + "try:\n    x.astype(np.int)\nexcept AttributeError:\n    pass\n",
        "try:\n    x.astype(int)\nexcept AttributeError:\n    pass\n",
    ),
    "a handler that supplies nothing": (
        f"try:\n    {SIX}inf\nexcept ImportError:\n    print('no')\nf(inf)\n",
        "try:\n    from math import inf\nexcept ImportError:\n    print('no')\nf(inf)\n",
    ),
    "a handler for the whole library": (
        f"try:\n    {TORCH}    {SIX}inf\nexcept ImportError:\n    torch = inf = None\nf(inf)\n",
        f"try:\n    {TORCH}    from math import inf\n"
        "except ImportError:\n    torch = inf = None\nf(inf)\n",
    ),
    "quotes in an f-string": (NP + 'f"{np.NINF}"\n', "f\"{float('-inf')}\"\n"),
    "an import that registers operators": (
        TORCH + "import torchvision\ntorchvision.ops.misc.Conv2d\ntorch.ops.torchvision.nms\n",
        TORCH + "import torchvision\ntorch.nn.Conv2d\ntorch.ops.torchvision.nms\n",
    ),
    "an import that loads a submodule": (
        TORCH
        + "from torch.utils import model_zoo as z\nz.HASH_REGEX\ntorch.utils.model_zoo.tqdm\n",
        TORCH + "from torch.utils import model_zoo as z\n"
        "torch.hub.HASH_REGEX\ntorch.utils.model_zoo.tqdm\n",
    ),
    "a loader's iterator": (
        TORCH + "it = iter(loader)\nit.next()\nown.next()\n",
        TORCH + "it = iter(loader)\nnext(it)\nown.next()\n",
    ),
    "swallowed failure": (
        NP + "try:\n    x = np.ones(1, np.int)\nexcept Exception:\n    x = None\n",
        NP + "try:\n    x = np.ones(1, int)\nexcept Exception:\n    x = None\n",
    ),
}
FOLDED = {
    "if": ("if PY3:\n    # why\n    a\n\n    b\nelse:\n    c\nd\n", "# why\na\n\nb\nd\n"),
    "last comments": ("if PY3:\n    a\n    # a\nelse:\n    b\n    # b\n# c\n", "a\n# a\n# c\n"),
    "else": ("if not PY3:\n    a\nelse:\n    b\n", "b\n"),
    "nothing left": ("def f():\n    if not PY3:\n        a\n", "def f():\n    pass\n"),
    "elif follows": ("if not PY3:\n    a\nelif x:\n    b\n", "if x:\n    b\n"),
    "true elif": ("if x:\n    a\nelif PY3:\n    b\nelse:\n    c\n", "if x:\n    a\nelse:\n    b\n"),
    "false elif": ("if x:\n    a\nelif not PY3:\n    b\n", "if x:\n    a\n"),
    "what a return cuts off": (
        "def f():\n    if PY3:\n        return a\n    return b\nc\n",
        "def f():\n    return a\nc\n",
    ),
    "emptied else": ("if x:\n    a\nelse:\n    if not PY3:\n        b\nc\n", "if x:\n    a\nc\n"),
    "one line": ("if PY3: a\nelse: b\n", "a\n"),
    "nested": ("if PY3:\n    if PY3 and x:\n        a\n", "if x:\n    a\n"),
    "side effect": ("if f() and PY3:\n    a\n", "if f():\n    a\n"),
    "decides": ("if PY3 or f():\n    a\n", "a\n"),
    "expression": ("x = a if PY3 else b\n", "x = a\n"),
    "string": ("if PY3:\n    x = '''\n    a'''\n", "x = '''\n    a'''\n"),
    "orphan": ("import imp\nif PY3:\n    a\nelse:\n    imp.f()\n", "a\n"),
}
FIXED |= {name: (SIX + "PY3\n" + before, after) for name, (before, after) in FOLDED.items()}


@pytest.mark.parametrize(("before", "after"), FIXED.values(), ids=FIXED)
def test_fixed(before, after, tmp_path):
    outcome = ported(tmp_path, before)
    assert (outcome.text, outcome.blockers) == (after, [])


LEFT_ALONE = {
    "fallback": f"try:\n    import new\nexcept ImportError:\n    {SIX}inf\n",
    "probe": NP + "try:\n    f(np.float)\nexcept AttributeError:\n    f(float)\n",
    "version": TORCH + "if torch.__version__ < '1':\n    torch.gesv\n",
    "hasattr": TORCH + "if hasattr(torch, 'gesv'):\n    torch.gesv\n",
    "a flag for the lost name": f"try:\n    {TORCH}    from torch._thnn import t\n    old = True\n"
    "except ImportError:\n    old = False\nif old:\n    t()\n",
    "dir": TORCH + "if 'gesv' in dir(torch):\n    torch.gesv\n",
    "getattr": NP + "f = getattr(np, 'trapezoid', None) or np.trapz\n",
    "is None": NP + "if getattr(np, 'trapezoid', None) is None:\n    np.trapz\n",
    "suppress": "from contextlib import suppress\nwith suppress(ImportError):\n"
    "    import torch._thnn as thnn\n",
    "for a type checker": "import typing\nif typing.TYPE_CHECKING:\n"
    "    from torch._thnn import t\nx: 't'\n",
    "read only by old releases": TORCH + "try:\n    from torch._thnn import t\n"
    "except ImportError:\n    pass\nif torch.__version__ < '1':\n    t()\n",
    "a member of its own": {
        "a.py": TORCH + "class A(torch.nn.Module):\n    def f(self):\n        self._backend\n",
        "b.py": "class B(A):\n    _backend = 'gloo'\n",
    },
    "namesake": "from mine import torch\ntorch._six.PY3\n",
    "parameter": NP + "def f(np):\n    return np.float\n",
    "either library": "if x:\n    import cupy as np\nelse:\n    import numpy as np\nnp.float\n",
    "never there": TORCH + "torch.no_such_thing\ntorch.ops.aten.no_such_thing\n",
    "came back": NP + "np.ones(1, np.bool)\n",
    "not evidently a tensor": TORCH + "def f(x):\n    return x.symeig()\n",
    "kind of a node": TORCH + "node.kind() == 'aten::solve'\n",
    "fits": TORCH + "torch.nn.Conv2d(1, 2, 3, bias=False)\ntorch.nn.Module.cuda(m, 0)\n",
    "never fitted": TORCH + "torch.nn.Conv2d(1)\n",
    "patched": {"a.py": NP + "np.float(1)\n", "b.py": "import numpy\nnumpy.float = float\n"},
    "setattr": NP + "setattr(np, 'int', int)\nnp.int(1)\n",
    "own module": f"import sys, six\nsys.modules['torch._six'] = six\n{SIX}PY3\nPY3\n",
    "own copy": {
        "a.py": "import torchvision\ntorchvision.transforms.Scale\n",
        "torchvision/__init__.py": "",
    },
}


@pytest.mark.parametrize("files", LEFT_ALONE.values(), ids=LEFT_ALONE)
def test_left_alone(files, tmp_path):
    result = ported(tmp_path, files, ignore=["python-linear-algebra"]).result
    assert (result.changes, result.findings) == ((), ())


REPORTED = {
    "private": (
        "from torch._thnn import type2backend as t\nt[0]\nt[1]\n",
        "`torch._thnn.type2backend` was removed in PyTorch 1.3",
    ),
    "before the index": (
        "from torch.legacy.nn import Linear, ReLU\nLinear, ReLU\n",
        "`torch.legacy` was removed by PyTorch 1.0",
    ),
    "getattr": (TORCH + "getattr(torch, 'pstrf')\n", "`torch.pstrf` was removed in PyTorch 1.2"),
    "import_module": (
        "import importlib\nimportlib.import_module('torch._six')\n",
        "`torch._six` was removed in PyTorch 2.0",
    ),
    "tensor": (
        TORCH + "x = torch.ones(1)\nx.refine_names('a')\n",
        "`torch.Tensor.refine_names` was removed in PyTorch 2.13",
    ),
    "array": (
        NP + "np.ones(1).newbyteorder()\n",
        "`numpy.ndarray.newbyteorder` was removed in NumPy 2.0",
    ),
    "call": (
        "from torch import ones\nones(1, names=['a'])\n",
        "`torch.ones` does not take these arguments since PyTorch 2.13",
    ),
    "operator": (
        TORCH + "aten = torch.ops.aten\naten._s_where.default(a, b, c)\n",
        "`torch.ops.aten._s_where` was removed in PyTorch 1.12",
    ),
    "operator in a string": (
        TORCH + "torch._C._jit_get_operation('aten::_s_where')\n",
        "`aten::_s_where` was removed in PyTorch 1.12",
    ),
    "inherited": (
        "from torch import nn\nclass A(nn.Module):\n    def f(self):\n        self._backend\n",
        "`torch.nn.Module._backend` was removed in PyTorch 1.3",
    ),
    "inherited call": (
        "from torch.nn import Conv2d as C\nclass A(C):\n"
        "    def f(self, x):\n        return self._conv_forward(x, self.weight)\n",
        "`torch.nn.Conv2d._conv_forward` does not take these arguments since PyTorch 1.8",
    ),
    "a stub, whose import succeeds": (
        "try:\n    from torch import solve\nexcept ImportError:\n    solve = own\nsolve(b, a)\n",
        "`torch.solve` was removed in PyTorch 1.12",
    ),
    "hidden successor": (
        TORCH + "def f(math):\n    return torch._six.inf\n",
        "`torch._six.inf` was removed in PyTorch 2.0",
    ),
}


@pytest.mark.parametrize(("text", "message"), REPORTED.values(), ids=REPORTED)
def test_reported_once_with_its_release(text, message, tmp_path):
    outcome = ported(tmp_path, text)
    assert (outcome.text, [blocker.message for blocker in outcome.blockers]) == (text, [message])


@pytest.mark.parametrize("line", ["from common import *", "from common import np"])
def test_a_library_is_followed_through_the_projects_module(line, tmp_path):
    outcome = ported(tmp_path, {"a.py": f"{line}\nnp.NaN\n", "common.py": NP + "np.int\n"})
    assert list(outcome.files.values()) == [f"{line}\nnp.nan\n", NP + "int\n"]


def test_a_name_that_another_module_imports_stays_bound(tmp_path):
    files = {"compat.py": SIX + "int_classes\n", "b.py": "from compat import int_classes\n"}
    assert ported(tmp_path, files).text == "int_classes = int\n"


def test_a_try_is_mended_when_its_fallback_is_gone_too(tmp_path):
    text = "try:\n    from torch.hub import _download_url_to_file\nexcept ImportError:\n"
    text += "    from torch.utils.model_zoo import _download_url_to_file\n_download_url_to_file\n"
    outcome = ported(tmp_path, text)
    new = "import download_url_to_file as _download"
    assert (outcome.text, outcome.blockers) == (text.replace("import _download", new, 1), [])


def test_the_target_decides(tmp_path):
    text = TORCH + "@torch.jit.script\ndef f(): pass\n"
    assert ported(tmp_path, text, target_torch="2.14").text == text
    assert ported(tmp_path, text).text == text.replace("jit.script", "jit._script.script")
