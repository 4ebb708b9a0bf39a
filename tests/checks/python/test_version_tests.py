"""Version tests are mended, and then run against the libraries that are installed."""

import re
from importlib.metadata import version

import pytest

from migrator import Severity
from tests.support.migration import migrated
from tests.support.toolchain import run_python

RULES = ["version-tests"]
IMPORTS = "import numpy as np\nimport torch\nimport torchvision\n"
TORCH = ".".join(version("torch").split(".")[:2])
MISREAD = {
    "ok = float(torchvision.__version__[:3]) >= 0.7": True,
    "ok = 0.7 > float(torchvision.__version__[:3])": False,
    "ok = 0.5 <= float(torchvision.__version__[:3]) < 1.0": True,
    "ok = float('.'.join(torch.__version__.split('.')[:2])) >= 2.2": True,
    "ok = torch.__version__[:3] >= '2.4'": True,
    "ok = torch.__version__[:3] in ('2.0', '2.1')": False,
    "ok = torch.__version__.startswith(('2.0', '2.1'))": False,
    "ok = any(torch.__version__.startswith(v) for v in ['2.0', '2.1'])": False,
    "ok = '2.1' not in torch.__version__": True,
    "ok = str(torch.__version__) > '2.3'": True,
    "ok = torchvision.__version__ > '0.8.1'": True,
    "ok = torchvision.__version__ < '0.9.0'": False,
    "ok = torchvision.__version__.split('.')[:2] >= ['0', '5']": True,
    "ok = int(np.__version__.split('.')[1]) >= 17": True,
    "v = torch.__version__\nok = int(v[2]) >= 7": True,
    "v = torch.__version__\nok = int(v[0]) >= 1 and int(v[2]) >= 7": True,
    "v = float(torchvision.__version__[:3])\nok = v >= 0.5 and not v < 0.7": True,
    "v = float(torchvision.__version__[:3])\nok = v >= 0.5 and bool(str(v))": True,
    "def v():\n    return float(torchvision.__version__[:3])\nok = v() > 0.5": True,
    "a, b = map(int, torch.__version__.split('.')[:2])\nok = a == 1 and b >= 8": True,
    "a, b = map(int, torch.__version__.split('.')[:2])\nok = a != 1 or b < 8": False,
    "a, b, c = map(int, torch.__version__.split('.'))\nok = (a, b, c) > (1, 1, 0)": True,
    "ok = [int(n) for n in torch.__version__.split('.')[:3]] >= [1, 1, 0]": True,
    "import distutils\nok = distutils.version.LooseVersion(np.__version__) > '1.14'": True,
    "ok = torch.version.cuda >= '9.0'": True,
    "ok = int(torch.version.cuda[0]) >= 9": True,
}
RIGHT = [
    "ok = torch.__version__ >= '1.10'",
    "ok = float(torch.__version__[:3]) >= 1.6",
    "ok = torch.__version__.startswith('0.4')",
    "ok = int(torchvision.__version__.split('.')[1]) < 7",
    "a, b = map(int, torch.__version__.split('.')[:2])\nok = a > 1 or (a == 1 and b > 4)",
    "a, b = map(int, torch.__version__.split('.')[:2])\nok = a == 1 and b < 8",
    "a, b = map(int, np.__version__.split('.')[:2])\nok = a > 1 or b >= 17",
    "a, b = map(int, np.__version__.split('.')[:2])\nif a == 1:\n    ok = b >= 17",
    "ok = next(int(n) for n in torch.__version__.split('.'))",
    "try:\n    ok = int(torch.__version__.split('.')[2])\nexcept ValueError:\n    ok = 0",
    "if torch.__version__ == '1.7.0':\n    raise RuntimeError('has a bug')",
    "if torch.__version__ < '1.0':\n    raise RuntimeError('too old')",
    "def f(x):\n    if torch.__version__ >= '1.0':\n        if x:\n            raise ValueError",
]


def test_misread_tests_give_the_answer_that_was_meant(tmp_path):
    files = {f"m{n}.py": f"{IMPORTS}{text}\n" for n, text in enumerate(MISREAD)}
    outcome = migrated(tmp_path, files, select=["misread-version"], target_torch=TORCH)
    assert [text for name, text in files.items() if outcome.files[name] == text] == []
    assert outcome.blockers == []
    script = f"for n in range({len(files)}): print(__import__(f'm{{n}}').ok)"
    answers = run_python(tmp_path, script).split()
    assert dict(zip(MISREAD, answers, strict=True)) == {t: str(a) for t, a in MISREAD.items()}


