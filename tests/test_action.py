"""The GitHub Action, run as a runner would run it, and the workflows in docs/ci.md."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from tests.reports.consumers import Command, Page, commands
from tests.support.migration import TORCH, write_files

ROOT = Path(__file__).resolve().parents[1]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
STEPS = {step["id"]: step for step in ACTION["runs"]["steps"]}
GUIDE = (ROOT / "docs/ci.md").read_text()
WORKFLOWS = [b for b in re.findall(r"```yaml\n(.*?)```", GUIDE, re.DOTALL) if "\njobs:" in b]
LEGACY = TORCH + 'void f(int n) { AT_CHECK(n, "n"); }\n'


@dataclass
class Step:
    status: int
    annotations: list[Command]
    summary: str
    outputs: dict[str, str]

    @property
    def files(self):
        return {a.properties["file"] for a in self.annotations if "file" in a.properties}


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "work space"
    folder.mkdir()
    git(folder, "init")
    return folder


def git(folder, *arguments):
    identity = ["-c", "user.name=a", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def check(workspace, **given):
    temporary = workspace.parent / "runner temp"
    temporary.mkdir()
    (temporary / "migrate-thc").symlink_to(sys.prefix)
    summary, output, script = (temporary / name for name in ("summary", "output", "step.sh"))
    summary.touch()
    script.write_text(STEPS["check"]["run"])
    inputs = {name: entry.get("default", "") for name, entry in ACTION["inputs"].items()}
    inputs |= {name.replace("_", "-"): value for name, value in given.items()}
    variables = {"RUNNER_TEMP": temporary, "GITHUB_STEP_SUMMARY": summary, "GITHUB_OUTPUT": output}
    for name, expression in STEPS["check"]["env"].items():
        variables[name] = inputs[re.fullmatch(r"\$\{\{ inputs\.(\S+) \}\}", expression)[1]]
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", script],
        cwd=workspace,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    outputs = dict(line.split("=", 1) for line in output.read_text().splitlines())
    assert outputs["status"] == str(done.returncode)
    return Step(done.returncode, commands(done.stdout), summary.read_text(), outputs)


def linter(name):
    path = os.pathsep.join([f"{sys.prefix}/linters/bin", os.environ["PATH"]])
    if found := shutil.which(name, path=path):
        return found
    reason = f"{name} is not on PATH; `make test` installs it if micromamba is"
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason)


def test_a_clean_repository_passes(workspace):
    write_files(workspace, {"a.cpp": TORCH})
    step = check(workspace)
    assert (step.status, step.annotations) == (0, [])
    assert "Nothing to do" in step.summary


def test_no_expression_is_pasted_into_a_script():
    jobs = [job for text in WORKFLOWS for job in yaml.safe_load(text)["jobs"].values()]
    steps = [*STEPS.values(), *(step for job in jobs for step in job["steps"])]
    assert [step["run"] for step in steps if "${{" in step.get("run", "")] == []


def test_it_annotates_summarises_fails_and_writes_nothing(workspace):
    write_files(workspace, {"src/a.cpp": LEGACY})
    step = check(workspace)
    assert (step.status, step.files) == (1, {"src/a.cpp"})
    assert "+void f(int n) { TORCH_CHECK" in Page(step.summary).text
    assert Path(step.outputs["report"]).read_text() == step.summary
    assert (workspace / "src/a.cpp").read_text() == LEGACY
    assert {path.name for path in workspace.iterdir()} == {".git", "src"}


def test_a_path_is_only_ever_a_path(workspace):
    names = ["--apply", "a b", "$(touch made); '\"", "*"]
    write_files(workspace, {f"{name}/a.cpp": LEGACY for name in [*names, "other"]})
    step = check(workspace, paths="\r\n".join(names) + "\n\n")
    assert step.files == {f"{name}/a.cpp" for name in names}
    assert not (workspace / "made").exists()


@pytest.mark.parametrize(
    "inputs", [{"ignore": "at-check"}, {"select": "thc-check"}, {"exclude": "x y,a.*"}]
)
def test_inputs_become_options(workspace, inputs):
    write_files(workspace, {"a.cpp": LEGACY})
    assert check(workspace, **inputs).status == 0


@pytest.mark.parametrize("name", ["fail_on", "baseline", "changed_since"])
def test_a_bad_input_is_one_error(workspace, name):
    step = check(workspace, **{name: "no such %0A"})
    [error] = step.annotations
    assert (step.status, error.level, step.summary) == (2, "error", "")
    assert "no such %0A" in error.message
    assert "report" not in step.outputs


def test_changed_since(workspace):
    write_files(workspace, {"old.cpp": LEGACY})
    git(workspace, "add", ".")
    git(workspace, "commit", "-m", "base")
    write_files(workspace, {"new.cpp": LEGACY.replace("f(", "g(")})
    git(workspace, "add", ".")
    git(workspace, "commit", "-m", "branch")
    step = check(workspace, changed_since="HEAD~1")
    assert step.files == {"new.cpp"}
    assert "old.cpp" not in step.summary


def test_every_input_and_output_is_documented():
    names = [*ACTION["inputs"], *ACTION["outputs"]]
    assert [name for name in names if f"`{name}`" not in GUIDE] == []


@pytest.mark.parametrize("name", ["install", "check"])
def test_the_scripts_pass_shellcheck(name):
    command = [linter("shellcheck"), "--shell=bash", "-"]
    done = subprocess.run(command, input=STEPS[name]["run"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_documented_workflows_pass_actionlint(workspace):
    assert len(WORKFLOWS) >= 4
    # As a local action, its inputs and outputs are checked too.
    shutil.copy(ROOT / "action.yml", workspace)
    local = (text.replace("uses: OWNER/migrate-thc@main", "uses: ./") for text in WORKFLOWS)
    write_files(workspace, {f".github/workflows/{n}.yml": text for n, text in enumerate(local)})
    command = [linter("actionlint"), "-shellcheck", linter("shellcheck")]
    done = subprocess.run(command, cwd=workspace, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
