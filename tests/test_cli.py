import json
import os
import pty
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import ANY

import pytest
from click.testing import CliRunner

from migrator import MigrateError, Severity, cli
from migrator.catalogue.entries import load_catalogue
from tests.reports.results import change, finding, fixed, result

COMMAND = [sys.executable, "-m", "migrator"]
ONLY_READ = "The code was only read: it was not built, imported, run or compared."
LEGACY = '#include <ATen/ATen.h>\n// 中文\nvoid f(bool ok) { AT_CHECK(ok, "no"); }\n'.encode()


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TERM", "xterm")
    for name in ("NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def engine(monkeypatch):
    """Makes the engine give `outcome`, and returns the list of the calls that it gets."""

    def answer(outcome):
        calls = []

        def migrate(paths, **options):
            calls.append({"paths": paths, **options})
            if isinstance(outcome, BaseException):
                raise outcome
            return replace(outcome, fail_on=Severity(options["fail_on"] or "blocker"))

        monkeypatch.setattr(cli, "migrate", migrate)
        return calls

    return answer


@pytest.fixture
def source():
    path = Path("a.cpp")
    path.write_bytes(LEGACY)
    return path


def invoke(*arguments):
    return CliRunner().invoke(cli.main, arguments, catch_exceptions=False)


def run(*arguments, stdout=subprocess.PIPE, **environment):
    return subprocess.run(
        [*COMMAND, *arguments], stdout=stdout, stderr=subprocess.PIPE, env=os.environ | environment
    )


class TestOptions:
    def test_they_reach_the_engine(self, engine):
        calls = engine(result())
        line = "x y --fix --unsafe-fixes --select a,b --select c --extend-select d --ignore e,"
        line += " --verify --python py --jobs 3 --fail-on hazard --baseline b --write-baseline w"
        line += (
            " --changed-since main --rules r --rules s --config c --isolated --output-format json"
        )
        line += " --from-torch 1.1 --target-torch 2.5 --target-cuda 12.4"
        line += " --run pytest --against old --record calls --install"
        invoke(*line.split(), "--exclude", "my dir, *.h", "--force-exclude")
        assert calls == [
            {
                "paths": ("x", "y"),
                "apply": True,
                "undo": False,
                "unsafe_fixes": True,
                "select": ["a", "b", "c"],
                "extend_select": ["d"],
                "ignore": ["e"],
                "exclude": ["my dir", "*.h"],
                "force_exclude": True,
                "fail_on": "hazard",
                "baseline": "b",
                "write_baseline": "w",
                "changed_since": "main",
                "rules": ("r", "s"),
                "config": "c",
                "isolated": True,
                "from_torch": "1.1",
                "target_torch": "2.5",
                "target_cuda": "12.4",
                "verify": True,
                "run": "pytest",
                "against": "old",
                "record": "calls",
                "install": True,
                "python": "py",
                "jobs": 3,
                "progress": ANY,
                "on_file": ANY,
                "on_note": ANY,
            }
        ]

    @pytest.mark.parametrize(
        "arguments",
        [
            ["--diff", "--apply"],
            ["--undo", "--apply"],
            ["--undo", "--diff"],
            ["--undo", "--output-format", "sarif"],
            ["--diff", "--output-format", "json"],
            ["--list-rules", "--apply"],
            ["--fail-on", "never"],
            ["--verify", "--list-rules"],
            ["--verify", "--jobs", "0"],
            ["--apply", ""],
            ["--apply", "-o", "missing/report.txt"],
            ["--apply", "-o", "."],
            ["--apply", "-o", "a.cpp"],
        ],
        ids=" ".join,
    )
    def test_bad_usage_stops_before_the_engine(self, engine, arguments):
        calls = engine(result())
        done = invoke(*arguments)
        assert (done.exit_code, done.stdout, calls) == (2, "", [])
        assert "error:" in done.stderr.lower()

    def test_version(self):
        assert re.fullmatch(r"migrate-thc \d\S+\n", invoke("--version").stdout)

    def test_help_loads_no_parser_and_no_catalogue(self):
        done = run("-h", PYTHONPROFILEIMPORTTIME="1")
        assert b"--apply" in done.stdout
        heavy = rb"tree_sitter|clang|pathspec|migrator\.(catalogue|syntax|engine\.(?!result\b))"
        assert not re.search(heavy, done.stderr)

    def test_every_rule_is_listed_and_explained(self):
        listing = invoke("--list-rules").stdout
        for rule in load_catalogue().rules:
            assert f"  {rule.name} " in listing
            assert invoke("--explain", rule.name).stdout.startswith(f"{rule.name}: {rule.summary}")

    def test_a_misspelt_rule_gets_a_suggestion(self):
        name = load_catalogue().rules[0].name
        done = invoke("--explain", name + "x")
        assert done.exit_code == 2
        assert f"Did you mean '{name}'?" in done.stderr


class TestExitStatus:
    @pytest.mark.parametrize(
        ("outcome", "arguments", "status"),
        [
            (result(), [], 0),
            (result(fixed(severity=Severity.STYLE), changes=(change(),)), [], 1),
            (result(fixed(), changes=(change(),)), ["--diff"], 1),
            (result(fixed(), changes=(change(),), applied=True), ["--apply"], 0),
            (result(finding(), applied=True), ["--apply"], 1),
            (result(finding()), ["--fail-on", "style"], 1),
            (result(finding(severity=Severity.HAZARD)), [], 0),
            (result(finding(severity=Severity.HAZARD)), ["--fail-on", "hazard"], 1),
            (result(finding(severity=Severity.DEPRECATED)), ["--fail-on", "hazard"], 0),
        ],
    )
    def test_of_a_result(self, engine, outcome, arguments, status):
        engine(outcome)
        assert invoke(*arguments).exit_code == status

    @pytest.mark.parametrize(
        ("error", "text"),
        [
            (MigrateError("x\x1b: no such file"), r"error: x\x1b: no such file"),
            (ValueError("two\nlines"), r"internal error (ValueError: two\nlines)"),
            (KeyboardInterrupt(), "error: interrupted"),
        ],
    )
    def test_a_failure_is_one_line(self, engine, error, text):
        engine(error)
        done = invoke()
        [line] = done.stderr.splitlines()
        assert (done.exit_code, done.stdout) == (2, "")
        assert text in line

    def test_a_fault_in_one_file_still_gives_the_report(self, engine):
        engine(result(finding(), errors=("b.cu: boom",)))
        done = invoke("--output-format", "json")
        assert (done.exit_code, done.stderr) == (2, "error: b.cu: boom\n")
        assert len(json.loads(done.stdout)["findings"]) == 1


class TestOutput:
    def test_diff_keeps_stdout_for_the_patch(self, engine, monkeypatch):
        monkeypatch.setenv("FORCE_COLOR", "1")
        findings = fixed(), finding(line=40), finding(severity=Severity.HAZARD)
        engine(result(*findings, changes=(change(b"\xe9\n"),)))
        done = invoke("--diff")
        assert done.stdout_bytes == b"--- a/src/a.cpp\n+++ b/src/a.cpp\n@@ -1 +1 @@\n-\xe9\n+new\n"
        [line] = done.stderr.splitlines()
        assert ":40:3: " in line

    def test_a_report_file_is_replaced_and_has_no_colour(self, engine, monkeypatch):
        monkeypatch.setenv("FORCE_COLOR", "1")
        Path("report").write_text("stale\n" * 100)
        engine(result())
        assert invoke("-o", "report").stdout == ""
        assert Path("report").read_text() == f"Nothing to do: checked 3 files. {ONLY_READ}\n"

    def test_a_failed_run_neither_creates_nor_empties_a_report_file(self, engine):
        Path("kept").write_text("earlier")
        engine(MigrateError("no"))
        invoke("-o", "kept")
        invoke("-o", "fresh")
        assert {path.name: path.read_text() for path in Path().iterdir()} == {"kept": "earlier"}

    @pytest.mark.parametrize(
        ("terminal", "environment", "coloured"),
        [
            (True, {}, True),
            (True, {"NO_COLOR": "1"}, False),
            (True, {"TERM": "dumb"}, False),
            (False, {}, False),
            (False, {"FORCE_COLOR": "1"}, True),
            (False, {"FORCE_COLOR": "1", "NO_COLOR": "1"}, False),
        ],
    )
    def test_colour(self, terminal, environment, coloured):
        reader, writer = pty.openpty() if terminal else os.pipe()
        assert run(stdout=writer, **environment).returncode == 0
        assert (b"\x1b[" in os.read(reader, 4096)) == coloured
        os.close(reader)
        os.close(writer)

    def test_an_ascii_stdout(self, source):
        done = run(PYTHONIOENCODING="ascii")
        assert (done.returncode, done.stderr) == (1, b"")
        assert rb"// \u4e2d\u6587" in done.stdout

    @pytest.mark.parametrize("arguments", [[], ["--diff"]])
    def test_a_reader_that_has_left(self, source, arguments):
        reader, writer = os.pipe()
        os.close(reader)
        done = run(*arguments, stdout=writer)
        os.close(writer)
        assert (done.returncode, done.stderr) == (1, b"")

    def test_closed_streams(self, source):
        done = subprocess.run(["sh", "-c", '"$@" >&- 2>&-', "sh", *COMMAND, "--apply"])
        assert done.returncode == 0
        assert b"TORCH_CHECK" in source.read_bytes()

    @pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
    def test_a_patch_cut_short_by_a_full_disk_is_an_error(self, source):
        with Path("/dev/full").open("wb") as full:
            done = run("--diff", stdout=full)
        assert done.returncode == 2
        assert done.stderr == b"error: cannot write the output: no space left on device\n"


class TestWithTheEngine:
    def test_a_missing_path(self):
        done = run("nowhere")
        assert (done.returncode, done.stderr) == (2, b"error: nowhere: no such file or folder\n")

    def test_the_suggested_command_does_what_the_patch_does(self, source):
        patch = run("--diff").stdout
        dry_run = run("--exclude", "it's *")
        assert (dry_run.returncode, source.read_bytes()) == (1, LEGACY)

        [command] = re.findall(r".* --apply$", dry_run.stdout.decode(), re.MULTILINE)
        subprocess.run(command, shell=True, check=True)
        applied = source.read_bytes()
        assert applied != LEGACY
        assert run().stdout.decode() == f"Nothing to do: checked 1 file. {ONLY_READ}\n"

        source.write_bytes(LEGACY)
        subprocess.run(["git", "apply"], input=patch, check=True)
        assert source.read_bytes() == applied
