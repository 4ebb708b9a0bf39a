"""A copy of PyTorch, Boost or Eigen is known by what it holds, and is left out."""

from pathlib import Path

import pytest

from migrator import migrate
from migrator.program.discovery import discover
from tests.support.migration import write_files

OLD = "#include <THC/THC.h>\ninline void wait() { THCudaCheck(cudaDeviceSynchronize()); }\n"
THC = ("THCTensor.h", "THCStorage.h", "THCBlas.h", "THCGenerateAllTypes.h", "generic/THCTensor.h")
COPIES = {
    "libtorch": {"ATen/ATen.h": "#include <ATen/Context.h>\n"}
    | dict.fromkeys(["ATen/Context.h", "ATen/Dispatch.h", "c10/a.h", "THC/THC.h"], OLD),
    "THC": {"THC/THC.h": '#include "THCGeneral.h"\n#define THCudaCheck(x) x\n'}
    | {f"THC/{name}": OLD for name in THC},
    "Eigen": {"Eigen/Core": "#ifndef EIGEN_CORE_H\n", "Eigen/src/Core/Matrix.h": OLD},
    "Boost": {"boost/config.hpp": "#ifndef BOOST_CONFIG_HPP\n", "boost/config/user.hpp": OLD},
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_files(".", {".git/HEAD": ""})


@pytest.mark.parametrize("folder", [".", "any/name"])
@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
def test_a_copy_is_not_read_and_its_neighbours_are_ported(copy, folder):
    last = Path(folder, list(copy)[-1])
    write_files(folder, copy | {"own.h": OLD})
    write_files(".", {"a.cu": f'#include "{last}"\n' * ("THC" not in str(last)) + OLD})
    own = sorted(["a.cu", Path(folder, "own.h").as_posix()])
    assert set(discover([Path()]).files) == {Path(name).resolve() for name in own}
    for paths in (["."], [*own, last]):
        result = migrate(paths)
        assert [change.path for change in result.changes] == own
        assert all(b"C10_CUDA_CHECK" in change.after for change in result.changes)
        assert result.remaining == ()
    assert "part of a copy of" in result.left_alone[0].reason


@pytest.mark.parametrize(
    "name", ["THC/THCPatched.h", "ATen/ATen.h", "eigen/solve.cu", "boost/config.hpp", "torch/a.cu"]
)
def test_a_name_makes_no_copy(name):
    write_files(".", {name: OLD.replace("cudaDeviceSynchronize", "cudaThreadSynchronize")})
    [change] = migrate().changes
    assert b"C10_CUDA_CHECK(cudaDeviceSynchronize())" in change.after


def test_a_legacy_source_that_is_compiled_inside_a_copy_is_a_blocker():
    script = "from torch.utils.cpp_extension import load\nload('m', ['THC/THCMine.cu'])\n"
    write_files(".", COPIES["THC"] | {"THC/THCMine.cu": OLD, "jit.py": script})
    result = migrate()
    assert ([finding.path for finding in result.failing], result.changes) == (
        ["THC/THCMine.cu"],
        (),
    )
