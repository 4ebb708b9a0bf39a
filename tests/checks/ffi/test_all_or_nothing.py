import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from migrator import migrate
from migrator.core.findings import FileChange
from migrator.engine import writer
from migrator.reports.diff import patch
from tests.support.ffi import OLD_WRAPPER, blockers, contents, extension, ported, refused
from tests.support.migration import write_files

_STUCK = """\
#include <TH/TH.h>

int rank(THFloatTensor *x) {
  THFloatTensor_zero(x);
  return THFloatLapack_mystery(THFloatTensor_nElement(x));
}
"""
_WRAPPER = """\
from torch.autograd import Function

class Rank(Function):
    def forward(self, x):
        return x * 2

def rank(x):
    return Rank()(x)
"""


def places(findings):
    return [(Path(finding.path).name, finding.line, finding.rule) for finding in findings]


def test_one_blocker_keeps_every_file_as_it_is_and_is_all_that_is_listed(tmp_path):
    found = refused(tmp_path, extension({"src/lib.c": _STUCK, "rank.py": _WRAPPER}))
    assert places(found) == [("build.py", 7, "torch-ffi"), ("lib.c", 5, "th-name")]
    assert found[1].source_line[found[1].column - 1 :].startswith("THFloatLapack_mystery")


@pytest.mark.parametrize("name", ["_ext/lib/__init__.py", "src/lib.cpp", "src/lib_bindings.cpp"])
def test_no_file_is_overwritten(tmp_path, name):
    (finding,) = refused(tmp_path, extension({name: "\nmine = 1;\n"}))
    assert name in finding.message + finding.help


def test_a_wrapper_with_code_of_its_own_is_not_overwritten(tmp_path):
    assert refused(tmp_path, extension({"_ext/lib/__init__.py": OLD_WRAPPER + "mine = 1\n"}))


@pytest.mark.parametrize("name", ["lib.c", "lib.h"])
def test_an_excluded_file_refuses_the_port(tmp_path, name):
    assert refused(tmp_path, extension(), exclude=[name])


def test_without_the_port_the_wrappers_wait_too(tmp_path):
    found = refused(tmp_path, extension({"rank.py": _WRAPPER}), select=["legacy-function"])
    assert "ported as a whole" in found[0].help


def test_with_the_port_the_wrappers_are_mended(tmp_path):
    _, files = ported(tmp_path, extension({"rank.py": _WRAPPER}))
    assert "Rank.apply(x)" in files["rank.py"]


def test_an_ignored_wrapper_is_found_under_a_computed_name(tmp_path):
    files = extension({"_ext/lib/__init__.py": OLD_WRAPPER, ".gitignore": "_ext/\n"})
    files["build.py"], count = re.subn(
        r"""(["'])_ext\.lib\1""", "'_ext.' + 'lib'", files["build.py"]
    )
    assert count == 1
    assert ported(tmp_path, files)[1]["_ext/lib/__init__.py"].startswith("import torch")


def test_a_refusal_does_not_hold_up_another_extension(tmp_path):
    write_files(tmp_path / "bad", extension({"src/lib.c": _STUCK}))
    write_files(tmp_path / "good", extension())
    before = contents(tmp_path / "bad")
    result = migrate(tmp_path, apply=True, ignore="hazard")
    assert contents(tmp_path / "bad") == before
    assert "at::Tensor" in (tmp_path / "good/src/lib.cpp").read_text()
    assert all("/bad/" in finding.path for finding in blockers(result))


def test_ignoring_the_blocker_takes_the_port(tmp_path):
    _, files = ported(tmp_path, extension({"src/lib.c": _STUCK}), ignore=["hazard", "th-name"])
    assert "THFloatLapack_mystery" in files["src/lib.cpp"]


def test_a_file_that_no_build_compiles_is_left_alone(tmp_path):
    result, files = ported(tmp_path, extension({"src/old.c": _STUCK, "src/old.cu": _STUCK}))
    assert files["src/old.c"] == files["src/old.cu"] == _STUCK
    assert [(Path(note.path).name, note.reason) for note in result.left_alone] == [
        ("old.c", "no build compiles it"),
        ("old.cu", "no build compiles it"),
    ]


