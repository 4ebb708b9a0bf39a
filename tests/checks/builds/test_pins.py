import ast
import random
import re

import pytest

from tests.support.migration import migrated

HEAD = "from torch.utils.cpp_extension import BuildExtension, CppExtension, CUDAExtension, load\n"
BUILD = "CUDAExtension('ops', ['ops.cu'], extra_compile_args=flags)\n"
GPU = "import torch\nmajor, minor = torch.cuda.get_device_capability()\n"


def run(folder, code, **beside):
    files = {"setup.py": HEAD + code + BUILD} | {f"{k}.py": text for k, text in beside.items()}
    return migrated(folder, files, select=["builds"])


@pytest.mark.parametrize(
    "code",
    [
        "flags = ['-stdlib=libc++', '-march=native', '-std=c11', '-std=c++20', '-arch=native']\n",
        "flags = ['-gencode', 'arch=compute_90a,code=sm_90a']\n",
        "flags = []  # '-std=c++11'\nprint('try -std=c++11')\n",
        GPU + "flags = ['-gencode', f'arch=compute_{major}{minor},code=sm_{major}{minor}']\n",
        GPU + "flags = []\nif major >= 8:\n    flags += ['-arch=sm_80']\n",
        "flags = ['-std=c++11']\nExtension('t', ['t.cc'], extra_compile_args=flags)\nflags = []\n",
    ],
)
def test_left_alone(code, tmp_path):
    assert not run(tmp_path, code).result.findings


def test_a_cpp_extension_without_pytorch_is_left_alone(tmp_path):
    script = HEAD + "CppExtension('text', ['text.cpp'], extra_compile_args=['-std=c++11'])\n"
    assert not migrated(tmp_path, {"setup.py": script, "text.cpp": "int f();"}).result.findings


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("flags = ['-g', '-std=c++11']", "flags = ['-g']"),
        ("flags = ('-g', '-std=c++11')", "flags = ('-g',)"),
        ("flags = ('-std=c++11', '-g')", "flags = ('-g',)"),
        ("flags = [\n    '-arch=sm_52',\n]", "flags = []"),
        ("flags = ['-g',\n         '-arch=sm_52']", "flags = ['-g']"),
        ("flags = '-O2 -std=c++11 -arch sm_52 -g'.split()", "flags = '-O2 -g'.split()"),
        ("flags = ['-Xcompiler', '-std=c++11 -fPIC']", "flags = ['-Xcompiler', '-fPIC']"),
        ("flags = ['/std:c++14' if WINDOWS else '-std=c++14']", "flags = []"),
        ("flags = []\nflags.append('-arch')\nflags.append('sm_52')", "flags = []"),
        ("flags = []\nif OLD:\n    flags += ['-std=c++11']", "flags = []"),
        ("flags = []\nif f():\n    flags += ['-std=c++11']", "flags = []\nif f():\n    pass"),
        (
            "def f(x):\n    return x\nflags = f(['-std=c++17'])",
            "def f(x):\n    return x\nflags = f([])",
        ),
        ("flags = []\nos.environ['TORCH_CUDA_ARCH_LIST'] = '6.0;7.0'", "flags = []"),
        (
            "flags = []\nos.environ.setdefault('TORCH_CUDA_ARCH_LIST', '6.0;7.5;8.0')",
            "flags = []\nos.environ.setdefault('TORCH_CUDA_ARCH_LIST', '7.5;8.0+PTX')",
        ),
    ],
)
def test_removed(before, after, tmp_path):
    outcome = run(tmp_path, before + "\n")
    assert outcome.text == HEAD + after + "\n" + BUILD
    assert not outcome.blockers


@pytest.mark.parametrize(
    "code",
    [
        "flags = ['-std=c++11']\nExtension('text', ['t.cpp'], extra_compile_args=flags)\n",
        "flags = ['-Xcompiler', '-fPIC,-std=c++11']\n",
        "flags = []\nos.environ['CXXFLAGS'] = '-std=c++11'\n",
    ],
)
def test_reported(code, tmp_path):
    outcome = run(tmp_path, code)
    assert outcome.text == HEAD + code + BUILD
    assert len(outcome.blockers) == 1


