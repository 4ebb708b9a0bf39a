"""A file that the port renames is followed by what names it, and by nothing else."""

import subprocess
from pathlib import Path

import pytest

from migrator import migrate
from migrator.reports.diff import patch
from tests.support.ffi import contents, extension, ported, refused
from tests.support.migration import write_files

NAMESAKE = {"other/lib.c": "int other;\n"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("CMakeLists.txt", "add_library(x src/lib.@ other/lib.c)"),
        ("other/CMakeLists.txt", "add_library(x lib.c ${CMAKE_CURRENT_SOURCE_DIR}/../src/lib.@)"),
        ("CMakeLists.txt", 'add_library(x "${PROJECT_SOURCE_DIR}/src/lib.@")'),
        ("CMakeLists.txt", "file(GLOB all src/*.@ other/*.c)"),
        ("Makefile", "SRC = ./src/lib.@\nOBJ = $(SRC:.@=.o)\n%.o: %.c\n\t$(CC) -c $<"),
        ("src/Makefile", "SRC = lib.@\n%.o: %.@\n\t$(CC) -c $<"),
        ("Makefile", "# Not src/lib.@\nOBJ = $(patsubst %.c,%.o,$(wildcard other/*.c))"),
        ("Makefile", "DIR = other\nall: $(DIR)/lib.c"),
        ("lint.sh", "cd other\nlint lib.c\ncd ../src\nlint lib.@"),
        ("Makefile", "DIR = src\nall:\n\tlint $(DIR)/lib.@"),
        ("Makefile", "all: src/lib.@ src/lib.h src/mylib.c src/lib.c.in src/lib.cu"),
        ("other/Makefile", "all: lib.c\n%.o: %.c\n\t$(CC) -c $<"),
        ("MANIFEST.in", "include src/*.@ src/*.h other/*.c"),
        ("MANIFEST.in", "recursive-include src *.@ *.h\nrecursive-include other *.c"),
        ("MANIFEST.in", "recursive-include src *.c *.cpp"),
        ("setup.cfg", "[options.data_files]\nsources = src/lib.@, other/lib.c"),
        ("tools/format.sh", 'clang-format -i src/lib.@ "$ROOT/src/lib.@" $ROOT/other/lib.c'),
        (
            "tools/count.py",
            "import os\nlib = open('src/lib.@')\nlib.c\nopen(os.path.join('other', 'lib.c'))",
        ),
        ("count.py", "from pathlib import Path\nPath(__file__).parent / 'src' / 'lib.@'"),
        (".github/workflows/ci.yml", "paths:\n  - src/lib.@\n  - other/lib.c"),
        ("README.md", "See [it](src/lib.@), in `src/lib.@`. Or src/lib.@. Not other/lib.c."),
        ("README.md", "It came from https://example.org/old/src/lib.c"),
        ("CHANGELOG.md", "- Added src/lib.c"),
        ("fix.patch", "--- a/src/lib.c\n+++ src/lib.c"),
        (".gitignore", "other/*.c"),
        ("src/plot.m", "y = lib.c + 1;"),
        ("test/all.cpp", '// Tests src/lib.@\n#include "../src/lib.@"\nint n = lib.c;'),
        ("zlib/Makefile", "all: src/lib.c"),
        ("zlib/CMakeLists.txt", "add_library(z src/lib.c)"),
        ("zlib/get.sh", "tar xf z.tgz\ncd z\ngcc src/lib.c"),
        ("gen.py", "open(os.path.join(tmp_dir, 'src', 'lib.c'), 'w')"),
        ("clean.sh", "for f in src/*.@; do rm ${f/.@/.o}; done"),
        ("other/all.c", '#include "lib.c"'),
    ],
)
def test_what_follows(tmp_path, name, text):
    _, after = ported(tmp_path, extension({name: text.replace("@", "c") + "\n", **NAMESAKE}))
    assert after[name] == text.replace("@", "cpp") + "\n"


def test_a_bare_name_follows_if_no_other_file_has_it(tmp_path):
    files = {"docs/notes.rst": "lib.c counts.\n", "lint.sh": "cd src\nlint lib.c\n"}
    _, after = ported(tmp_path, extension(files))
    assert [after[name] for name in files] == ["lib.cpp counts.\n", "cd src\nlint lib.cpp\n"]


@pytest.mark.parametrize(
    ("name", "text"), [("README.md", "See lib.c\n"), ("lint.sh", "cd $1\nlint lib.c\n")]
)
def test_a_name_that_may_be_either_file_stays_and_is_listed(tmp_path, name, text):
    result, after = ported(tmp_path, extension({name: text, **NAMESAKE}))
    assert after[name] == text
    line = text.count("\n")
    assert any(f"{name}:{line} may name" in note.reason for note in result.left_alone)


def test_a_pattern_that_also_finds_c_files_gains_a_second(tmp_path):
    _, after = ported(tmp_path, extension({"MANIFEST.in": "global-include *.c\n", **NAMESAKE}))
    assert after["MANIFEST.in"] == "global-include *.c *.cpp\n"


def test_a_makefile_that_would_delete_the_source_refuses_the_port(tmp_path):
    text = "SRC = src/lib.c other/lib.c\nclean:\n\trm $(SRC:.c=.o)\n"
    (finding,) = refused(tmp_path, extension({"Makefile": text, **NAMESAKE}))
    assert (Path(finding.path).name, finding.line) == ("Makefile", 3)


def test_a_file_outside_the_run_is_listed_and_not_edited(tmp_path):
    write_files(tmp_path, {".git/HEAD": "", "MANIFEST.in": "include ext/src/lib.c\n"})
    result, _ = ported(tmp_path / "ext", extension())
    assert (tmp_path / "MANIFEST.in").read_text() == "include ext/src/lib.c\n"
    assert any("MANIFEST.in:1" in note.reason for note in result.left_alone)


def test_the_patch_and_undo_cover_these_files(tmp_path, monkeypatch):
    patched, applied = tmp_path / "patched", tmp_path / "applied"
    files = extension({"MANIFEST.in": "include src/*.c\n", "a.md": "src/*.c, migrate-thc: x\n"})
    for folder in (patched, applied):
        write_files(folder, files)
    monkeypatch.chdir(patched)
    subprocess.run(["git", "init", "-q"], check=True)
    subprocess.run(["git", "apply"], input=patch(migrate(".", ignore="hazard").changes), check=True)
    migrate(applied, apply=True, ignore="hazard")
    assert contents(applied)["MANIFEST.in"] == "include src/*.cpp\n"
    assert contents(applied) == contents(patched)
    migrate(applied, undo=True)
    assert contents(applied) == files
