"""Headers and names that moved within PyTorch, and declarations of what is now an alias."""

import pytest

from migrator.catalogue.entries import load_catalogue
from tests.support import toolchain
from tests.support.migration import TORCH, migrated

RULES = [rule for rule in load_catalogue().rules if rule.family == "moved"]
ALIASES = load_catalogue().named("forward-declaration").forms


def declaration(full):
    *scopes, word = full.split("::")
    opening = "".join(f"namespace {scope} {{\n" for scope in scopes)
    return f"{opening}struct {word};\n" + "}  // namespace\n" * len(scopes)


@pytest.mark.build
def test_every_successor_exists_and_compiles(tmp_path):
    toolchain.require_compiler()
    moves = [old for rule in RULES for move in rule.headers for old in move.old if "*" not in old]
    names = [rewrite.old for rule in RULES for rewrite in rule.rewrites]
    code = "#include <torch/csrc/distributed/c10d/Work.hpp>\n" + "".join(map(declaration, ALIASES))
    code += "".join(f"namespace n{i} {{ using {n}; }}\n" for i, n in enumerate([*names, *ALIASES]))
    files = {"names.cpp": code, "headers.cpp": "".join(f"#include <{old}>\n" for old in moves)}
    outcome = migrated(tmp_path, files, select=["moved"])
    assert not outcome.result.remaining
    assert "struct " not in outcome.text and "// namespace" not in outcome.text
    assert toolchain.included_files(tmp_path / "headers.cpp")
    result = toolchain.compile_source(tmp_path / "names.cpp")
    assert result.returncode == 0, result.stderr


def test_the_other_declarations_of_a_namespace_stay(tmp_path):
    code = "#pragma once\nnamespace at {\nclass Tensor;\nstruct Half;\n}\n"
    files = {"ops.h": code, "ops.cpp": f'{TORCH}#include "ops.h"\n'}
    assert migrated(tmp_path, files).text == code.replace("struct Half;\n", "")


@pytest.mark.parametrize(
    "code",
    [
        "namespace at { namespace own { struct Half; } }",
        "namespace at { struct Own { struct Half; friend struct Device; }; }",
        "namespace torch { struct Tensor; struct Tensor { int x; }; }",
        "#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>",
        'void f() { auto net = torch::jit::load("a"); net.eval(); }',
    ],
)
def test_current_code_is_left_alone(code, tmp_path):
    select = ["moved", "loaded-module"]
    assert migrated(tmp_path, f"{TORCH}{code}\n", select=select).rules == set()


def test_a_loaded_module_that_is_used_as_a_pointer_stays_one(tmp_path):
    code = (
        '#include <torch/script.h>\nvoid f() { auto net = torch::jit::load("a"); net->eval(); }\n'
    )
    assert "auto net = std::make_shared<torch::jit::Module>(" in migrated(tmp_path, code).text


def test_an_older_target_keeps_the_old_place_of_c10d(tmp_path):
    code = f"{TORCH}#include <c10d/ProcessGroup.hpp>\nc10d::ProcessGroup::Work* work;\n"
    outcome = migrated(tmp_path, code, target_torch="1.11")
    assert (outcome.text, outcome.blockers) == (code, [])
