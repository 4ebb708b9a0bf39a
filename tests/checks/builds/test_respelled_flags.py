"""However a script spells its flags, they get the same findings."""

import pytest

from tests.support.migration import migrated

HEAD = """\
import os, subprocess, torch
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension, CUDA_HOME
"""
TAIL = "\nsetup(ext_modules=[ops], cmdclass={'build_ext': BuildExtension})\n"
CALL = "\nops = CUDAExtension('ops', ['ops.cu'], extra_compile_args=flags)"
SPELLINGS = [
    "flags = ['-g', FLAG]" + CALL,
    "flags = {'nvcc': ('-g', FLAG), 'cxx': []}" + CALL,
    "flags = dict(cxx=[], nvcc=['-g'] + [FLAG])" + CALL,
    "flags = {'cxx': [], 'nvcc': ['-g']}\nflags['nvcc'].append(FLAG)" + CALL,
    "flags = ['-g']" + CALL + "\nflags.extend([FLAG])",
    "flags = ['-g']" + CALL + "\nops.extra_compile_args += [FLAG]",
    "flags = [flag for flag in ['-g', FLAG]]" + CALL,
    "flags = []\nfor flag in ('-g', FLAG):\n    flags.append(flag)" + CALL,
    "more = [FLAG]\nflags = ['-g', *more]" + CALL,
    "def made(more=[FLAG]):\n    return ['-g'] + more\nflags = made()" + CALL,
    "class Options:\n    flags = ['-g', FLAG]\nflags = Options.flags" + CALL,
    "class Options:\n    def __init__(self):\n        self.flags = ['-g', FLAG]\n"
    "flags = Options().flags" + CALL,
    "options = {'extra_compile_args': ['-g', FLAG]}\n"
    "ops = CUDAExtension('ops', ['ops.cu'], **options)",
    "def made(*args, **options):\n    return CUDAExtension(*args, **options)\n"
    "ops = made('ops', ['ops.cu'], extra_compile_args=['-g', FLAG])",
]
PINS = {
    "pinned-std": "-std=c++14",
    "pinned-abi": "-D_GLIBCXX_USE_CXX11_ABI=0",
    "pinned-arch": "-gencode=arch=compute_52,code=sm_52",
}
NVCC = """\
output = subprocess.check_output([CUDA_HOME + '/bin/nvcc', '-V'], text=True).split()
release = output[output.index('release') + 1].split('.')
"""


def run(folder, code, **beside):
    files = {"setup.py": HEAD + code + TAIL, "ops.cu": "#include <torch/extension.h>\n", **beside}
    return migrated(folder, files, select=["builds"])


@pytest.mark.parametrize("rule", PINS)
@pytest.mark.parametrize("code", SPELLINGS)
def test_a_pin_goes_and_the_other_flag_stays(code, rule, tmp_path):
    outcome = run(tmp_path, code.replace("FLAG", repr(PINS[rule])))
    assert (outcome.rules, outcome.result.remaining) == ({rule}, ())
    assert PINS[rule] not in outcome.text
    assert "'-g'" in outcome.text


@pytest.mark.parametrize(
    ("code", "fixed"),
    [
        ("std = '-std=c++14'\nflags = ['-g', std]", "flags = ['-g']"),
        ("abi = '-D_GLIBCXX_USE_CXX11_ABI=0'\nflags = []\nflags.append(abi)", "flags = []"),
        (
            "if os.name == 'nt':\n    std = '/std:c++14'\nelse:\n    std = '-std=c++14'\n"
            "flags = {'cxx': [std], 'nvcc': ['-g', std]}",
            "flags = {'cxx': [], 'nvcc': ['-g']}",
        ),
        (
            "std = '-std=gnu++14'\nflags = {'cxx': [std], 'nvcc': []}",
            "std = '-std=gnu++20'\nflags = {'cxx': [std], 'nvcc': []}",
        ),
        ("flags = ['/std:c++14'] if os.name == 'nt' else ['-std=c++14']", "flags = []"),
        ("flags = ['-g']\nflags += [] if os.name == 'nt' else ['-std=c++14']", "flags = ['-g']"),
        ("flags = ['-std=c++14'] if take('--old') else []", "flags = [] if take('--old') else []"),
    ],
)
def test_a_pin_goes_with_what_only_served_it(code, fixed, tmp_path):
    outcome = run(tmp_path, code + CALL)
    assert (outcome.text, outcome.blockers) == (HEAD + fixed + CALL + TAIL, [])


