import codecs
import os
import subprocess

import pytest

from migrator.reports.diff import caveat, patch
from tests.reports.results import change

TOOLS = {"git": ["git", "apply"], "patch": ["patch", "-p1", "--batch", "--fuzz=0"]}
# In UTF-16, U+4E0A and U+010D hold the bytes of LF and CR.
TEXT = "// 上 表 č\nint a;\n" + "int same;\n" * 9 + "OLD(a);\n\nint z; // OLD\n"
ENCODERS = {
    "utf-8": str.encode,
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed": lambda text: text.replace(";\n", ";\r\n").encode(),
    "form feed": lambda text: text.replace("int", "\f\vint").encode(),
    "bom": lambda text: codecs.BOM_UTF8 + text.encode(),
    "gbk": lambda text: text.encode("gb18030"),
    "latin-1": lambda text: text.replace("int", "é").encode("latin-1", "replace"),
    "utf-16-le": lambda text: ("\ufeff" + text).encode("utf-16-le"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16 crlf": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-32": lambda text: text.encode("utf-32"),
    "no last newline": lambda text: text.rstrip().encode(),
}


@pytest.fixture(autouse=True)
def plain_git(monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture(params=TOOLS)
def tool(request):
    return TOOLS[request.param]


def assert_applies(tool, folder, *changes):
    for each in changes:
        if each.before is not None:
            (folder / each.path).parent.mkdir(parents=True, exist_ok=True)
            (folder / each.path).write_bytes(each.before)
    run = subprocess.run(tool, cwd=folder, input=patch(changes), capture_output=True)
    assert run.returncode == 0, run.stdout + run.stderr
    found = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert found == {folder / each.path: each.after for each in changes}


def test_the_form_of_the_patch():
    changes = [change(b"a\nb\nc", b"a\nB\nc"), change(None, b"x\n", "new.h"), change(b"x", b"x")]
    assert patch(changes) == (
        b"--- a/src/a.cpp\n+++ b/src/a.cpp\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n"
        b"\\ No newline at end of file\n"
        b"--- /dev/null\n+++ b/new.h\n@@ -0,0 +1 @@\n+x\n"
    )


@pytest.mark.parametrize("encoding", ENCODERS)
def test_every_encoding_round_trips(tmp_path, tool, encoding):
    encode = ENCODERS[encoding]
    after = "#include <new>\n" + TEXT.replace("OLD", "NEW")
    assert_applies(
        tool,
        tmp_path,
        change(encode(TEXT), encode(after)),
        change(None, encode(after), "src/new.h"),
        change(path="next.cpp"),
    )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a", b"a\n"),
        (b"a\n", b"a"),
        (b"a\n", b""),
        (b"", b"a\n"),
        (b"-- a/x\n++ b/x\n", b"++ b/y\n\\ x\n@@ -1 +1 @@\n"),
    ],
)
def test_edges_round_trip(tmp_path, tool, before, after):
    assert_applies(tool, tmp_path, change(before, after))


@pytest.mark.parametrize(
    "name", ["a b/c d.cu", "核.cu", 'q"\\.cu', "t\tn\n.cu", "-x.cu", "\udce9.cu", " e .cu"]
)
def test_odd_names_round_trip(tmp_path, tool, name):
    assert_applies(tool, tmp_path, change(path=name), change(None, path=name + "h"))


def test_applies_in_a_subfolder_of_a_repository(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    changes = [change(), change(None, path="src/new.h")]
    assert caveat(changes, tmp_path / "ext") == ""
    assert_applies(TOOLS["git"], tmp_path / "ext", *changes)


def test_a_subfolder_that_holds_its_own_name_needs_p1(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    nested = change(path="ext/a.cpp")
    assert "git apply -p1" in caveat([nested], tmp_path / "ext")
    assert_applies(["git", "apply", "-p1"], tmp_path / "ext", nested)


def test_warns_of_paths_outside_the_working_folder(tmp_path):
    assert "out of the working folder" in caveat([change(path="../a.cpp")], tmp_path)
