"""The ported fixture against plain PyTorch, over random shapes and strides."""

import functools
import json
from pathlib import Path

import pytest

from tests.support import toolchain
from tests.support.migration import migrated

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("device-tensors")]

HERE = Path(__file__).parent
OPERATORS = (
    "five_times transposed outer_added inner_added outer_merged inner_merged as_matrix "
    "from_pointer layout gathered first_slice overlaps raised tripled swapped product"
)
BINDINGS = """
#include <torch/library.h>

template <typename... Tensors>
auto widened(int (*function)(Tensors...)) {
  return [function](Tensors... tensors) -> int64_t { return function(tensors...); };
}
TORCH_LIBRARY(ported, m) {
  m.def("use_gpu", [](bool wanted) { on_gpu = wanted; });
"""
ACCESSORS = ("indexing", "reshaping", "merging", "casting", "layouts", "wrong_tensors")
OFFSETS = ("offsets", "reduced_offsets")
APPLY = (
    *("apply_one", "apply_two", "apply_three", "apply_writes_both", "apply_counts"),
    *("apply_once_to_each_address", "apply_on_a_side_stream", "apply_beyond_32_bits"),
)
# One process for each, since a fault on the GPU ends all that follows it.
GROUPS = {"cpu": [ACCESSORS + OFFSETS], "cuda": [ACCESSORS, OFFSETS, APPLY]}
CASES = [(device, case) for device, groups in GROUPS.items() for g in groups for case in g]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    toolchain.require_nvcc()
    folder = tmp_path_factory.mktemp("device_tensors")
    old = (HERE.parents[1] / "fixtures/device_tensors.cu").read_text()
    outcome = migrated(folder, {"source.cu": old})
    assert outcome.blockers == []
    bound = "".join(f'  m.def("{name}", widened({name}));\n' for name in OPERATORS.split())
    (folder / "bound.cu").write_text(f"{outcome.text}{BINDINGS}{bound}}}\n")
    return toolchain.build_cuda_library(folder / "bound.cu")


@functools.cache
def failures(library, device, cases):
    script = f"""
        import runpy, sys
        sys.argv[1:] = {str(library)!r}, {device!r}, *{cases!r}
        runpy.run_path({str(HERE / "strided_cases.py")!r})
    """
    return json.loads(toolchain.run_python(library.parent, script))


@pytest.mark.parametrize(("device", "case"), CASES)
def test_against_plain_pytorch(library, device, case):
    if device == "cuda":
        toolchain.require_gpu()
    group = next(group for group in GROUPS[device] if case in group)
    assert failures(library, device, group)[case] == ""