@pytest.mark.parametrize(
    "code",
    ["from opts import flags\n", "from opts import *\n", "import opts\nflags = opts.flags\n"],
)
def test_flags_of_another_module(code, tmp_path):
    outcome = run(tmp_path, code, opts="flags = ['-std=c++11', '-w']\nother = ['-std=c++11']\n")
    assert outcome.files["opts.py"] == "flags = ['-w']\nother = ['-std=c++11']\n"


@pytest.mark.parametrize("name", ["setup.py", "jit.py"])
def test_a_script_that_does_not_parse_is_reported(name, tmp_path):
    script = HEAD + "print 'building'\nload('ops', ['ops.cpp'], extra_cflags=['-std=c++11'])\n"
    outcome = migrated(tmp_path, {name: script, "ops.cpp": "#include <torch/extension.h>\n"})
    assert [finding.rule for finding in outcome.blockers] == ["python-syntax"]


KEPT = [["-O3"], ["-Xcompiler", "-fPIC"], ["-DNAME=a#b"], ["-march=native"]]
PINNED = [
    *(["-std=c++11"], ["--std", "c++14"], ["/std:c++17"], ["--std=gnu++0x"], ["-arch=sm_35"]),
    ["-gencode", "arch=compute_52,code=sm_52"],
    ["--generate-code=arch=compute_61,code=[sm_61,compute_61]"],
    ["-arch", "compute_50", "-code", "sm_50"],
    ["-Xcompiler", "-std=c++14"],
    ["-D_GLIBCXX_USE_CXX11_ABI=0"],
]


@pytest.mark.parametrize("seed", range(120))
def test_any_layout_keeps_the_other_flags_and_the_comments(seed, tmp_path):
    chance = random.Random(seed)

    def gap():
        comment = f"  # note {chance.randrange(1000)}, ]\n    "
        return chance.choice(["", " ", " ", "\n    ", "\n    ", comment, "\n" + comment])

    groups = chance.choices(KEPT + PINNED, k=chance.randint(1, 6))
    forms = ["'{}'", "'{}'", '"{}"', "('{}')"]
    items = [gap() + chance.choice(forms).format(flag) for group in groups for flag in group]
    items = [item + (gap() if chance.random() < 0.2 else "") for item in items]
    opening, closing = chance.choice(["[]", "[]", "()"])
    comma = "," if len(items) == 1 else chance.choice(["", ","])
    code = f"flags = {opening}{','.join(items)}{comma}{gap()}{closing}\n"

    outcome = run(tmp_path, code)

    flags = ast.literal_eval(ast.parse(outcome.text).body[1].value)
    assert list(flags) == [flag for group in groups if group in KEPT for flag in group]
    assert re.findall("# note.*", outcome.text) == re.findall("# note.*", code)
    assert not outcome.blockers


@pytest.mark.parametrize("use", ["flags = flags[1:]", "flags.remove('-std=c++11')"])
def test_a_list_that_is_picked_from_later_keeps_its_pin(use, tmp_path):
    outcome = run(tmp_path, f"flags = ['-std=c++11', '-g']\nif WINDOWS:\n    {use}\n")
    assert outcome.result.changes == ()
    assert "picks from this list" in outcome.blockers[0].help


@pytest.mark.parametrize(
    "use", ["['-Xcompiler'] + host + ['-O2']", "['-Xcompiler', ','.join(host)]"]
)
def test_an_option_is_not_left_without_its_value(use, tmp_path):
    outcome = run(tmp_path, f"host = ['-std=c++11']\nflags = {use}\n")
    assert outcome.result.changes == ()
    assert "takes its value" in outcome.blockers[0].help
