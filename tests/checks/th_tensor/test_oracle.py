"""The ported calls compute what the real TH did. oracle.py says how that was recorded."""

import json

import pytest

from tests.checks.th_tensor import oracle
from tests.support import toolchain
from tests.support.migration import migrated

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("th-tensor")]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    toolchain.require_nvcc()
    folder = tmp_path_factory.mktemp("th_tensor")
    others = (oracle.HERE.parents[1] / "fixtures/th_tensor_calls.cpp").read_text()
    # So that the calls of test_on_gpu.py are compiled where there is no GPU too.
    others += oracle.typed_source("Float", "cuda")
    outcome = migrated(folder, oracle.legacy_source() + others, ignore=["hazard"])
    assert outcome.blockers == []
    return toolchain.build_library(folder / "source.cpp")


def test_results_equal_the_recorded_ones(library):
    script = f"""
        import json, runpy, torch
        print(json.dumps(runpy.run_path({oracle.__file__!r})["digests"]({str(library)!r})))
    """
    found = json.loads(toolchain.run_python(library.parent, script))
    recorded = oracle.recorded()
    assert found.keys() == recorded.keys()
    differing = {
        (key, seed)
        for key, digests in recorded.items()
        for seed, digest in enumerate(digests)
        if not found[key].startswith(digest, seed * oracle.DIGEST)
    }
    assert differing == oracle.FAULTS_OF_TH


@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_calls_without_a_record(library, device):
    if device == "cuda":
        toolchain.require_gpu()
    script = f"""
        import ctypes, torch
        print(ctypes.CDLL({str(library)!r}).check_{device}())
    """
    failed_line = int(toolchain.run_python(library.parent, script))
    assert failed_line == 0
