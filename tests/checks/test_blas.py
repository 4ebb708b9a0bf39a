from pathlib import Path

import pytest

from tests.support import toolchain
from tests.support.migration import TORCH, migrated

HERE = Path(__file__).parent
HEADER = "migrate_thc_helpers.h"
DOT = "float f(float* x) { return THFloatBlas_dot(2, x, 1, x, 1); }\n"


def test_the_projects_own_wrapper_stays(tmp_path):
    source = TORCH + "float THFloatBlas_dot(long, float*, long, float*, long) { return 0; }\n" + DOT
    assert migrated(tmp_path, source).text == source
    assert not (tmp_path / HEADER).exists()


def test_a_wrapper_that_is_not_called_cannot_lose_its_state(tmp_path):
    outcome = migrated(tmp_path, TORCH + "#define GEMM THCudaBlas_Sgemm\n")
    assert [finding.rule for finding in outcome.blockers] == ["th-blas"]


def test_the_header_holds_what_is_used_and_grows_later(tmp_path):
    migrated(tmp_path, {"a.cpp": TORCH + DOT})
    first = (tmp_path / HEADER).read_text()
    assert "cpu_dot" in first and "gemm" not in first and "cuda" not in first

    call = "void g(float* x) { THFloatBlas_ger(1, 1, 1, x, 1, x, 1, x, 1); }\n"
    outcome = migrated(tmp_path, {"setup.py": "", "sub/b.cpp": TORCH + call})
    assert f'#include "../{HEADER}"' in outcome.files["sub/b.cpp"]
    second = (tmp_path / HEADER).read_text()
    assert second.startswith(first) and second.count("at::Tensor cpu_matrix(") == 1
    assert "cpu_ger" in second


@pytest.mark.parametrize(("other", "folder"), [("src/ops.h", "src"), ("src/b/ops.h", "src/a")])
def test_the_header_goes_in_the_common_folder_if_that_holds_sources(tmp_path, other, folder):
    files = {"setup.py": "", other: "", "src/a/a.cpp": TORCH + DOT, "src/b/b.cpp": TORCH + DOT}
    migrated(tmp_path, files)
    assert list(tmp_path.rglob(HEADER)) == [tmp_path / folder / HEADER]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    toolchain.require_nvcc()
    folder = tmp_path_factory.mktemp("blas")
    outcome = migrated(folder, (HERE.parent / "fixtures/blas_calls.cpp").read_text())
    assert outcome.blockers == []
    return toolchain.build_library(folder / "source.cpp")


@pytest.mark.build
@pytest.mark.xdist_group("blas")
@pytest.mark.parametrize(("device", "checks"), [("cpu", 204), ("cuda", 566)])
def test_numbers(library, device, checks):
    if device == "cuda":
        toolchain.require_gpu()
    script = f"""
        import runpy, sys
        sys.argv[1:] = {str(library)!r}, {device!r}
        runpy.run_path({str(HERE / "blas_numbers.py")!r})
    """
    assert int(toolchain.run_python(library.parent, script)) == checks