@pytest.mark.parametrize("ignored", ["", "_ext/\n"])
def test_what_an_old_build_left_is_replaced_or_listed(tmp_path, ignored):
    left = {"_ext/lib/__init__.py": OLD_WRAPPER, "_ext/__init__.py": "", "_ext/lib/_lib.so": "old"}
    result, files = ported(tmp_path, extension(left | {".gitignore": ignored}))
    assert files["_ext/lib/__init__.py"].startswith("import torch")
    assert (files["_ext/__init__.py"], files["_ext/lib/_lib.so"]) == ("", "old")
    assert any("_lib.so is from the old build" in note.reason for note in result.left_alone)


@pytest.mark.parametrize(
    ("pattern", "hidden"),
    [
        ("*.o", []),
        ("*.cpp", ["src/lib.cpp", "src/lib_bindings.cpp"]),
        ("_ext/", ["_ext/__init__.py", "_ext/lib/__init__.py"]),
    ],
)
def test_a_new_file_that_git_would_ignore_is_reported(tmp_path, monkeypatch, pattern, hidden):
    monkeypatch.chdir(tmp_path)
    write_files(tmp_path, extension({".gitignore": pattern}))
    result = migrate(".", apply=True, ignore="hazard", extend_select="ffi-ignored-file")
    assert sorted(finding.message.split()[-1] for finding in result.remaining) == hidden


def test_the_patch_gives_the_files_and_modes_that_apply_writes(tmp_path, monkeypatch):
    patched, applied = tmp_path / "patched", tmp_path / "applied"
    write_files(patched, extension())
    (patched / "src/lib.c").chmod(0o755)
    shutil.copytree(patched, applied)
    migrate(applied, apply=True, ignore="hazard")
    monkeypatch.chdir(patched)
    subprocess.run(["git", "init", "-q"], check=True)
    empty = FileChange("empty.py", patched / "empty.py", None, b"")
    changes = [*migrate(".", ignore="hazard").changes, empty]
    subprocess.run(["git", "apply"], input=patch(changes), check=True)
    assert contents(patched) == contents(applied) | {"empty.py": ""}
    assert "src/lib.c" not in contents(patched)
    assert all(os.access(folder / "src/lib.cpp", os.X_OK) for folder in (patched, applied))


def test_an_interruption_at_any_point_leaves_no_half_port(tmp_path, monkeypatch):
    write_files(tmp_path, extension())
    before = contents(tmp_path), sorted(tmp_path.rglob("*"))
    changes = migrate(tmp_path, ignore="hazard").changes
    assert {(c.before is None, c.after is None) for c in changes} == {
        (True, False),
        (False, True),
        (False, False),
    }
    commit = writer._Swap.commit
    for last in changes:

        def interrupted(swap, last=last):
            commit(swap)
            if swap._change is last:
                raise KeyboardInterrupt

        monkeypatch.setattr(writer._Swap, "commit", interrupted)
        with pytest.raises(KeyboardInterrupt):
            writer.write(changes)
        assert (contents(tmp_path), sorted(tmp_path.rglob("*"))) == before


def test_a_name_that_its_rule_passes_over_stops_the_port(tmp_path):
    text = extension()["src/lib.c"] + "void stop() { void THError(const char *, ...); }\n"
    found = refused(tmp_path, extension({"src/lib.c": text}))
    assert places(found) == [("build.py", 7, "torch-ffi"), ("lib.c", 3, "th-error")]


def test_a_merge_conflict_stops_the_port(tmp_path):
    text = extension()["src/lib.c"] + ">>>>>>> tuning\n"
    (finding,) = refused(tmp_path, extension({"src/lib.c": text}))
    assert "merge conflict" in finding.help
    assert "lib.c:3" in finding.help


def test_a_refusal_keeps_its_files_in_the_folder_of_another_extension(tmp_path):
    files = {
        "build.py": "from torch.utils.ffi import create_extension\n"
        "create_extension('lib', ['new/a.h'], ['new/a.cc'], extra_objects=['k.o']).build()\n",
        "make.sh": "nvcc -c new/k.cu -DN=$1\n",
        "new/setup.py": "from torch.utils.cpp_extension import load\nload('b', ['b.cpp'])\n",
        "new/b.cpp": "",
        "new/a.h": "",
        "new/a.cc": '#include <TH/TH.h>\nvoid f() { THError("no"); }\n',
        "new/k.cu": "#include <THC/THC.h>\nvoid g() { THCudaCheck(cudaGetLastError()); }\n",
    }
    assert "torch-ffi" in {finding.rule for finding in refused(tmp_path, files)}
