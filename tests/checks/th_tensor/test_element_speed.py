"""Loops of `get` and `set` keep within twice TH's time, which docs/ffi.md records."""

import math

import pytest

from benchmarks.elements import LIMIT, SHAPES, legacy_source, measured
from tests.support import toolchain
from tests.support.migration import migrated

MILLISECONDS_OF_TH = [26.3, 18.6, 20.5, 21.8]


@pytest.mark.build
def test_loops_over_single_elements(tmp_path):
    toolchain.require_compiler()
    assert migrated(tmp_path, legacy_source()).blockers == []
    program = toolchain.build_program(tmp_path / "source.cpp", extra_flags=["-O2"])
    rows = zip(SHAPES, MILLISECONDS_OF_TH, measured(program), strict=True)
    for shape, before, (after, total) in rows:
        assert total == sum(k % 5 * 2 * (k % 7) for k in range(math.prod(shape)))
        assert after <= LIMIT * before, shape
