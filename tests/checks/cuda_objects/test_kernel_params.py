import re
from pathlib import Path

import pytest

from migrator.program.cxx.clang.parsing import TranslationUnit
from migrator.program.cxx.clang.sizes import SizeQuery, layouts
from migrator.program.cxx.clang.worker import ClangFailure, ClangWorker
from tests.support import toolchain
from tests.support.migration import TORCH, migrated
from tests.support.reports import reported

BIG = "struct Big { char bytes[5000]; };\n"
TAKES_ANY = "template <class T> __global__ void k(T t) {}\n"


def sizes(folder, files):
    found = reported(folder, "kernel-params", files)
    return [re.search(r"take (.*) bytes", finding.message)[1] for finding in found]


@pytest.mark.parametrize(
    "source",
    [
        BIG + "__global__ void k(const Big* __restrict__ a, Big& b, Big c[2]) {}",
        BIG + "void host(Big big) {}\n__global__ void k(int n) {}",
        BIG + TAKES_ANY + "void f() { Big big[2]; k<<<1, 1>>>(big); }",
        BIG + TAKES_ANY + "void f() { struct Big { char c; } b; k<Big><<<1, 1>>>(b); }",
        BIG + "template <class Big> __global__ void k(Big b) {}\nvoid f() { k<<<1, 1>>>(1); }",
        "template <int N = 9000> struct A { char b[N]; };\n"
        "template <int N> __global__ void k(A<N> a) {}\nvoid f() { k<8><<<1, 1>>>({}); }",
    ],
    ids=["pointers", "host", "array-decays", "local-class", "shadowed", "small-instance"],
)
def test_small_parameters_are_not_reported(source, tmp_path):
    assert sizes(tmp_path, source) == []


@pytest.mark.parametrize(
    "definition",
    [
        "struct A { Mystery items[2000]; };",
        "typedef Mystery Item;\nstruct A { Item items[2000]; };",
        "using I = lib::Mystery;\ntemplate <class T> struct B { T t[2000]; };\nusing A = B<I>;",
        "struct A : Mystery { int items[2000]; };",
        "enum { FEW = MYSTERY };\nstruct A { int items[2000 - FEW]; };",
        "constexpr int FEW = mystery();\nstruct A { int items[2000 - FEW]; };",
        "struct A { std::string names[5000]; };",
        "struct alignas(MYSTERY) A { char items[5001]; };",
        "struct A { typedef Mystery Item; Item items[2000]; };",
        "enum Flag : Mystery { ON };\nstruct A { Flag items[2000]; };",
        "template <class T> struct B { T t; };\ntemplate <> struct B<int> : Mystery { int t; };\n"
        "struct A { B<int> items[2000]; };",
    ],
)
def test_an_unknown_type_has_no_size(definition, tmp_path):
    assert sizes(tmp_path, definition + "\n__global__ void k(A a) {}") == []


def test_an_unknown_parameter_makes_the_size_a_lower_bound(tmp_path):
    assert sizes(tmp_path, BIG + "__global__ void k(Big b, Mystery m) {}") == ["at least 5,000"]


def test_an_error_in_a_method_leaves_the_size_known(tmp_path):
    source = "typedef struct T { char b[5000]; int f() { lost(); } } A; __global__ void k(A a) {}"
    assert sizes(tmp_path, source) == ["5,000"]


def test_the_larger_limit_is_named(tmp_path):
    source = "struct A { int b[9000]; };\n__global__ void k(A a) {}"
    (finding,) = reported(tmp_path, "kernel-params", source)
    assert "no CUDA release allows" in finding.message


def test_a_dispatch_counts_with_its_widest_type(tmp_path):
    source = """
        template <typename T> struct Table { T values[600]; };
        template <typename T> __global__ void k(Table<T> table, T* out) {}
        void f(at::Tensor t) {
          AT_DISPATCH_FLOATING_TYPES(t.scalar_type(), "k", [&] {
            Table<scalar_t> table;
            k<<<1, 1, 0, at::cuda::getCurrentCUDAStream()>>>(table, t.data_ptr<scalar_t>());
          });
        }
    """
    assert sizes(tmp_path, source) == ["4,808"]


