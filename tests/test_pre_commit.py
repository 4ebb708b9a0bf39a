"""The hooks, run by the real pre-commit program."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from migrator.program.discovery import SOURCE_SUFFIXES

ROOT = Path(__file__).resolve().parents[1]
MANIFEST = ".pre-commit-hooks.yaml"
TOUCH = "// edited\n"


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    command = ["git", *identity, "-c", "commit.gpgsign=false", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


def commit_all(folder):
    git(folder, "init")
    git(folder, "add", "--all")
    git(folder, "commit", "--message", "first")
    return folder


def stage(folder, name):
    with (folder / name).open("a") as stream:
        stream.write(TOUCH if not name.endswith(".py") else "# edited\n")
    git(folder, "add", name)


def pre_commit(folder, *arguments):
    environment = os.environ | {
        "PRE_COMMIT_HOME": str(folder.parent / "cache"),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }
    command = [sys.executable, "-m", "pre_commit", *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def edited_by_hook(folder):
    changed = git(folder, "diff", "--name-only") + git(folder, "ls-files", "--others")
    return changed.split()


@pytest.fixture
def repository(copy_sample):
    """A sample with the manifest's own hooks, run from this environment to spare an install."""

    def make(name):
        folder = copy_sample(name)
        hooks = [h | {"language": "system"} for h in yaml.safe_load((ROOT / MANIFEST).read_text())]
        config = {"repos": [{"repo": "local", "hooks": hooks}]}
        (folder / ".pre-commit-config.yaml").write_text(yaml.safe_dump(config))
        return commit_all(folder)

    return make


def test_nothing_to_do_passes_quietly(repository):
    folder = repository("box_ops")
    stage(folder, "box_ops/__init__.py")
    run = pre_commit(folder, "run")
    assert run.returncode == 0, run.stdout
    assert [line.rpartition(".")[2] for line in run.stdout.splitlines()] == ["Passed", "Passed"]


@pytest.mark.parametrize("staged", ["csrc/counter.cpp", "csrc/events.cpp"])
def test_a_hazard_across_files_is_seen_from_either_end(repository, staged):
    folder = repository("clip_log")
    stage(folder, staged)
    run = pre_commit(folder, "run", "migrate-thc-check")
    assert run.returncode == 1
    assert "hazard[init-order]" in run.stdout
    assert "csrc/counter.cpp" in run.stdout and "csrc/events.cpp" in run.stdout
    assert edited_by_hook(folder) == []


def test_the_check_writes_nothing(repository):
    folder = repository("box_ops")
    stage(folder, "csrc/box_ops_cuda.cu")
    assert pre_commit(folder, "run", "migrate-thc-check").returncode == 1
    assert edited_by_hook(folder) == []


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("csrc/checks.inl", 'inline void f(int n) { AT_CHECK(n, "n"); }\n', "TORCH_CHECK"),
        ("csrc/checks.def", 'inline void f(int n) { AT_CHECK(n, "n"); }\n', "TORCH_CHECK"),
        ("install.sh", "python setup.py develop\n", "pip install"),
        ("Makefile", "all:\n\tpython setup.py develop\n", "pip install"),
    ],
)
def test_included_files_and_scripts_are_edited(repository, name, old, new):
    folder = repository("box_ops")
    with (folder / "csrc/box_ops_cuda.cu").open("a") as source:
        source.write(f'#include "../{name}"\n' if name.startswith("csrc") else "")
    git(folder, "commit", "--all", "--allow-empty", "--message", "include")
    (folder / name).write_text(old)
    git(folder, "add", name)
    run = pre_commit(folder, "run", "migrate-thc")
    assert edited_by_hook(folder) == [name], run.stdout
    assert new in (folder / name).read_text()


def test_the_hooks_take_every_kind_of_source_and_no_data():
    scripts = ["a.py", "CMakeLists.txt", "a.cmake", "makefile", "GNUmakefile", "a.mk", "a.bash"]
    scripts += ["Makefile.config", "make.inc"]
    sources = [f"src/{name}" for name in (*scripts, *(f"a{s}" for s in SOURCE_SUFFIXES))]
    for hook in yaml.safe_load((ROOT / MANIFEST).read_text()):
        names = [*sources, "README.md", "data/0.txt", "a.pth"]
        assert [name for name in names if re.search(hook["files"], name)] == sources


def test_a_fix_that_needs_other_files_gives_the_command(repository):
    folder = repository("segment_pool")
    stage(folder, "csrc/segment_kernels.cu")
    run = pre_commit(folder, "run", "migrate-thc")
    assert edited_by_hook(folder) == ["csrc/segment_kernels.cu"]
    assert "`migrate-thc . --apply`" in run.stdout


@pytest.mark.build
def test_try_repo_installs_the_hook_and_edits_only_the_staged_file(tmp_path, copy_sample):
    for name in ("migrator", "rules"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", MANIFEST):
        shutil.copy(ROOT / name, tmp_path)
    folder = commit_all(copy_sample("box_ops"))
    stage(folder, "csrc/box_ops_cuda.cu")

    run = pre_commit(folder, "try-repo", str(commit_all(tmp_path)), "migrate-thc")
    assert "files were modified by this hook" in run.stdout, run.stdout + run.stderr
    assert edited_by_hook(folder) == ["csrc/box_ops_cuda.cu"]
    assert "THCudaCheck" not in (folder / "csrc/box_ops_cuda.cu").read_text()
