"""A CMake file blocks only by what the extension's build would run."""

import pytest

from migrator import migrate
from tests.support.ffi import blockers
from tests.support.migration import write_files

TORCH = "find_package(Torch REQUIRED)\n"
OLD = "include_directories(${TORCH}/lib/include)\n"
MODULES = {".gitmodules": '[submodule "x"]\npath = third/x\nurl = u\n', "a.cpp": ""}


def setup(arguments):
    return (
        "from setuptools import setup\nfrom torch.utils.cpp_extension import CppExtension\n"
        f"setup(ext_modules=[CppExtension('a', ['a.cpp'], {arguments})])\n"
    )


def blocks(folder, files):
    write_files(folder, MODULES | files)
    return [finding.rule for finding in blockers(migrate(folder))]


@pytest.mark.parametrize(
    ("test", "may_run"),
    [
        ("FALSE", False),
        ("0", False),
        ("Torch_VERSION VERSION_LESS 1.1", False),
        ("NOT ${Torch_VERSION} VERSION_GREATER_EQUAL 1.5.0", False),
        ("Torch_VERSION VERSION_GREATER 1.1", True),
        ("USE_OLD", True),
    ],
)
def test_a_branch(test, may_run, tmp_path):
    found = blocks(tmp_path, {"CMakeLists.txt": f"{TORCH}if({test})\n{OLD}endif()\n"})
    assert found == ["th-include-path"] * may_run


@pytest.mark.parametrize(("folder", "is_used"), [("/usr/local/cuda/lib64", False), ("build", True)])
def test_only_a_folder_of_the_project_links_what_cmake_makes(folder, is_used, tmp_path):
    files = {"setup.py": setup(f"library_dirs=['{folder}']"), "CMakeLists.txt": TORCH + OLD}
    assert blocks(tmp_path, files) == ["th-include-path"] * is_used


@pytest.mark.parametrize(
    ("files", "is_needed"),
    [
        ({"CMakeLists.txt": TORCH + "add_subdirectory(third/x)"}, True),
        ({"CMakeLists.txt": TORCH + "if(TESTS)\nadd_subdirectory(third/x)\nendif()"}, False),
        ({"CMakeLists.txt": TORCH + "add_subdirectory(third/x)", "setup.py": setup("")}, False),
        ({"setup.py": setup("extra_objects=['third/x/libx.a']")}, True),
    ],
)
def test_an_empty_submodule(files, is_needed, tmp_path):
    assert blocks(tmp_path, files) == ["empty-submodule"] * is_needed