@pytest.mark.parametrize("text", RIGHT)
def test_a_right_test_stays(tmp_path, text):
    assert migrated(tmp_path, {"a.py": f"{IMPORTS}{text}\n"}, select=RULES).rules == set()


def test_a_variable_that_is_only_compared_is_parsed_once(tmp_path):
    text = (
        "import torchvision as tv\nv = float(tv.__version__[:3])\nold, new = v < 0.5, v >= 0.10\n"
    )
    assert migrated(tmp_path, {"a.py": text}, select=RULES).text.splitlines()[1:] == [
        "v = tuple(map(int, tv.__version__.split('.')[:2]))",
        "old, new = v < (0, 5), v >= (0, 10)",
    ]


@pytest.mark.parametrize(("bound", "lines"), [("0.7", [3]), ("0.1", [])])
def test_a_helper_is_judged_by_its_callers(tmp_path, bound, lines):
    files = {
        "env.py": "import torchvision as tv\n"
        "def has(v):\n    return float(tv.__version__[:3]) >= v\n",
        "a.py": f"from env import has\nhas({bound}), has(v={bound})\n",
    }
    assert [finding.line for finding in migrated(tmp_path, files, select=RULES).blockers] == lines


def test_a_version_from_another_module_keeps_its_type_there(tmp_path):
    files = {
        "a.py": "from env import VISION_VERSION\nold = VISION_VERSION < 0.5\n",
        "env.py": "import torchvision\nVISION_VERSION = float(torchvision.__version__[:3])\n",
    }
    outcome = migrated(tmp_path, files, select=RULES)
    assert outcome.files["env.py"] == files["env.py"]
    assert "old = tuple(map(int, torchvision.__version__.split('.')[:2])) < (0, 5)" in outcome.text


@pytest.mark.parametrize(
    "text",
    [
        "assert torch.__version__.startswith('1.')",
        "major = int(torch.__version__[0])\nif major != 1:\n    raise RuntimeError",
        "v = torch.__version__[:3]\nif v == '0.3':\n    a = 1\nelif v == '0.4':\n    a = 2\n"
        "else:\n    exit(1)",
        "def f():\n    if torch.__version__ < '1.5':\n        return 1\n    raise RuntimeError",
    ],
)
def test_a_limit_is_a_blocker(tmp_path, text):
    [finding] = migrated(tmp_path, {"a.py": f"{IMPORTS}{text}\n"}, select=RULES).result.findings
    assert (finding.rule, finding.severity) == ("version-limit", Severity.BLOCKER)


GRADFIX = """
import torch

def is_supported():
    if any(torch.__version__.startswith(x) for x in ['1.7.', '1.8.', '1.9']):
        return True
    return False

def backward(*given):
    if is_supported():
        return torch._C._jit_get_operation('aten::grid_sampler_2d_backward')(*given)
"""


@pytest.mark.parametrize(("target", "fails"), [("2.11", True), ("2.12", False)])
def test_a_gate_names_the_step_that_fails_without_it(tmp_path, target, fails):
    outcome = migrated(tmp_path, {"a.py": GRADFIX}, select=RULES, target_torch=target)
    [finding] = outcome.result.findings
    assert finding.severity is Severity.HAZARD
    assert re.search(rf"1\.7 to 1\.9.*{target}", finding.message)
    assert ("R1" in finding.help) is fails


def test_grid_sample_has_a_second_derivative(tmp_path):
    script = (
        "import torch\n"
        "x = torch.rand(1, 1, 3, 3, dtype=torch.double, requires_grad=True)\n"
        "grid = torch.rand(1, 2, 2, 2, dtype=torch.double)\n"
        "f = lambda x: torch.nn.functional.grid_sample(x, grid, align_corners=False).tanh()\n"
        "print(torch.autograd.gradgradcheck(f, x))"
    )
    assert run_python(tmp_path, script).strip() == "True"


def test_a_comment_between_two_joined_tests_is_kept(tmp_path):
    start = "import torch\na, b = map(int, torch.__version__.split('.')[:2])\n"
    files = {"a.py": start + "ok = (a == 1 and  # major\n      b >= 8)\n"}
    after = migrated(tmp_path, files, select=RULES).text
    assert after == start + "ok = ((a, b) >= (1, 8)  # major\n      )\n"
