import json

import pytest
from click.testing import CliRunner

from migrator import migrate
from migrator.cli import main
from tests.support.migration import TORCH, migrated, write_files

SETUP = """\
from setuptools import setup
from torch.utils.cpp_extension import CppExtension
setup(name="ops", ext_modules=[CppExtension("ops", ["ops.cpp", "more.cpp"])])
"""
UNTIL_1_4 = 'void check(int n) { AT_CHECK(n, "none"); }\n'
UNTIL_1_10 = "#include <TH/TH.h>\n"
DIVIDES = "at::Tensor row(at::Tensor x, int64_t width) { return x.argmax() / width; }\n"


def extension(code, more="", **others):
    files = {"ops.cpp": TORCH + code, "more.cpp": TORCH + more, "setup.py": SETUP}
    return files | {name.replace("_", "."): text for name, text in others.items()}


def releases(folder, files, **options):
    write_files(folder, files)
    return [age.releases for age in migrate(folder, **options).written_for]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (UNTIL_1_4, "1.4 or older"),
        (UNTIL_1_10, "1.10 or older"),
        (UNTIL_1_10 + UNTIL_1_4, "1.4 or older"),
        (UNTIL_1_10 + 'void f(int n) { TORCH_CHECK(n, ""); }', "1.2 to 1.10"),
        (UNTIL_1_10 + "auto f(at::Tensor a) { return 1 - a.gt(0); }", "1.1 or older"),
        (UNTIL_1_10 + "#define AT_CHECK TORCH_CHECK\n" + UNTIL_1_4, "1.2 to 1.10"),
        (UNTIL_1_10 + f"#if TORCH_VERSION_MAJOR < 2\n{UNTIL_1_4}#endif\n", "1.10 or older"),
        (UNTIL_1_10 + 'auto f(at::Tensor a) { return a.div(2, "floor"); }', "1.8 to 1.10"),
        (UNTIL_1_10 + "auto f(at::Tensor a) { return a.amax(0); }", "1.7 to 1.10"),
        (UNTIL_1_10 + "auto f(at::Tensor a) { return amax(a, 0); }", "1.7 to 1.10"),
        (UNTIL_1_10 + "auto f(Matrix a) { return a.amax(0); }", "1.10 or older"),
        (UNTIL_1_10 + "#include <torch/library.h>\n", "1.6 to 1.10"),
        (UNTIL_1_10 + f"#ifdef VERBOSE\n{UNTIL_1_4}#endif\n", "1.10 or older"),
        (UNTIL_1_10 + f"#ifndef QUIET\n{UNTIL_1_4}#endif\n", "1.4 or older"),
        (UNTIL_1_10 + f"#define VERBOSE\n#ifdef VERBOSE\n{UNTIL_1_4}#endif\n", "1.4 or older"),
        ("int f() { return Reduction::Sum; }", "1.3 or older"),
        ("auto f(at::Tensor a) { return a.toType(a.type()); }", "1.2 or older"),
    ],
)
def test_names_give_the_range(tmp_path, code, expected):
    assert releases(tmp_path, extension(code)) == [expected]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("requirements.txt", "numpy\ntorch==1.4.0\n", "1.4"),
        ("requirements.txt", "torch>=1.2,<1.5\r\n", "1.2 to 1.4"),
        ("requirements.txt", "torch>=1.7\n", "1.7 to 1.10"),
        ("requirements/build.txt", "torch==1.7.1+cu110\n", "1.7"),
        ("requirements.txt", "torchvision==0.4\nefficientnet-pytorch==0.7\n", "1.10 or older"),
        ("requirements.txt", "torch==2.5.1\n", "1.10 or older"),
        ("requirements.txt", "torch==1.3\n".encode("utf-16"), "1.3"),
        ("environment.yml", "dependencies:\n  - pytorch=1.1.0=py3.7_cuda10\n", "1.1"),
        ("Dockerfile", "FROM pytorch/pytorch:1.6.0-cuda10.1-cudnn7-devel\n", "1.6"),
        ("README.md", "Tested with PyTorch 1.1 and 1.3.", "1.1 to 1.3"),
        ("README.md", "Needs **PyTorch 1.0** or newer.", "1.0 to 1.10"),
        ("README.md", "PyTorch 1.1. Update: PyTorch 1.5+ works too.", "1.1 to 1.10"),
        ("requirements.txt", "# torch==1.1\ntorch\n", "1.10 or older"),
        ("README.md", "For PyTorch 0.4, see the other branch.", "1.10 or older"),
        ("README.md", "It does not work with PyTorch < 1.7.", "1.10 or older"),
        ("README.md", "It doesn't build with PyTorch >= 1.9.", "1.10 or older"),
        ("README.md", "Needs PyTorch 1.1. Windows is not supported.", "1.1"),
        ("README.md", "Needs PyTorch 1.1. A branch has PyTorch 1.9.", "1.1 to 1.9"),
    ],
)
def test_pins_narrow_it(tmp_path, name, text, expected):
    assert releases(tmp_path, extension(UNTIL_1_10) | {name: text}) == [expected]


