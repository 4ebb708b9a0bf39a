import pytest

from tests.support.migration import TORCH, migrated

TEST = "#if TORCH_VERSION >= 1005\nint streams;\n#endif\n"
SETUP = "from torch.utils.cpp_extension import CppExtension\n"
DEFINES = SETUP + "macros = [('TORCH_VERSION', number)]\n"


@pytest.mark.parametrize(
    "build",
    [
        {"setup.py": DEFINES},
        {"setup.py": SETUP + "flags = [f'-DTORCH_VERSION={number}']\n"},
        {"CMakeLists.txt": "target_compile_definitions(ops PRIVATE TORCH_VERSION=${NUMBER})\n"},
    ],
)
def test_the_macro_is_renamed_everywhere(tmp_path, build):
    files = {"a.cpp": TORCH + TEST, "plain.cpp": TEST, **build}
    outcome = migrated(tmp_path, files)
    assert outcome.files == {k: v.replace("TORCH_V", "PYTORCH_V") for k, v in files.items()}
    assert not outcome.blockers


@pytest.mark.parametrize(
    "beside",
    [
        {},
        {"setup.py": DEFINES + "number = os.environ['TORCH_VERSION']\n"},
        {"setup.py": DEFINES, "b.cpp": TORCH + "auto built_for = TORCH_VERSION;\n"},
        {"setup.py": DEFINES, "b.cpp": "int PYTORCH_VERSION;\n"},
        {"setup.py": DEFINES, "config.h.in": TEST},
        {"setup.py": DEFINES, "BUILD": 'copts = ["-DTORCH_VERSION=1"]\n'},
        {"setup.py": DEFINES, "copy/version.h": '#define TORCH_VERSION "1.8.0"\n'},
        {"CMakeLists.txt": "add_definitions(-DTORCH_VERSION=${TORCH_VERSION})\n"},
    ],
)
def test_a_mention_that_may_mean_something_else_blocks(tmp_path, beside):
    outcome = migrated(tmp_path, {"a.cpp": TORCH + TEST, **beside})
    assert outcome.text == TORCH + TEST
    assert [finding.rule for finding in outcome.blockers] == ["version-macro"]


def test_without_the_header_that_defines_it_nothing_clashes(tmp_path):
    files = {"a.cpp": "#include <ATen/ATen.h>\n" + TEST, "setup.py": DEFINES}
    assert migrated(tmp_path, files).files == files


def test_a_macro_that_is_taken_back_does_not_clash(tmp_path):
    text = TORCH + "#undef TORCH_VERSION\n#define TORCH_VERSION 2000\n" + TEST
    assert not migrated(tmp_path, text).rules
