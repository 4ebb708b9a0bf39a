"""setuptools refuses a header among the sources, so no search for them may find a generated one."""

import runpy
from pathlib import Path
from unittest import mock

import pytest

from migrator import migrate
from tests.support.migration import TORCH, tree, write_files

NEEDS_HELPER = TORCH + '#include <THC/THC.h>\nvoid g(int n) { THError("%5d", n); }\n'
SETUP = """import glob, os, pathlib
from setuptools import setup
from torch.utils.cpp_extension import CppExtension
sources = SEARCH
setup(ext_modules=[CppExtension("ops", sources)])
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    def write(search):
        monkeypatch.chdir(tmp_path)
        write_files(
            ".", {"setup.py": SETUP.replace("SEARCH", search), "src/cpu/a.cpp": NEEDS_HELPER}
        )

    return write


def listed_sources():
    absent = dict.fromkeys(["setuptools", "torch.utils.cpp_extension"], mock.Mock())
    with mock.patch.dict("sys.modules", absent):
        return [Path(source).name for source in runpy.run_path("setup.py")["sources"]]


@pytest.mark.parametrize(
    ("search", "folder"),
    [
        ('glob.glob("src/cpu/*")', "src"),
        ('glob.glob("./src/*/*.*")', "src"),
        ('glob.glob("src/**/*.*", recursive=True)', "."),
        ('[str(path) for path in pathlib.Path("src/cpu").iterdir()]', "src"),
        ('[os.path.join("src/cpu", name) for name in os.listdir("src/cpu")]', "src"),
        ('[os.path.join(top, n) for top, _, names in os.walk("src") for n in names]', "."),
        ('[path for path in glob.glob("src/cpu/*") if not path.endswith(".cuh")]', "src"),
        ('[path for path in glob.glob("src/cpu/*") if path.endswith(".cpp")]', "src/cpu"),
        ('glob.glob("src/cpu/*.c*")', "src/cpu"),
    ],
)
def test_the_script_lists_what_it_did_before(project, search, folder):
    project(search)
    assert not migrate(apply=True).remaining
    assert listed_sources() == ["a.cpp"]
    assert list(Path().rglob("*.h")) == [Path(folder, "migrate_thc_helpers.h")]
    include = next(line for line in Path("src/cpu/a.cpp").read_text().splitlines() if '.h"' in line)
    assert Path("src/cpu", include.split('"')[1]).is_file()
    assert not migrate().changes


def test_the_fix_is_withheld_if_only_the_searched_folder_is_named(project):
    project('glob.glob("src/cpu/*")')
    result = migrate("src/cpu", apply=True)
    assert any("would take for a source" in finding.help for finding in result.remaining)
    assert "THError" in Path("src/cpu/a.cpp").read_text()
    assert not [name for name in tree() if name.endswith(".h")]


def test_a_filter_that_cannot_be_evaluated_withholds_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    search = '[name for name in glob.glob("*") if __import__("re").match(".*cpp", name)]'
    write_files(".", {"setup.py": SETUP.replace("SEARCH", search), "a.cpp": NEEDS_HELPER})
    assert not migrate(apply=True).remaining
    assert listed_sources() == ["a.cpp"]


def test_a_search_from_a_sibling_folder_counts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = SETUP.replace("SEARCH", 'glob.glob("../src/*")')
    write_files(".", {"python/setup.py": script, "src/a.cpp": NEEDS_HELPER, ".git/HEAD": ""})
    assert not migrate(apply=True).remaining
    assert list(Path().rglob("*.h")) == [Path("migrate_thc_helpers.h")]
    assert not migrate().changes
