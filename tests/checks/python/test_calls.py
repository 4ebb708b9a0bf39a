"""Which Python calls are ported, and how the new ones are written."""

from textwrap import dedent

import pytest

from tests.support.migration import migrated

TORCH = "import torch\n"
LOOKUP = "torch._C._jit_get_operation"


def run(folder, text, beside=None, **options):
    return migrated(folder, {"a.py": text, **(beside or {})}, select=["python-calls"], **options)


REWRITTEN = {
    "an aligned argument stays aligned": (
        "import torch\nq = torch.qr(a,  # tall\n             some=False)\n",
        "import torch\nq = torch.linalg.qr(a,  # tall\n                    mode='complete')\n",
    ),
    "a dropped keyword takes its line": (
        "import numpy as np\nx = np.array(\n    a,  # rows\n    copy=False,\n    dtype=t,\n)\n",
        "import numpy as np\nx = np.asarray(\n    a,  # rows\n    dtype=t,\n)\n",
    ),
    "a new keyword gets a line": (
        "import torch\nx = torch.linspace(\n    0,\n    1,\n)\n",
        "import torch\nx = torch.linspace(\n    0,\n    1,\n    steps=100,\n)\n",
    ),
    "the file's name for torch": (
        "import torch as th\nu = th.potrf(th.potri(a))\n",
        "import torch as th\n"
        "u = th.linalg.cholesky(th.cholesky_inverse(a, upper=True), upper=True)\n",
    ),
    "a receiver in parentheses": (
        "import torch\nu = (a @ b).potrf(False)\n",
        "import torch\nu = torch.linalg.cholesky(a @ b, upper=False)\n",
    ),
    "only the unused names leave an import": (
        "from torch import qr, zeros, potrf as factor\nq = qr(factor(zeros(2, 2)))\n",
        "import torch\nfrom torch import zeros\n"
        "q = torch.linalg.qr(torch.linalg.cholesky(zeros(2, 2), upper=True))\n",
    ),
    "a guard goes with its import": (
        "import torch\ntry:\n    from torch.cuda.amp import GradScaler\n"
        "except ImportError:\n    pass\ns = GradScaler()\n",
        "import torch\ns = torch.amp.GradScaler('cuda')\n",
    ),
    "a base class keeps its import": (
        "import torch\nfrom torch.cuda.amp import GradScaler\n"
        "class Own(GradScaler):\n    def __init__(self):\n        super().__init__(2.0)\n"
        "s = GradScaler()\n",
        "import torch\nfrom torch.cuda.amp import GradScaler\n"
        "class Own(GradScaler):\n    def __init__(self):\n        super().__init__(2.0)\n"
        "s = torch.amp.GradScaler('cuda')\n",
    ),
    "a handler that would hide the failure": (
        "import torch\ntry:\n    u = torch.cholesky(a)\nexcept:\n    u = a\n",
        "import torch\ntry:\n    u = torch.linalg.cholesky(a)\nexcept:\n    u = a\n",
    ),
    "a stub raises no AttributeError": (
        "import torch\ntry:\n    torch.qr(a)\nexcept AttributeError:\n    torch.linalg.svd(a)\n",
        "import torch\ntry:\n    torch.linalg.qr(a)\n"
        "except AttributeError:\n    torch.linalg.svd(a)\n",
    ),
    "hasattr finds a stub": (
        "import torch\nq = torch.qr(a) if hasattr(torch, 'qr') else own(a)\n",
        "import torch\nq = torch.linalg.qr(a) if hasattr(torch, 'qr') else own(a)\n",
    ),
    "a keyword that the successor lacks": (
        "import numpy as np\nnp.array(object=a, copy=False)\n",
        "import numpy as np\nnp.asarray(a)\n",
    ),
    "text for a buffer": (
        "import numpy as np\nnp.fromstring('ab', np.uint8)\n",
        "import numpy as np\nnp.frombuffer(bytearray('ab'.encode()), dtype=np.uint8)\n",
    ),
    "an operator that was taken from the tuple": (
        f"import torch\nop, _ = {LOOKUP}('aten::grid_sampler_2d_backward')\nop(g, x, t, 0, 0, a)\n",
        f"import torch\nop, _ = {LOOKUP}('aten::grid_sampler_2d_backward')\n"
        "op(g, x, t, 0, 0, a, [True, True])\n",
    ),
    "an operator whose name is not evident": (
        f"import torch\ny = {LOOKUP}('aten::' + word)(x)\n",
        f"import torch\ny = {LOOKUP}('aten::' + word)[0](x)\n",
    ),
    "a beta from an option": (
        "p.add_argument('--b1', type=float, default=0)\nAdam(w, betas=(args.b1, 0.9))\n",
        "p.add_argument('--b1', type=float, default=0.0)\nAdam(w, betas=(args.b1, 0.9))\n",
    ),
}


@pytest.mark.parametrize(("before", "after"), REWRITTEN.values(), ids=REWRITTEN)
def test_the_new_call(tmp_path, before, after):
    assert run(tmp_path, before).text == after


