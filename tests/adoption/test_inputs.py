"""Neither `-o` nor `--write-baseline` takes the place of an input."""

import json
import os
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from migrator.cli import main
from tests.support.ffi import extension
from tests.support.migration import TORCH, tree, write_files

BASELINE = '{"tool": "migrate-thc", "version": 1, "findings": []}'
RULE = """
[[rule]]
name = "old-name"
severity = "style"
summary = "An old name"
why = "It has a new one."
rewrites = [{ old = "old_name", new = "new_name" }]
"""
# Most are empty, so that nothing in them tells them from an unused report.
FILES = {
    ".git/info/exclude": "",
    ".gitignore": "",
    "README.md": "",
    "pyproject.toml": '[tool.migrate-thc]\nbaseline = "known.json"\n',
    "known.json": BASELINE,
    "make.sh": "",
    "configure": "#!/bin/sh\n",
    "callers/use.py": "",
    "ext/setup.py": "from setuptools import setup\nsetup()\n",
    "ext/CMakeLists.txt": "",
    "ext/src/a.cpp": TORCH + '#include "table.def"\nvoid f(bool ok) { AT_CHECK(ok, "no"); }\n',
    "ext/src/a.h": "",
    "ext/src/table.def": "",
    "own/rules.toml": "",
}
FLAGS = ["-o", "--write-baseline"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    write_files(tmp_path, FILES)
    monkeypatch.chdir(tmp_path)


def invoke(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def assert_refused(*arguments):
    before = tree()
    done = invoke(*arguments)
    assert (done.exit_code, tree()) == (2, before)
    assert re.search("will not write to|would be overwritten", done.stderr)


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize("name", sorted(FILES.keys() - {"known.json"}))
def test_an_input_inside_or_outside_the_named_path(flag, name):
    assert_refused("ext/src", flag, name)


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("name", ["ext/src/a.h", "callers/use.py", ".gitignore", "own/rules.toml"])
def test_a_link_to_an_input(flag, link, name):
    write_files(".", {"own/rules.toml": RULE})
    link(name, "report.txt")
    assert_refused("ext/src", "--rules", "own", flag, "report.txt")


@pytest.mark.parametrize("flag", FLAGS)
@pytest.mark.parametrize("name", ["ext/src/b.cu", "ext/.gitignore"])
def test_a_file_that_an_input_links_to(flag, name):
    Path("shared.txt").touch()
    Path(name).symlink_to(Path("shared.txt").absolute())
    assert_refused("ext/src", flag, "shared.txt")


@pytest.mark.parametrize(
    "arguments",
    [
        ["-o", "ext/../known.json"],
        ["-o", "other.json", "--baseline", "./other.json"],
        ["-o", "new.json", "--write-baseline", "ext/../new.json"],
        ["-o", "settings", "--config", "settings"],
        ["--write-baseline", "settings", "--config", "settings"],
        ["-o", "settings", "settings"],
        ["-o", "ext/setup.py", "--list-rules"],
        ["-o", "ext/setup.py", "--undo"],
    ],
    ids=" ".join,
)
def test_a_file_that_another_option_uses(arguments):
    write_files(".", {"other.json": BASELINE, "settings": ""})
    assert_refused(*arguments)


@pytest.mark.parametrize("name", ["_ext/lib/__init__.py", "src/lib_bindings.cpp"])
def test_a_file_that_apply_would_create(name):
    write_files("ffi", extension())
    Path("ffi/_ext/lib").mkdir(parents=True)
    Path("report.txt").symlink_to(f"ffi/{name}")
    assert_refused("ffi", "--apply", "-o", f"ffi/{name}")
    assert_refused("ffi", "--apply", "-o", "report.txt")


def test_an_earlier_report_or_baseline_is_replaced():
    Path("ext/report.json").write_text("earlier")
    os.link("ext/report.json", "copy.json")
    for _ in range(2):
        assert invoke("--output-format", "json", "-o", "ext/report.json").exit_code == 1
    assert json.loads(Path("ext/report.json").read_text())["changed_files"] == ["ext/src/a.cpp"]
    assert invoke("--write-baseline", "known.json").exit_code == 0
    assert json.loads(Path("known.json").read_text())["findings"]