def test_a_variable_with_a_pin_stays_if_it_has_another_use(tmp_path):
    code = "std = '-std=c++14'\nos.system('cc ' + std)\nflags = "
    assert run(tmp_path, code + "[std]" + CALL).text == HEAD + code + "[]" + CALL + TAIL


@pytest.mark.parametrize(
    "code",
    [
        "standard = 'c++14'\nflags = ['-std=' + standard]",
        "standard = 'c++14'\nflags = ['-std', standard]",
        "year = 14\nflags = [f'-std=c++{year}']",
        "flags = ['-std=c++%d' % 14]",
        "flags = ['='.join(['-std', 'c++14'])]",
        "old, debug = '-std=c++14', '-g'\nflags = [old, debug]",
        "flags = [flag for flag, is_on in [('-std=c++14', True)] if is_on]",
        "def both():\n    return '-std=c++14', '-g'\nold, debug = both()\nflags = [old, debug]",
        "exec(\"flags = ['-std=c++14']\")",
    ],
)
def test_a_pin_that_is_put_together_is_a_blocker(code, tmp_path):
    outcome = run(tmp_path, code + CALL)
    assert outcome.result.changes == ()
    assert {finding.rule for finding in outcome.blockers} == {"pinned-std"}


@pytest.mark.parametrize(
    "test",
    [
        "int(torch.version.cuda.split('.')[0]) < 11",
        "torch.version.cuda.startswith('9.')",
        "torch.__version__ < '1.5'",
        "int(release[0]) < 11",
    ],
)
@pytest.mark.parametrize("flag", ["'-arch=sm_%d' % (30 + 5)", "'-std=' + 'c++11'"])
def test_a_branch_for_an_old_version_blocks_nothing(test, flag, tmp_path):
    code = NVCC + "flags = []\nif {}:\n    flags.append({})" + CALL
    assert run(tmp_path, code.format(test, flag)).blockers == []
    assert len(run(tmp_path, code.format(f"not {test}", flag)).blockers) == 1


@pytest.mark.parametrize(
    ("code", "fixed"),
    [
        ("folders = ['inc']", "folders = [os.path.abspath('inc')]"),
        ("inc = 'inc'\nfolders = [inc]", "inc = 'inc'\nfolders = [os.path.abspath(inc)]"),
        ("folders = [f for f in ['inc']]", "folders = [os.path.abspath(f) for f in ['inc']]"),
        ("folders = 'inc'.split()", "folders = list(map(os.path.abspath, 'inc'.split()))"),
        (
            "folders = []\nfolders.insert(0, 'inc')",
            "folders = []\nfolders.insert(0, os.path.abspath('inc'))",
        ),
    ],
)
def test_a_relative_folder_is_mended_where_it_enters_the_list(code, fixed, tmp_path):
    call = "\nops = CUDAExtension('ops', ['ops.cu'], **dict(include_dirs=folders))"
    assert run(tmp_path, code + call).text == HEAD + fixed + call + TAIL


def test_flags_on_the_module_path_of_a_shell_script(tmp_path):
    beside = {
        "build.sh": "export PYTHONPATH=$PYTHONPATH:$(pwd)/common\npython setup.py build\n",
        "common/options.py": "flags = ['-g', '-std=c++11']\n",
    }
    outcome = run(tmp_path, "from options import flags" + CALL, **beside)
    assert outcome.files["common/options.py"] == "flags = ['-g']\n"
    assert [(f.rule, f.line) for f in outcome.result.findings] == [("pinned-std", 5)]


def test_a_script_that_is_too_long_to_follow_is_not_passed_over(tmp_path):
    loops = "for a in range(500):\n    for b in range(500):\n        c = a + b\n"
    outcome = run(tmp_path, loops + "flags = ['-std=c++11']" + CALL)
    assert {f.rule for f in outcome.result.remaining} == {"pinned-std", "unread-build-flags"}
