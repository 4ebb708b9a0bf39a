"""A ported loop shows its body what the real TH did. oracle.py says how that was recorded."""

import json

import pytest

from tests.checks.th_loops import oracle
from tests.support import toolchain
from tests.support.migration import migrated

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("th-loops")]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    toolchain.require_nvcc()
    folder = tmp_path_factory.mktemp("th_loops")
    assert migrated(folder, oracle.SOURCE, ignore=["hazard"]).blockers == []
    library = toolchain.build_library(folder / "source.cpp", extra_flags=["-fopenmp"])
    script = f"""
        import json, runpy, torch
        torch.set_num_threads(3)
        print(json.dumps(runpy.run_path({oracle.__file__!r})["digests"]({str(library)!r})))
    """
    return json.loads(toolchain.run_python(folder, script))


@pytest.mark.parametrize("loop", oracle.LOOPS)
def test_loop_equals_the_recorded_one(found, loop):
    assert found[loop].split() == json.loads(oracle.RECORDED.read_text())[loop].split()