@pytest.mark.parametrize(
    "code",
    [
        "torch.fft.fft(x, 2)",
        "torch.linalg.qr(a)",
        "torch.linspace(0, 1, 5); torch.linspace(0, 1, steps=5); torch.linspace(*ends)",
        "torch.linspace(0, 1, **options)",
        "torch.stft(x, 8, return_complex=True); torch.istft(z, 8)",
        "import numpy as np\nnp.linalg.qr(a); np.fft.rfft(x); np.array(a, copy=True)",
        "def f(xp, x):\n    return xp.fft.rfft(x), xp.linalg.cholesky(x), xp.linalg.solve(x, x)",
        "class Lazy:\n    def symeig(self): pass\ndef f(x):\n    return x.symeig()",
        "try:\n    y = torch.rfft(x, 1)\nexcept AttributeError:\n    y = torch.fft.rfft(x)",
        "y = torch.rfft(x, 1) if hasattr(torch, 'rfft') else torch.fft.rfft(x)",
        f"op = {LOOKUP}('aten::relu')\nif isinstance(op, tuple):\n    op = op[0]",
        "torch.ops.aten.grid_sampler_2d_backward(g, x, t, 0, 0, False, mask)",
        "torch._softmax_backward_data(g, y, 1, y.dtype)",
        "torch.optim.Adam(w, betas=(0.0, 0.9)); schedule(betas=[0, 10])",
    ],
)
def test_what_works_is_left_alone(tmp_path, code):
    outcome = run(tmp_path, f"{TORCH}{code}\n")
    assert (outcome.text, outcome.result.findings) == (f"{TORCH}{code}\n", ())


@pytest.mark.parametrize(
    ("code", "help"),
    [
        ("torch.solve(b, a, out=pair)", "torch.linalg"),
        ("torch.qr(some=next(flags), input=next(rows))", "side effects"),
        (f"def f(name='aten::grid_sampler_2d_backward'):\n    return {LOOKUP}(name)", "changed"),
        ("print(f'{torch.qr(a)}')", "f-string"),
        ("def f(a):\n    return a.cholesky()", "torch.linalg"),
        ("@torch.jit.script\ndef f(z):\n    return torch.irfft(z, 1)", "TorchScript"),
    ],
)
def test_what_is_not_sure_is_reported(tmp_path, code, help):
    outcome = run(tmp_path, f"{TORCH}{code}\n")
    assert outcome.text == f"{TORCH}{code}\n"
    assert [help in finding.help for finding in outcome.blockers] == [True]


@pytest.mark.parametrize(
    ("code", "last_release", "first_release"),
    [
        ("torch.qr(a)", "2.13", "2.14"),
        ("torch.stft(x, 8)", "1.13", "2.0"),
        ("torch.cuda.amp.GradScaler()", "2.3", "2.4"),
        (f"{LOOKUP}('aten::relu')(x)", "1.11", "1.12"),
        ("torch.autograd.gradcheck(f, x, check_sparse_nnz=True)", "2.2", "2.3"),
    ],
)
def test_a_target_that_takes_the_call_keeps_it(tmp_path, code, last_release, first_release):
    text = f"{TORCH}{code}\n"
    assert run(tmp_path, text, target_torch=last_release).text == text
    assert run(tmp_path, text, target_torch=first_release).text != text


def test_an_import_that_another_module_takes_is_kept(tmp_path):
    text = "import torch\nfrom torch.cuda.amp import autocast\nregion = autocast(False)\n"
    outcome = run(tmp_path, text, {"b.py": "from a import autocast\nclass Own(autocast): pass\n"})
    assert "import autocast\nregion = torch.amp.autocast('cuda', enabled=False)" in outcome.text


def test_a_class_that_the_project_tests_for_is_kept(tmp_path):
    text = "import torch\nscaler = torch.cuda.amp.GradScaler()\n"
    asks = "from torch.cuda.amp import GradScaler as Scaler\nisinstance(x, (Scaler, int))\n"
    outcome = run(tmp_path, text, {"b.py": asks})
    assert outcome.text == text
    assert ["isinstance" in finding.help for finding in outcome.result.findings] == [True]


def test_two_functions_at_one_place_are_two_lines_apart(tmp_path):
    after = run(tmp_path, TORCH + "torch.ifft(torch.rfft(x, 1), 1), torch.eig(a)\n").text
    assert (after.count("\n\n\n"), after.count("\n\n\n\n")) == (5, 0)


def test_a_function_is_added_once_and_above_its_first_use(tmp_path):
    text = dedent("""\
        import torch

        # Fits a line.
        @torch.no_grad()
        def fit(a, b):
        \treturn torch.gesv(b, a), torch.solve(b, a)
        """)
    after = run(tmp_path, text).text
    assert after.count("def _legacy_solve(") == 1
    assert "\n\n\n# Fits a line.\n@torch.no_grad()\n" in after
    assert "\n " not in after
