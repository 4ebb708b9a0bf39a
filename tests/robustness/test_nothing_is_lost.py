"""The whole command, when the writing goes wrong."""

import errno
import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from migrator import MigrateError, migrate
from migrator.cli import main
from tests.robustness.extremes import EXTENSION, in_cuda
from tests.support.migration import write_files

ROOT = Path(__file__).resolve().parents[2]
# The format needs a helper, so the run creates a file as well.
FILES = (
    EXTENSION
    | in_cuda('THError("%5d", n);')
    | {"neighbour.cu": EXTENSION["neighbour.cu"] + "\n" * 9000}
)
APPLY = ["--apply", "--ignore", "hazard"]


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.fixture
def folder(tmp_path):
    write_files(tmp_path, FILES)
    return tmp_path


@pytest.fixture
def interruptible():
    # A test run started in the background inherits an ignored SIGINT.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, inherited)


def apply(folder):
    return CliRunner().invoke(main, [str(folder), *APPLY])


def before_call(monkeypatch, owner, name, number, action):
    real, calls = getattr(owner, name), []

    def counted(*arguments):
        calls.append(arguments)
        if len(calls) == number:
            action()
        return real(*arguments)

    monkeypatch.setattr(owner, name, counted)


def test_undisturbed_it_changes_three_files_and_creates_one(folder):
    assert apply(folder).exit_code == 0
    assert len(contents(folder).items() - FILES.items()) == 4


def test_a_read_only_file_is_kept_and_the_next_run_finishes(folder, tmp_path_factory):
    reference = tmp_path_factory.mktemp("reference")
    write_files(reference, FILES)
    apply(reference)
    (folder / "extreme.cu").chmod(0o444)

    run = apply(folder)
    assert (run.exit_code, "read-only" in run.output) == (1, True)
    assert contents(folder)["extreme.cu"] == FILES["extreme.cu"]
    assert contents(folder)["neighbour.cu"] == contents(reference)["neighbour.cu"]

    (folder / "extreme.cu").chmod(0o644)
    assert apply(folder).exit_code == 0
    assert contents(folder) == contents(reference)


def test_a_write_that_the_system_cuts_short(folder):
    run = subprocess.run(
        [sys.executable, "-B", "-m", "migrator", str(folder), *APPLY],
        cwd=ROOT,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert run.returncode == 2
    assert "neighbour.cu: file too large; no file was changed" in run.stderr
    assert contents(folder) == FILES


@pytest.mark.parametrize("number", [1, 4])
def test_a_full_disk(folder, monkeypatch, number):
    def fail():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before_call(monkeypatch, os, "fsync", number, fail)
    run = apply(folder)
    assert (run.exit_code, "no space left" in run.stderr) == (2, True)
    assert contents(folder) == FILES


@pytest.mark.parametrize(
    "moment",
    [(Path, "read_bytes", 3), (os, "fsync", 2), (Path, "replace", 2), (Path, "replace", 4)],
    ids=["reading", "staging", "halfway", "at the last file"],
)
def test_ctrl_c(folder, monkeypatch, interruptible, moment):
    before_call(monkeypatch, *moment, lambda: signal.raise_signal(signal.SIGINT))
    run = apply(folder)
    assert (run.exit_code, "interrupted" in run.stderr) == (2, True)
    assert contents(folder) == FILES


def test_a_file_that_is_saved_during_the_run(folder):
    saved = FILES["neighbour.cu"] + "// a new thought\n"

    def save(*_):
        (folder / "neighbour.cu").write_text(saved)

    with pytest.raises(MigrateError, match=r"neighbour\.cu: it has changed since it was read"):
        migrate(folder, apply=True, ignore=["hazard"], on_file=save)
    assert contents(folder) == FILES | {"neighbour.cu": saved}