def test_pins_are_read_up_to_the_root_of_the_project_and_no_further(tmp_path):
    write_files(tmp_path, {"README.md": "PyTorch 1.9", "net/README.md": "PyTorch 1.3"})
    assert releases(tmp_path / "net/lib/ops", extension(UNTIL_1_10)) == ["1.3"]


def test_the_evidence_holds_the_pin_that_ends_the_range(tmp_path):
    readme = "**PyTorch 1.5** or later\nconda install pytorch=1.5.1"
    write_files(tmp_path, extension(UNTIL_1_10, README_md=readme))
    [age] = migrate(tmp_path).written_for
    named = [clue.message for clue in age.evidence[1:]]
    assert named == ["PyTorch 1.5 or later is named", "PyTorch 1.5.1 is named"]


def test_a_file_that_is_not_built_is_no_evidence(tmp_path):
    files = extension(UNTIL_1_10, attic_cpp=TORCH + UNTIL_1_4)
    assert releases(tmp_path, files) == ["1.10 or older"]


def outcome_of_division(folder, files, **options):
    outcome = migrated(folder, files, **options)
    if DIVIDES not in outcome.files["more.cpp"]:
        return "fixed"
    return "reported" if any("more.cpp" in f.path for f in outcome.result.remaining) else "left"


@pytest.mark.parametrize(
    ("code", "pin", "expected"),
    [
        (UNTIL_1_4, "", "fixed"),
        (UNTIL_1_10, "", "reported"),
        (UNTIL_1_10, "torch==1.4", "fixed"),
        (UNTIL_1_10, "torch==1.9", "left"),
        ("", "torch==1.1", "reported"),
        ("", "torch>=1.1", "left"),
        ("", "", "left"),
        (f"#ifdef VERBOSE\n{UNTIL_1_4}#endif\n", "", "reported"),
        ("auto f(at::Tensor a) { return 1 - a.gt(0); }\n", "", "reported"),
    ],
)
def test_a_change_of_meaning_follows_the_range(tmp_path, code, pin, expected):
    files = extension(code, DIVIDES, requirements_txt=pin)
    assert outcome_of_division(tmp_path, files) == expected


def test_a_switch_that_the_build_sets_hides_no_evidence(tmp_path):
    files = extension(f"#ifdef WITH_CHECKS\n{UNTIL_1_4}#endif\n", DIVIDES)
    files["setup.py"] = SETUP.replace('"])', '"], extra_compile_args=["-DWITH_CHECKS"])')
    assert outcome_of_division(tmp_path, files) == "fixed"


def test_what_another_script_builds_is_not_dated_by_its_neighbour(tmp_path):
    load = "from torch.utils.cpp_extension import load\nload('{0}', ['{0}.cpp'])\n".format
    files = extension(UNTIL_1_4, DIVIDES, one_py=load("ops"), other_py=load("more"))
    del files["setup.py"]
    assert outcome_of_division(tmp_path, files) == "reported"


def test_a_new_file_beside_an_old_one_keeps_its_true_division(tmp_path):
    modern = "auto pair(at::Tensor x) { return at::linalg_eigh(x); }\n"
    assert outcome_of_division(tmp_path, extension(UNTIL_1_4, modern + DIVIDES)) == "left"


@pytest.mark.parametrize(
    ("code", "given", "expected"), [("", "1.4", "fixed"), (UNTIL_1_4, "1.9", "left")]
)
def test_from_torch_overrides(tmp_path, code, given, expected):
    assert outcome_of_division(tmp_path, extension(code, DIVIDES), from_torch=given) == expected


def test_code_that_is_added_after_the_port_is_not_touched(tmp_path):
    migrated(tmp_path, extension(UNTIL_1_4, requirements_txt="torch==1.1"))
    write_files(tmp_path, {"more.cpp": TORCH + DIVIDES})
    assert migrate(tmp_path).changes == ()


def test_the_reports_show_the_evidence(tmp_path, monkeypatch):
    write_files(tmp_path, extension(UNTIL_1_4, README_md="\nPyTorch 1.1"))
    monkeypatch.chdir(tmp_path)

    def report(form):
        return CliRunner().invoke(main, ["--output-format", form]).stdout

    [age] = json.loads(report("json"))["written_for"]
    assert (age["folder"], age["oldest"], age["newest"]) == (".", "1.1", "1.1")
    assert [(c["path"], c["line"]) for c in age["evidence"]] == [("ops.cpp", 2), ("README.md", 2)]
    for form in ("full", "markdown", "html"):
        assert "was written for PyTorch 1.1;" in report(form)
        assert "README.md" in report(form)


def test_a_pin_alone_is_not_shown_as_certain(tmp_path):
    write_files(tmp_path, extension("", DIVIDES, README_md="PyTorch 1.1"))
    assert (
        "may have been written for PyTorch 1.1;" in CliRunner().invoke(main, [str(tmp_path)]).stdout
    )
