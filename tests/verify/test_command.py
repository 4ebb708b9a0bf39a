"""What the command says, with no build."""

import json
import venv
from dataclasses import replace

import pytest
from click.testing import CliRunner

from migrator import Build, Verification, cli
from tests.reports.results import result
from tests.support import toolchain
from tests.support.migration import write_files
from tests.verify.projects import setup_script, snapshot

GOOD = Build("ops", "setup.py", True, ("a.cu",), (), True)


def invoke(*arguments):
    return CliRunner().invoke(cli.main, ["--verify", *arguments], catch_exceptions=False)


class TestWhatIsMissing:
    @pytest.fixture(autouse=True)
    def project(self, tmp_path, monkeypatch):
        script = setup_script(["CUDAExtension('a', ['a.cu'])"])
        write_files(tmp_path, {"ops/setup.py": script, "ops/a.cu": "#include <THC/THC.h>\n"})
        monkeypatch.chdir(tmp_path / "ops")

    def refusal(self, *arguments):
        before = snapshot(".")
        done = invoke("--apply", *arguments)
        assert (done.exit_code, done.stdout, done.stderr.count("\n")) == (2, "", 1)
        assert snapshot(".") == before
        return done.stderr

    def test_the_interpreter(self):
        assert "no such program" in self.refusal("--python", "./absent")
        assert "not a working Python" in self.refusal("--python", "false")

    def test_pytorch(self, tmp_path):
        venv.create(tmp_path / "bare", symlinks=True)
        assert "has no PyTorch" in self.refusal("--python", "../bare/bin/python")

    def test_the_compiler(self, monkeypatch):
        toolchain.require_compiler()
        monkeypatch.setenv("CXX", "absent++")
        assert "`absent++` was not found" in self.refusal()

    def test_the_toolkit(self, tmp_path, monkeypatch):
        toolchain.require_nvcc()
        monkeypatch.setenv("CUDA_HOME", str(tmp_path))
        assert "there is no nvcc" in self.refusal()

    def test_a_build_script(self, tmp_path):
        (tmp_path / "ops/setup.py").unlink()
        assert "nothing to run" in self.refusal()


class TestReports:
    @pytest.fixture
    def built(self, monkeypatch):
        def answer(*builds, **fields):
            done = Verification("python", "2.14.1", "13.0", builds, **fields)
            monkeypatch.setattr(cli, "migrate", lambda *_, **__: result(verification=done))

        return answer

    @pytest.mark.parametrize("form", ["full", "concise"])
    def test_a_pass_claims_no_more_than_it_showed(self, built, form):
        built(GOOD)
        done = invoke("--output-format", form)
        assert done.exit_code == 0
        assert "setup.py: ops: compiled, 1 of 1 .cu file compiled, imported\n" in done.stdout
        assert "No numbers were checked" in done.stdout
        assert "Nothing was built" not in done.stdout

    @pytest.mark.parametrize(
        ("fields", "row"),
        [
            ({"imported": False}, "1 of 1 .cu file compiled, did not import"),
            ({"cuda_missing": ("b.cu",)}, "1 of 2 .cu files compiled, imported"),
            ({"compiled": False, "imported": False}, "ops: did not build"),
        ],
    )
    def test_a_failure_exits_1_even_with_no_finding(self, built, fields, row):
        built(GOOD, replace(GOOD, **fields))
        done = invoke()
        assert (done.exit_code, row in done.stdout) == (1, True)
        assert "Verification failed: 1 of 2 extensions" in done.stdout
        assert "Nothing to do" not in done.stdout

    def test_json(self, built):
        built(GOOD, failed_scripts=("jit.py",))
        report = json.loads(invoke("--output-format", "json").stdout)["verification"]
        assert (report["passed"], report["numbers_checked"]) == (False, False)
        assert (report["builds"][0]["passed"], report["failed_scripts"]) == (True, ["jit.py"])

    def test_diff_keeps_stdout_for_the_patch(self, built):
        built(GOOD)
        done = invoke("--diff")
        assert (done.stdout, "Verification passed" in done.stderr) == ("", True)
