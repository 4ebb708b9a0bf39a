"""The shipped index, against what each library's release notes say."""

import subprocess
import sys

import pytest

from migrator.catalogue.index import Kind, Library, changed_words, entry, names, releases
from migrator.catalogue.index.stored import FOLDER, line_of

TORCH, CUDA, NUMPY = Library.TORCH, Library.CUDA, Library.NUMPY
WENT = [
    (TORCH, Kind.HEADER, "THC/THC.h", (1, 11)),
    (TORCH, Kind.MACRO, "AT_CHECK", (1, 5)),
    (TORCH, Kind.MACRO, "THCudaCheck", (1, 11)),
    (TORCH, Kind.CXX, "THCudaMalloc", (1, 11)),
    (TORCH, Kind.CXX, "at::gesv", (1, 1)),
    (TORCH, Kind.CXX, "torch::symeig", (2, 0)),
    (TORCH, Kind.CXX, "at::Tensor::rfft", (1, 8)),
    (TORCH, Kind.CXX, "torch::autograd::Variable::rfft", (1, 8)),
    (TORCH, Kind.OPERATOR, "aten::symeig", (2, 0)),
    (CUDA, Kind.CXX, "cudaBindTexture", (12, 0)),
    (CUDA, Kind.CXX, "cudaDeviceProp::clockRate", (13, 0)),
    (CUDA, Kind.CXX, "cub::Max", (13, 0)),
    (NUMPY, Kind.MACRO, "NPY_IN_ARRAY", (2, 3)),
]
ALWAYS = [
    (TORCH, Kind.HEADER, "torch/torch.h"),
    (TORCH, Kind.OPERATOR, "aten::conv2d"),
    (TORCH, Kind.CXX, "torch::kFloat"),
    (TORCH, Kind.CXX, "at::ScalarType::Half"),
    (TORCH, Kind.CXX, "torch::Tensor::sizes"),
    (TORCH, Kind.CXX, "at::Scalar::toFloat"),
    (TORCH, Kind.CXX, "at::cuda::getCurrentCUDAStream"),
    (TORCH, Kind.CXX, "at::cuda::getCurrentCUDABlasHandle"),
    (CUDA, Kind.HEADER, "thrust/sort.h"),
    (CUDA, Kind.CXX, "thrust::sort"),
    # CUDA 12 has it only as a macro.
    (CUDA, Kind.CXX, "cudaGetDeviceProperties"),
]


@pytest.mark.parametrize(("library", "kind", "name", "release"), WENT)
def test_it_says_when_a_name_went(library, kind, name, release):
    found, known = entry(library, kind, name), releases(library)
    assert found.went_in(known[-1]) == found.went_in(release) == release
    assert found.went_in(known[known.index(release) - 1]) is None
    word = name.removesuffix(".h").replace("/", "::").rpartition("::")[2]
    assert word in changed_words(library, [kind])


@pytest.mark.parametrize(("library", "kind", "name"), ALWAYS)
def test_a_name_that_only_moved_is_in_every_release(library, kind, name):
    assert entry(library, kind, name).releases == releases(library)


def test_a_name_that_came_later_did_not_go():
    found = entry(TORCH, Kind.CXX, "at::linalg_solve")
    assert not found.exists_in((1, 4))
    assert found.went_in((1, 4)) is None
    assert found.exists_in((99, 0))


def test_a_name_that_no_release_had_has_no_entry():
    assert entry(TORCH, Kind.CXX, "at::no_such_function") is None
    assert entry(TORCH, Kind.CXX, "c10::conv2d") is None
    assert "torch::conv2d" not in names(TORCH, Kind.CXX)


def test_argument_counts_allow_for_defaults():
    linspace = entry(TORCH, Kind.CXX, "torch::linspace")
    assert 2 in linspace.counts((1, 10))
    assert linspace.counts((2, 14)) == {3, 4}
    assert "linspace" in changed_words(TORCH, [Kind.CXX])
    prefetch = entry(CUDA, Kind.CXX, "cudaMemPrefetchAsync")
    assert prefetch.counts((11, 8)) == {3, 4}
    assert prefetch.counts((13, 0)) == {4, 5}
    assert 20 in entry(TORCH, Kind.CXX, "c10::str").counts((2, 14))


def test_an_operator_has_each_overload_of_its_release():
    signatures = entry(TORCH, Kind.OPERATOR, "aten::div").signatures
    assert ".Tensor(Tensor self, Tensor other) -> Tensor" in signatures((1, 6))
    assert not any("rounding_mode" in each for each in signatures((1, 6)))
    assert any("rounding_mode" in each for each in signatures((2, 14)))


def test_the_changed_words_load_no_section():
    script = (
        "from migrator.catalogue.index import *; from migrator.catalogue.index import stored\n"
        "assert 'gesv' in changed_words(Library.TORCH, Kind)\n"
        "assert stored._block.cache_info().currsize == 0"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_present_name_unpacks_little_of_its_section():
    script = (
        "from migrator.catalogue.index import *; from migrator.catalogue.index import stored\n"
        "assert counts_in(Library.TORCH, 'torch::relu', (2, 14)) == {1}\n"
        "assert stored._block.cache_info().currsize < 8 < len(stored._table(Library.TORCH, 'cxx'))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("library", "kind"), [(TORCH, Kind.CXX), (Library.CUDA, Kind.CXX), (TORCH, Kind.PYTHON)]
)
def test_each_name_is_found_in_its_block(library, kind):
    assert all(line_of(library, kind, name) for name in names(library, kind))


@pytest.mark.parametrize("prefix", ["a", "torch.Tensor.", "torch.nn.modules.", "torch.zeros", "z"])
def test_a_prefix_finds_its_names_across_blocks(prefix):
    expected = tuple(name for name in names(TORCH, Kind.PYTHON) if name.startswith(prefix))
    assert names(TORCH, Kind.PYTHON, prefix) == expected


def test_a_name_that_left_its_namespace_is_gone_once_its_header_is_read():
    assert entry(TORCH, Kind.CXX, "torch::jit::script::ErrorReport").went_in((2, 14))
    assert entry(TORCH, Kind.CXX, "torch::jit::ErrorReport").exists_in((2, 14))


def test_it_stays_small():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 2 * 2**20
