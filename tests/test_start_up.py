"""A hook loads only what its file needs, and no such shortcut hides a finding."""

import copy
import dataclasses
import pickle
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
import tomli

import migrator
from migrator.catalogue.entries import load_catalogue, rule_from
from migrator.catalogue.patterns import parse_pattern, word_of
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.regex import required_texts
from tests.support.examples import CASES

RULES = load_catalogue().rules
SETUP = """from setuptools import setup
from torch.utils.cpp_extension import CppExtension

setup(ext_modules=[CppExtension("ops", ["ops.cpp"])])
"""
FILES = {
    "ops.cpp": "#include <ATen/ATen.h>\nat::Tensor twice(at::Tensor x) { return x * 2; }\n",
    "model.py": "import torch\n\nweights = torch.ones(3)\n",
    "names.py": "import os\n\nnames = os.listdir()\n",
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.18)\nfind_package(Torch REQUIRED)\n",
    "train.sh": "python model.py\n",
}
NEVER = (
    "verify",
    "core.verification",
    "core.child",
    "rule.templates",
    "reports.sections",
    "checks.launches.fences",
)
FOR_BUILDS = "program.builds.model"
FOR_CXX = (FOR_BUILDS, "program.cxx.clang.parsing", "checks.headers")
LIST_MODULES = """
import atexit, sys
from migrator.cli import main
atexit.register(lambda: print(*sys.modules))
main()
"""


@pytest.mark.parametrize(
    ("name", "unwanted"),
    [
        ("ops.cpp", ("checks.python", "checks.builds", "checks.tensors.flow", FOR_BUILDS)),
        ("model.py", (*FOR_CXX, "program.written_for")),
        ("names.py", (*FOR_CXX, "program.written_for")),
        ("CMakeLists.txt", (*FOR_CXX, "checks")),
        ("train.sh", (*FOR_CXX, "checks")),
    ],
)
def test_a_hook_with_nothing_to_do_loads_no_more_than_it_needs(tmp_path, name, unwanted):
    for file, text in {**FILES, "setup.py": SETUP}.items():
        (tmp_path / file).write_text(text)
    command = [sys.executable, "-c", LIST_MODULES, "--apply", "--force-exclude", name]
    output = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert output.startswith("Nothing to do: checked 1 file")
    assert {f"migrator.{module}" for module in (*NEVER, *unwanted)} & {*output.split()} == set()


@pytest.mark.parametrize(
    ("pattern", "texts"),
    [
        ("plain|words", ("plain", "words")),
        ("randn?", ("rand",)),
        ("ab*cde+f", ("cde",)),
        ("a{0,2}bc", ("bc",)),
        ("(lin|lo(g|ng))space|x", ("space", "x")),
        ("(?!CASE)TH", ("TH",)),
        (r"\bgloo\(|[]|(]ab", ("gloo(", "ab")),
        (r"a\.?bc\|d|\\.ef", ("bc|d", "ef")),
        (r"ab|\w+", ("ab", "")),
        (r"\x22a", ("",)),
        ("(?i)pip", ("",)),
        ("(?i:nvcc_arch)=", ("=",)),
    ],
)
def test_the_texts_that_a_pattern_requires(pattern, texts):
    assert required_texts(pattern) == texts


def test_whatever_a_rules_pattern_matches_in_the_examples_holds_a_required_text():
    everything = "\n".join({text for case in CASES for text in case.files.values()})
    patterns = {name for rule in RULES for name in (*rule.names, *rule.together)}
    patterns |= {removed.pattern for rule in RULES for removed in rule.removed}
    matches = {(p, found[0]) for p in patterns for found in re.finditer(p, everything)}
    assert len(matches) > 300
    assert [(p, m) for p, m in matches if not any(text in m for text in required_texts(p))] == []


def test_the_quick_way_to_a_templates_word_agrees_with_its_parser():
    templates = [rewrite.old for rule in RULES for rewrite in rule.rewrites]
    assert [word_of(old) for old in templates] == [parse_pattern(old).word for old in templates]


def test_reading_the_examples_apart_gives_the_rules_that_the_whole_files_hold():
    [folder] = import_module("migrator.rules").__path__
    texts = (file.read_text("utf-8") for file in sorted(Path(folder).glob("*.toml")))
    whole = [rule_from("", entry) for text in texts for entry in tomli.loads(text)["rule"]]
    assert [rule._replace(family="", examples=tuple(rule.examples)) for rule in RULES] == whole


def test_every_public_name_is_there():
    assert all(getattr(migrator, name).__name__ == name for name in migrator.__all__)
    assert set(migrator.__all__) <= set(dir(migrator))
    assert not hasattr(migrator, "Nothing")


def test_a_lazy_dataclass_is_built_for_its_first_instance():
    @lazy_dataclass(frozen=True)
    class Place:
        line: int
        notes: tuple = dataclasses.field(default_factory=tuple)

    assert not dataclasses.is_dataclass(Place)
    place = Place(1)
    assert {place, copy.copy(place), dataclasses.replace(place, line=2)} == {Place(1, ()), Place(2)}
    with pytest.raises(dataclasses.FrozenInstanceError):
        place.line = 2
    with pytest.raises(TypeError, match="plain dataclass"):
        type("Column", (Place,), {})


def test_a_lazy_dataclass_is_built_for_an_instance_from_another_process():
    pickled = pickle.dumps(parse_pattern("at::IntList"))
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    output = subprocess.check_output([sys.executable, "-c", code], input=pickled)
    assert output.decode().strip() == repr(parse_pattern("at::IntList"))