def test_a_launch_in_a_template_is_followed_to_its_caller(tmp_path):
    header = """
        namespace ops {
        template <int Depth> struct Lists { void* rows[Depth][200]; };
        template <class L, class... Rest> __global__ void k(L lists, Rest... rest) {}
        template <int Depth, class... Rest> void apply(Rest... rest) {
          Lists<Depth> lists;
          k<<<1, 1>>>(lists, rest...);
        }
        }
    """
    source = """#include "apply.cuh"
        void small() { ops::apply<2>(1.0f); }
        void large(double rate) { constexpr int depth = 1 + 2; ops::apply<depth>(1.0f, rate); }
    """
    (finding,) = reported(tmp_path, "kernel-params", {"a.cu": source, "apply.cuh": header})
    assert "take 4,816 bytes" in finding.message
    assert finding.path.endswith("apply.cuh")
    assert [note.line for note in finding.related] == [5, 4]


def test_a_libclang_failure_costs_one_file_and_is_reported(tmp_path, monkeypatch):
    run = ClangWorker.run

    def fail_on_one(worker, job, query):
        if "fatal" in query.source.texts[0]:
            raise ClangFailure("libclang crashed")
        return run(worker, job, query)

    monkeypatch.setattr(ClangWorker, "run", fail_on_one)
    files = {
        f"{name}.cu": f"{TORCH}{BIG}__global__ void {name}(Big b) {{}}"
        for name in ("fatal", "fine")
    }
    result = migrated(tmp_path, files, select=["kernel-params", "analysis-failed"]).result
    assert {(finding.rule, Path(finding.path).name) for finding in result.findings} == {
        ("analysis-failed", "fatal.cu"),
        ("kernel-params", "fine.cu"),
    }


KNOWN_TYPES = (
    *(f"{name}{n}" for name in ("char", "ushort", "int", "long", "float") for n in (1, 2, 3, 4)),
    *("uchar4", "short3", "uint2", "ulonglong2", "double2", "double3", "double4", "dim3"),
    *("half", "__half2", "__nv_bfloat16", "__nv_bfloat162", "at::Half", "c10::BFloat16"),
    *("c10::complex<float>", "c10::complex<double>", "at::PhiloxCudaState"),
    *("at::PackedTensorAccessor32<float, 3, at::RestrictPtrTraits>", "std::array<short, 7>"),
    *("at::PackedTensorAccessor64<at::Half, 1>", "std::pair<char, std::uint64_t>"),
    *("at::GenericPackedTensorAccessor<int, 4>", "at::cuda::detail::TensorInfo<float, int>"),
)
REAL_HEADERS = (
    *("array", "cuda_fp16.h", "cuda_bf16.h", "ATen/core/TensorAccessor.h", "c10/util/complex.h"),
    *("c10/util/BFloat16.h", "ATen/cuda/PhiloxCudaState.h", "ATen/cuda/detail/TensorInfo.cuh"),
)
# Too large only with their padding, so that the error comes from ptxas, which counts that.
TOO_LARGE = """
    template <int N> struct Lists { char tag; float4 rows[N]; at::Half scale; };
    template <class L, class... Rest> __global__ void generic(char c, L lists, Rest... rest) {}
    template <int N> void apply(double rate) { Lists<N> lists; generic<<<1, 1>>>(1, lists, rate); }
    void run() { apply<2045>(0.5); }
    struct Views { at::PackedTensorAccessor32<float, 3> views[1023]; };
    __global__ void plain(bool flag, Views views, const float* in, short3 v, char c, double d) {}
"""


@pytest.mark.build
def test_nvcc_agrees_with_the_sizes(tmp_path):
    toolchain.require_nvcc()
    known = layouts(SizeQuery(TranslationUnit(("",)), (), KNOWN_TYPES))
    assert set(known) == set(KNOWN_TYPES)
    lines = [f"#include <{header}>" for header in REAL_HEADERS]
    for name, (size, alignment) in known.items():
        lines.append(f"static_assert(sizeof({name}) == {size} && alignof({name}) == {alignment});")
    source = tmp_path / "sizes.cu"
    source.write_text("\n".join([*lines, TOO_LARGE]))
    errors = toolchain.compile_source(source).stderr

    required = re.findall(r"too much parameter space \((0x\w+) bytes", errors)
    ours = sizes(tmp_path / "extension", TOO_LARGE)
    assert len(ours) == 2
    assert sorted(ours) == sorted(f"{int(size, 16):,}" for size in required), errors
