"""The ranking of TH's names, and what is said of those that have no port."""

import re

import pytest

from migrator.catalogue.entries import load_catalogue
from migrator.catalogue.history import exactly
from migrator.catalogue.lookup import rules_for
from migrator.checks.th_tensor.advice import modern_way
from migrator.checks.th_tensor.names import Family
from scripts import th_names
from tests.support.migration import TORCH, migrated, write_files

COPY_OF_TH = "TH.h THTensor.h THStorage.h THBlas.h THGenerateAllTypes.h generic/THTensor.h"


def test_ranking_counts_repositories_that_use_a_name(tmp_path, capsys):
    files = {
        "a-1a2b/x.c": "void f() { THFloatTensor_data(t); THFile_close(f); THLogAdd(1, 2); }",
        "a-3c4d/x.c": "void f() { THFile_close(f); }",
        "b/x.cu": 'void f() { THTensor_(data)(t); puts("THFile_close"); }  // THFile_close',
        "c/x.cpp": "static double THLogAdd(double a, double b) { return a; }\n"
        "#define THFile_close(f) fclose(f)\nvoid f() { THLogAdd(1, 2); THFile_close(f); }",
    }
    copy = {
        f"d/TH/{name}": '#include "THGeneral.h"\nTHFile_close();' for name in COPY_OF_TH.split()
    }
    write_files(tmp_path, files | copy)
    assert th_names.users_by_name(tmp_path) == {
        "THTensor_(data)": {"a", "b"},
        "THFile_close": {"a"},
        "THLogAdd": {"a"},
    }
    assert th_names.main([str(tmp_path)]) == 0
    write_files(tmp_path, {"b/y.c": "void g() { if (a) b(); else THFile_close(f); }"})
    assert th_names.main([str(tmp_path)]) == 1
    assert capsys.readouterr().out.endswith(
        "3 used, 2 by two or more repositories, 1 of those ported\n"
    )


def test_each_name_without_a_port_has_its_own_help():
    catalogue, helps = load_catalogue(), {}
    for name, spellings in th_names.public_names().items():
        spelling = next((s for s in spellings if re.match("TH(Float|Cuda[TS])", s)), spellings[0])
        if not name.startswith("TH") or th_names.porting_rule(spelling, catalogue):
            continue
        if typed := re.fullmatch(r"THC?(Tensor|Storage)_\((\w+)\)", name):
            helps[name] = modern_way(Family("Float", is_storage=typed[1] == "Storage"), typed[2])
        else:
            (rule,) = rules_for(spelling, exactly(spelling)[0], catalogue)
            helps[name] = rule.removed[0].help if rule.removed else rule.help
    assert len(helps) > 500
    assert [name for name, text in helps.items() if re.search("by hand|own methods", text)] == []
    named = set(re.findall(r"\b(?:at|c10|torch)(?:::\w+)+", " ".join(helps.values())))
    assert [name for name in named if not exactly(name) or exactly(name)[0].went_in] == []


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("THFloatTensor_cosh(t, t);", "Use at::cosh"),
        ("THFloatTensor_cpow(t, t, t);", "Use at::pow"),
        ("THFloatStorage_resize(THFloatTensor_storage(t), 2);", "c10::Storage"),
        ("THSetNumThreads(1);", "at::set_num_threads"),
        ("THNN_FloatTanh_updateOutput();", "ATen operator"),
    ],
)
def test_help_names_the_modern_way(tmp_path, code, advice):
    outcome = migrated(tmp_path, f"{TORCH}void f(THFloatTensor *t) {{ {code} }}\n")
    assert any(advice in finding.help for finding in outcome.blockers)


def test_check_gpu_looks_only_at_the_counted_tensors(tmp_path):
    outcome = migrated(
        tmp_path,
        f"{TORCH}#define SAME(...) assert(THCTensor_(checkGPU)(__VA_ARGS__))\n"
        "void f(THCudaTensor *a, THFloatTensor *host) {\n"
        "assert(THCudaTensor_checkGPU(state, 2, a, NULL, host)); SAME(state, 1, a, host);\n}\n",
    )
    assert "assert(migrate_thc::on_current_device(a, at::Tensor())); SAME(a);" in outcome.text
    assert outcome.blockers == []
