import json
import sys
from importlib.metadata import version

import pytest
from click.testing import CliRunner

from migrator import MigrateError, migrate
from migrator.cli import main
from tests.support.migration import TORCH, migrated, write_files

SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import BuildExtension, CUDAExtension
setup(name="ops", cmdclass={"build_ext": BuildExtension}, ext_modules=[
    CUDAExtension("ops", ["ops.cu"], extra_compile_args={"cxx": [CXX], "nvcc": [NVCC]})])
"""
VOLTA = "-gencode=arch=compute_70,code=sm_70"
TEXTURE = TORCH + "texture<float, 2> image;\n"


def extension(source=TORCH, cxx="-O2", nvcc="-O2"):
    setup = SETUP.replace("CXX", repr(cxx)).replace("NVCC", repr(nvcc))
    return {"setup.py": setup, "ops.cu": source}


def test_cuda_11_keeps_textures_and_volta(tmp_path):
    outcome = migrated(tmp_path, extension(TEXTURE, nvcc=VOLTA), target_cuda="11.8")
    assert (outcome.blockers, outcome.result.changes) == ([], ())


def test_cuda_12_keeps_volta_only(tmp_path):
    outcome = migrated(tmp_path, extension(TEXTURE, nvcc=VOLTA), target_cuda="12.4")
    assert [finding.rule for finding in outcome.blockers] == ["texture-reference"]
    assert VOLTA in outcome.text


def test_the_default_is_the_newest_and_one_run_does_not_affect_the_next(tmp_path):
    migrated(tmp_path, extension(TEXTURE, nvcc=VOLTA), target_cuda="11.8")
    assert {f.rule for f in migrate(tmp_path).findings} >= {"texture-reference", "pinned-arch"}


@pytest.mark.parametrize(("cuda", "oldest"), [("11.8", 35), ("12.8", 50), ("13.0", 75)])
def test_old_ptx_is_raised_to_the_oldest_gpu_of_the_toolkit(tmp_path, cuda, oldest):
    flags = "-gencode=arch=compute_30,code=compute_30 -gencode=arch=compute_90,code=sm_90"
    files = extension()
    files["setup.py"] = SETUP.replace("CXX", "").replace("[NVCC]", repr(flags.split()))
    assert f"code=compute_{oldest}" in migrated(tmp_path, files, target_cuda=cuda).text


@pytest.mark.parametrize(
    ("flag", "torch", "stays"),
    [
        ("-std=c++17", "2.5", True),
        ("-std=c++17", "2.14", False),
        ("-std=c++14", "1.13", True),
        ("-std=c++14", "2.5", False),
        ("-D_GLIBCXX_USE_CXX11_ABI=0", "2.5", True),
        ("-D_GLIBCXX_USE_CXX11_ABI=0", "2.7", False),
    ],
)
def test_a_pin_that_suits_the_target_stays(tmp_path, flag, torch, stays):
    assert (flag in migrated(tmp_path, extension(cxx=flag), target_torch=torch).text) is stays


@pytest.mark.parametrize(("torch", "is_blocked"), [("1.13", True), ("2.5", False)])
def test_a_version_test_is_judged_for_the_target(tmp_path, torch, is_blocked):
    source = TORCH + "#if TORCH_VERSION_MAJOR < 2\nint cores = THGetNumCores();\n#endif\n"
    assert bool(migrated(tmp_path, source, target_torch=torch).blockers) is is_blocked


@pytest.mark.parametrize(("torch", "is_blocked"), [("1.11", False), ("2.5", True)])
def test_a_name_blocks_only_the_targets_that_lack_it(tmp_path, torch, is_blocked):
    write_files(tmp_path, {"a.cpp": TORCH + "auto f(at::Tensor x) { return at::eig(x); }\n"})
    findings = migrate(tmp_path, target_torch=torch).findings
    assert any(finding.severity == "blocker" for finding in findings) is is_blocked


def test_a_fix_is_withheld_if_the_target_lacks_what_it_brings(tmp_path):
    source = TORCH + 'void f(int n) { AT_CHECK(n, "none"); }\n'
    rule = """
        [[rule]]
        name = "pinned-host"
        severity = "blocker"
        summary = "s"
        why = "w"
        [[rule.rewrites]]
        old = "pinned()"
        new = "at::getHostAllocator(at::kCUDA)"
        """
    write_files(tmp_path, {"rules/own.toml": rule})
    files = {"a.cpp": source + "auto* g() { return pinned(); }\n"}
    outcome = migrated(tmp_path / "ext", files, rules=tmp_path / "rules", target_torch="2.5")
    assert "TORCH_CHECK" in outcome.text
    assert "`at::getHostAllocator`, which came in PyTorch 2." in outcome.blockers[0].help


def test_workers_have_the_same_target(tmp_path):
    padding = "// padding\n" * 12_000
    for name in "ab":
        write_files(tmp_path / name, extension(TEXTURE + padding) | {"README.md": ""})
    assert migrate(tmp_path, jobs=2, target_cuda="11.8").findings == ()
    assert len(migrate(tmp_path, jobs=2).failing) == 2


@pytest.mark.parametrize("flag", ["--target-torch", "--target-cuda", "--from-torch"])
@pytest.mark.parametrize("text", ["1.77", "latest", "", "2"])
def test_an_unknown_version_exits_2_and_lists_the_known_ones(tmp_path, flag, text):
    done = CliRunner().invoke(main, [str(tmp_path), flag, text])
    assert done.exit_code == 2
    assert ("11.8, 12.0" if "cuda" in flag else "1.13, 2.0") in done.stderr


def test_a_version_newer_than_the_index_is_the_newest(tmp_path):
    notes = []
    result = migrate(tmp_path, target_torch="9.1", on_note=notes.append)
    assert result.target_torch == migrate(tmp_path).target_torch
    assert notes == [f"PyTorch 9.1 is not known; using {result.target_torch}, the newest that is"]


def test_the_flag_overrules_the_interpreter_and_that_the_settings(tmp_path):
    write_files(tmp_path, {"migrate-thc.toml": 'target-torch = "2.1"\nfrom-torch = "1.4"'})

    def chosen(*flags):
        done = CliRunner().invoke(main, [str(tmp_path), "--output-format", "json", *flags])
        return json.loads(done.stdout)["target"]["torch"]

    assert chosen() == "2.1"
    assert version("torch").startswith(chosen("--python", sys.executable) + ".")
    assert chosen("--python", sys.executable, "--target-torch", "2.5.1+cu124") == "2.5"


def test_an_install_aims_at_the_interpreter_that_gets_it(tmp_path):
    setup = "from torch.utils.cpp_extension import CppExtension\nimport setuptools\n"
    setup += "setuptools.setup(name='a', ext_modules=[CppExtension('a', ['a.cpp'])])\n"
    blocked = "#include <TH/TH.h>\nint cores() { return THGetNumCores(); }\n"
    write_files(tmp_path, {"setup.py": setup, "a.cpp": blocked})
    result = migrate(tmp_path, apply=True, install=True)
    assert [script.outcome for script in result.installation.scripts] == ["withheld"]
    assert version("torch").startswith(result.target_torch + ".")


def test_a_number_in_the_settings_is_refused_since_2_10_would_read_as_2_1(tmp_path):
    write_files(tmp_path, {"migrate-thc.toml": "target-torch = 2.10"})
    with pytest.raises(MigrateError, match="target-torch"):
        migrate(tmp_path)


@pytest.mark.parametrize(
    ("source", "last"),
    [
        ("int f(cudaDeviceProp* p) { return p->clockRate; }", "12.9"),
        ("auto* const convert = &cusparseScsr2dense;", "11.8"),
    ],
)
def test_a_name_of_the_toolkit_blocks_once_it_is_gone(tmp_path, source, last):
    assert migrated(tmp_path, extension(TORCH + source), target_cuda=last).blockers == []
    assert len(migrate(tmp_path, target_cuda="13.0").failing) == 1


@pytest.mark.parametrize(("torch", "blockers"), [("1.13", 0), ("2.0", 1)])
def test_a_requirement_may_name_the_target(tmp_path, torch, blockers):
    files = extension()
    files["setup.py"] = files["setup.py"].replace(
        "setup(", 'setup(install_requires=["torch==1.13.1"], '
    )
    assert len(migrated(tmp_path, files, target_torch=torch).blockers) == blockers


def test_a_stand_in_stays_while_the_target_has_it(tmp_path):
    """PyTorch 1.13 builds as C++14, which has no `std::variant`."""
    text = "#include <c10/util/variant.h>\nc10::variant<c10::monostate, int> v;\n"
    (tmp_path / "a.cpp").write_text(text)
    assert migrate(tmp_path, target_torch="1.13").findings == ()
    migrate(tmp_path, apply=True)
    assert "std::variant<std::monostate, int> v;" in (tmp_path / "a.cpp").read_text()
