"""Names that the index has as gone, drawn by a seed: each use is fixed or reported."""

import random
import re
from pathlib import Path

import pytest

from migrator import Severity, migrate
from migrator.catalogue import index
from migrator.catalogue.index import Kind, Library
from migrator.catalogue.target import target
from tests.support.migration import TORCH, write_files

SEED = 13
HEADERS = {
    Library.TORCH: TORCH,
    Library.CUDA: TORCH + "#include <cub/cub.cuh>\n",
    Library.NUMPY: TORCH + "#include <numpy/arrayobject.h>\n",
}


def release_of(library):
    aimed = {Library.TORCH: target().torch[:2], Library.CUDA: target().cuda}
    return aimed.get(library, index.releases(library)[-1])


def is_gone(entry):
    """A global name that moved, or changed its kind, is still there for the code."""
    kinds = (Kind.MACRO, Kind.CXX)
    others = (index.entry(library, kind, entry.name) for library in HEADERS for kind in kinds)
    return entry.went_in(release_of(entry.library)) and not any(
        other and other.exists_in(release_of(other.library)) for other in others
    )


def lost_counts(entry):
    now = release_of(entry.library)
    before = {count for old in entry.releases if old < now for count in entry.counts(old)}
    return sorted(before - entry.counts(now)) if entry.counts(now) else []


def call(entry):
    scope, _, word = entry.name.rpartition("::")
    counts = lost_counts(entry) or sorted(entry.counts(entry.releases[-1])) or [0]
    callee = f"x.{word}" if scope == "at::Tensor" else entry.name
    return f"void f(at::Tensor x) {{ {callee}({', '.join('x' * counts[0])}); }}"


def mention(entry):
    return call(entry) if entry.counts(entry.releases[-1]) else f"using T = decltype({entry.name});"


def include(entry):
    return f"#include <{entry.name}>"


def look_up(entry):
    return f'auto op = c10::Dispatcher::singleton().findSchemaOrThrow("{entry.name}", "");'


# A global name of one word, such as `real`, may as well be the system's: see docs/limits.md.
GLOBAL = r"(?!_)\w*([a-z][A-Z]|_[A-Za-z])\w*"
QUALIFIED = r"\w+(::\w+)+"
SAMPLES = {
    "headers": (Library.TORCH, Kind.HEADER, r".*", is_gone, include, 40),
    "macros": (Library.TORCH, Kind.MACRO, GLOBAL, is_gone, call, 40),
    "globals": (Library.TORCH, Kind.CXX, GLOBAL, is_gone, mention, 20),
    "functions": (Library.TORCH, Kind.CXX, r"at::[a-z]\w*", is_gone, mention, 40),
    "qualified": (Library.TORCH, Kind.CXX, QUALIFIED, is_gone, mention, 50),
    "methods": (Library.TORCH, Kind.CXX, r"at::Tensor::[a-z_]\w*", is_gone, call, 30),
    "counts": (Library.TORCH, Kind.CXX, r"at::(Tensor::)?[a-z_]\w*", lost_counts, call, 30),
    "operators": (Library.TORCH, Kind.OPERATOR, r"aten::\w+", is_gone, look_up, 20),
    "cuda headers": (Library.CUDA, Kind.HEADER, r".*", is_gone, include, 15),
    "cuda macros": (Library.CUDA, Kind.MACRO, GLOBAL, is_gone, call, 15),
    "cuda runtime": (Library.CUDA, Kind.CXX, r"cuda\w+", is_gone, mention, 15),
    "thrust and cub": (Library.CUDA, Kind.CXX, r"(thrust|cub)::\w+", is_gone, mention, 25),
    "numpy macros": (Library.NUMPY, Kind.MACRO, GLOBAL, is_gone, call, 20),
    "numpy names": (Library.NUMPY, Kind.CXX, GLOBAL, is_gone, mention, 5),
}


def drawn(library, kind, pattern, is_wanted, size):
    names = [name for name in index.names(library, kind) if re.fullmatch(pattern, name)]
    random.Random(SEED).shuffle(names)
    entries = (index.entry(library, kind, name) for name in names)
    wanted = (entry for entry in entries if entry and is_wanted(entry))
    return [next(wanted) for _ in range(size)]


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_is_fixed_or_reported(sample, tmp_path):
    library, kind, pattern, is_wanted, use, size = SAMPLES[sample]
    lines = {
        f"use_{number}.cu": use(entry)
        for number, entry in enumerate(drawn(library, kind, pattern, is_wanted, size))
    }
    write_files(tmp_path, {name: f"{HEADERS[library]}{line}\n" for name, line in lines.items()})

    result = migrate(tmp_path, ignore=["hazard"])

    assert result.errors == ()
    place = HEADERS[library].count("\n") + 1
    found = {
        Path(finding.path).name
        for finding in result.findings
        if finding.line == place
        and (finding.severity is Severity.BLOCKER or finding not in result.remaining)
    }
    assert [line for name, line in lines.items() if name not in found] == []
