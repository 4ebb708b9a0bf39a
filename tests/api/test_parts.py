"""A folder of checkouts is planned in parts, with the same outcome for any number of jobs."""

import os
import subprocess
import time

import pytest

from migrator import MigrateError, migrate
from migrator.adoption.choice import chosen_rules
from migrator.api import parts, workers
from migrator.catalogue.entries import load_catalogue
from migrator.catalogue.target import target
from migrator.config import Settings
from migrator.program.checkouts import independent_parts
from migrator.program.discovery import discover
from migrator.verify.targets import find_targets
from tests.support.migration import TORCH, write_files

SETUP = """
from setuptools import setup
from torch.utils.cpp_extension import CppExtension
setup(ext_modules=[CppExtension("ops", ["ops.cpp"])])
"""
LEGACY = TORCH + 'void check(at::Tensor x) { AT_CHECK(x.dim() == 1, "flat"); }\n'
SUPPRESSED = LEGACY.replace("; }", "; }  // migrate-thc: ignore[at-check]")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    for name in ("one", "two", "three"):
        write_files(tmp_path / name, {"README": "", "setup.py": SETUP, "ops.cpp": LEGACY})
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def started(monkeypatch):
    """The worker processes, which here start for any amount of work."""
    processes = []

    class Recorded(subprocess.Popen):
        def __init__(self, command, **options):
            super().__init__(command, **options)
            if workers._START in command:
                processes.append(self)

    monkeypatch.setattr(subprocess, "Popen", Recorded)
    monkeypatch.setattr(parts, "BYTES_FOR_A_WORKER", 1)
    return processes


def split(folder):
    found = independent_parts(discover([folder]))
    return [sorted({path.relative_to(folder).parts[0] for path in part.files}) for part in found]


@pytest.mark.parametrize("name", ["README.md", ".git/HEAD", "setup.py", "common/util.h"])
def test_one_project_is_not_split(folder, name):
    write_files(folder, {name: ""})
    assert len(split(folder)) == 1


@pytest.mark.parametrize(
    "files",
    [
        {"one/a.h": '#include "../two/b.h"\n'},
        {"one/a.h": "#include <two/b.h>\n"},
        {"one/setup.py": SETUP + 'shared = os.path.join("..", "two")\n'},
        {"one/Makefile": "FLAGS = -I../two\n"},
    ],
)
def test_checkouts_that_refer_to_each_other_stay_together(folder, files):
    write_files(folder, files)
    assert split(folder) == [["one", "two"], ["three"]]


def test_a_namesake_in_another_checkout_is_no_link(folder):
    write_files(folder, {"one/a.h": '#include "util.h"\n', "two/util.h": ""})
    assert split(folder) == [["one"], ["three"], ["two"]]


def test_little_work_starts_no_worker(folder, started, monkeypatch):
    monkeypatch.setattr(parts, "BYTES_FOR_A_WORKER", 10_000)
    assert len(migrate(jobs=4).changes) == 3
    assert started == []


def test_the_result_is_that_of_one_plan_for_any_jobs(folder, started, monkeypatch):
    write_files(folder, {"two/ops.cpp": SUPPRESSED, "three/build/old.cpp": LEGACY})
    serial, parallel = migrate(jobs=1), migrate(jobs=2)
    assert len(started) == 2
    assert (len(serial.changes), serial.accepted, len(serial.left_alone)) == (2, 1, 2)
    monkeypatch.setattr(parts, "independent_parts", lambda found: [found])
    assert serial == parallel == migrate()


def test_a_baseline_holds_the_findings_of_every_worker(folder, started):
    migrate(jobs=2, write_baseline="known.json")
    result = migrate(jobs=2, baseline="known.json")
    assert (len(started), result.changes, result.accepted) == (4, (), 3)


def test_verify_is_given_the_planned_files_of_every_part(folder):
    catalogue = load_catalogue()
    rules = chosen_rules(catalogue, Settings())
    task = parts.Task(
        catalogue, rules, target(), None, None, False, applied=False, keep_workspace=True
    )
    workspace = parts.run_in_parts(task, discover([folder]), 2, lambda *_: None).workspace
    assert len(find_targets(workspace)) == 3
    assert ["TORCH_CHECK" in unit.text for unit in workspace.units.values()] == [True] * 3


def test_an_interrupt_ends_the_workers_and_writes_nothing(folder, started):
    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        migrate(apply=True, jobs=2, on_file=interrupt)
    assert [process.returncode is not None for process in started] == [True, True]
    assert {path.read_text() for path in folder.glob("*/ops.cpp")} == {LEGACY}


def test_a_busy_worker_is_not_waited_for(started):
    outcomes = workers.side_by_side(time.sleep, [0, 3600, 3600, 3600], 2)
    assert next(outcomes) == (0, None)
    outcomes.close()
    assert all(process.returncode for process in started)


def test_a_worker_that_dies_is_an_error():
    with pytest.raises(MigrateError, match="--jobs 1"):
        list(workers.side_by_side(os._exit, [1], 1))
