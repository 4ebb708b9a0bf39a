"""The rules, held against what each release of PyTorch was recorded to compute."""

import json
import subprocess
from pathlib import Path

import pytest

from migrator import migrate
from scripts.behaviour.record import PRELUDE, main_function, probe
from tests.support import toolchain
from tests.support.migration import migrated

RECORDING = json.loads(Path(__file__).with_name("recorded_cxx.json").read_text())
RELEASES, RESULTS = RECORDING["releases"], RECORDING["results"]
NO_VALUE = ("raises", "does not compile")
OPTIONS = {"select": ["arithmetic", "byte-mask"]}
HEAD = """#include <torch/types.h>
at::Tensor made(std::vector<double> values);
at::Tensor hidden(at::Tensor tensor);
"""
NEVER_PROMISED = {
    # Which of several equal elements is found.
    "std::get<1>(u8.clamp_max(2).max(0))",
    "u8.clamp_max(2).argmax()",
    "u8.clamp_max(2).argmin()",
    # A lower bound above the upper one, and the shift of a negative number.
    "i64.clamp(0, -2)",
    "i64.__rshift__(1)",
}
IN_BOOL = {"mixed * 255", "mixed + 1", "(mixed * 3).sum()", "mixed * 1", ".eq(2)"}
"""1.2 alone did this arithmetic in bool, which nobody can have meant."""
SAME_IN_THE_END = {
    "torch::full({2}, 3) / 2",
    "torch::arange(3) / 2",
    "torch::arange(3) * 0.5",
    "(mixed * 3).sum()",
}
"""A step on the way changed."""


def result_in(release, expression):
    changes = RESULTS[expression]
    earlier = RELEASES[: RELEASES.index(release) + 1]
    return changes[next(r for r in reversed(earlier) if r in changes)]


def agree(old, new):
    """A comparison's zeros and ones may be bool now."""
    return new in (old, old.replace("uint8", "bool"))


def source():
    return HEAD + "".join(probe(f"p{n}", expression) for n, expression in enumerate(RESULTS))


def expressions_of(findings, text):
    first_line = text[: text.index(" p0(")].count("\n") + 1
    return {list(RESULTS)[finding.line - first_line] for finding in findings}


@pytest.mark.parametrize("release", RELEASES[:-1])
def test_what_changed_since_a_release_is_found_and_little_else(release, tmp_path):
    (tmp_path / "source.cpp").write_text(source())
    findings = migrate(tmp_path, from_torch=release, **OPTIONS).findings
    worked = {e for e in RESULTS if result_in(release, e) not in NO_VALUE} - NEVER_PROMISED
    changed = {e for e in worked if not agree(result_in(release, e), result_in(RELEASES[-1], e))}
    found = expressions_of(findings, source()) & worked

    excused = IN_BOOL if release == "1.2" else ()
    assert {e for e in changed - found if not any(part in e for part in excused)} == set()
    assert {e for e in found - changed if "hidden" not in e} <= SAME_IN_THE_END


@pytest.mark.build
def test_the_port_computes_what_its_release_did(tmp_path):
    toolchain.require_compiler()
    expected, includes = {}, ""
    for release in ("1.1", "1.4", "1.7"):
        outcome = migrated(tmp_path / release, source(), from_torch=release, **OPTIONS)
        left = expressions_of(outcome.result.remaining, outcome.text) | NEVER_PROMISED
        bodies = [line for line in outcome.text.splitlines() if line.startswith("at::Tensor p")]
        for expression, line in zip(RESULTS, bodies, strict=True):
            if expression not in left and (old := result_in(release, expression)) not in NO_VALUE:
                expected.setdefault(line[line.index("{") :], []).append((release, expression, old))
        includes = includes or f'#include "{release}/migrate_thc_helpers.h"\n'
    names = [f"p{number}" for number in range(len(expected))]
    probes = (f"at::Tensor {name}() {body}\n" for name, body in zip(names, expected, strict=True))
    (tmp_path / "all.cpp").write_text(includes + PRELUDE + "".join(probes) + main_function(names))

    program = toolchain.build_program(tmp_path / "all.cpp")
    lines = subprocess.run([program], capture_output=True, text=True, check=True).stdout

    results = zip(expected.values(), lines.splitlines(), strict=True)
    assert [
        (*case, new) for cases, new in results for case in cases if not agree(case[2], new)
    ] == []
