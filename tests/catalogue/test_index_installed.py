"""g++ and PyTorch itself judge the index, for the release that is installed."""

import random
import re
from importlib.metadata import version
from pathlib import Path

import pytest

from migrator.catalogue.index import Kind, Library, entry, names
from migrator.catalogue.index.stored import release_of
from tests.support.toolchain import compile_source, compiler_flags, require_compiler, run_python

pytestmark = pytest.mark.build
INCLUDES = ["ATen/ATen.h", "torch/types.h"]
SAMPLE = 400
EVERYDAY = "Tensor Scalar kFloat kCUDA IntArrayRef TensorOptions ScalarType Half optional".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def installed():
    require_compiler()
    return release_of(version("torch"))


def split(kind, spellings, release):
    """Those that the index says are there, and those that it says are gone."""
    entries = [entry(Library.TORCH, kind, name) for name in spellings]
    there = {each.name for each in entries if each and each.exists_in(release)}
    return there, {each.name for each in entries if each and each.went_in(release)}


def include_folders():
    return [Path(flag.removeprefix("-I")) for flag in compiler_flags() if "torch/include" in flag]


def test_headers_are_there_or_gone_as_the_index_says(installed):
    there, gone = split(Kind.HEADER, names(Library.TORCH, Kind.HEADER), installed)
    on_disk = {
        path.relative_to(folder).as_posix()
        for folder in include_folders()
        for path in folder.rglob("*.*")
    }
    assert len(gone) > 500
    assert not gone & on_disk
    assert there == {name for name in on_disk if re.match("(ATen|c10|caffe2|torch|THC)/", name)}


def test_operators_are_there_or_gone_as_the_index_says(installed, tmp_path):
    there, gone = split(Kind.OPERATOR, names(Library.TORCH, Kind.OPERATOR), installed)
    script = "import torch; print(*(each.name for each in torch._C._jit_get_all_schemas()))"
    registered = set(run_python(tmp_path, script).split())
    assert len(there) > 1000 and len(gone) > 100
    assert there <= registered
    assert not gone & registered


def test_the_compiler_finds_what_the_index_has_and_nothing_that_it_lost(installed, tmp_path):
    declared = names(Library.TORCH, Kind.CXX)
    there, gone = split(Kind.CXX, declared, installed)
    # The index has all headers, and this file only the main ones, which declare every operator.
    folder = include_folders()[0] / "ATen"
    functions = {
        f"at::{word}"
        for path in (folder / "ops").glob("*_ops.h")
        if (public := path.with_name(path.name.replace("_ops.h", ".h"))).exists()
        for word in re.findall(r"^inline [^=]*? (\w+)\(", public.read_text(), re.MULTILINE)
    }
    assert len(functions) > 1000
    assert functions <= there
    expected = random.Random(0).sample(sorted(functions), SAMPLE)
    expected += [name.replace("at::", "torch::") for name in expected]
    expected += [f"{scope}::{word}" for scope in ("at", "torch") for word in EVERYDAY]
    assert split(Kind.CXX, expected, installed)[0] == set(expected)
    expected += [name for name in there if re.fullmatch(r"at::Tensor::\w+", name)]
    gone |= split(Kind.CXX, [re.sub("^(at|c10)::", "torch::", n) for n in gone], installed)[1]
    probed = [*expected, *sorted(n for n in gone if re.fullmatch(r"\w+(::Tensor)?::\w+", n))]

    source = tmp_path / "probes.cpp"
    lines = [f"#include <{name}>" for name in INCLUDES] + ["#line 1"]
    source.write_text("\n".join([*lines, *map(probe, probed, range(len(probed))), ""]))
    flags = [
        "-w",
        "-fno-diagnostics-show-caret",
        "--param=cxx-max-namespaces-for-diagnostic-help=0",
    ]
    errors = compile_source(source, extra_flags=flags).stderr
    refused = {probed[int(n) - 1] for n in re.findall(r"probes\.cpp:(\d+):\d+: error", errors)}
    assert len(refused) > 1000
    assert not refused & set(expected)
    assert refused == set(probed) - set(expected)


def probe(name, number):
    if "::Tensor::" in name:
        return f"struct probe{number} : at::Tensor {{ using {name}; }};"
    return f"namespace probe{number} {{ using {name}; }}"
