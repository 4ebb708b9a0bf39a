import pytest

from migrator import migrate
from tests.support.launches import KERNEL, SETUP, fixed, split_extension, withheld
from tests.support.migration import CUDA, migrated, write_files

RULE = "default-stream"
NOW = "at::cuda::getCurrentCUDAStream()"
WAIT = f"cudaStreamSynchronize({NOW})"
POLICY = f"thrust::cuda::par.on({NOW})"
GUARD = "const migrate_thc::DefaultStreamGuard stream_guard;"
GO = "k<<<1, 1>>>(p);"
MOVED = f"k<<<1, 1, 0, {NOW}>>>(p);"
CALL = "launch(x.data_ptr<float>())"
MAKEFILE = {"Makefile": "raw.o: raw.cu\n\tnvcc -c raw.cu\n"}


def fenced(call):
    return f"migrate_thc::on_default_stream([&] {{ return {call}; }})"


@pytest.mark.parametrize(
    "code",
    [
        "void f() { cudaStream_t s = 0; cudaStreamCreate(&s); k<<<1, 1, 0, s>>>(0); }",
        f"void f() {{ cudaStream_t s = 0; s = {NOW}; k<<<1, 1, 0, s>>>(0); }}",
        "#define SHAPE 1, 1, 0\nvoid f(cudaStream_t s) { k<<<SHAPE, s>>>(0); }",
        "#define GO k<<<1, 1>>>(0)\n__device__ void f() { GO; }",
        "void f() {\n#if 0\nk<<<1, 1>>>(0);\n#endif\n}",
        'void unused() { k<<<1, 1>>>(0); }\nvoid g() {}\nPYBIND11_MODULE(a, m) { m.def("g", g); }',
        "cudaStream_t s;\nvoid use(cudaStream_t t) { s = t; }\nvoid f() { k<<<1, 1, 0, s>>>(0); }",
        "struct A { cudaStream_t s; };\nvoid f(A a) { k<<<1, 1, 0, a.s>>>(0); }",
        "void f() { thrust::host_vector<int> v(3); thrust::sort(v.begin(), v.end()); }",
        "void f(float* p) { cub::DeviceScan::InclusiveSum(nullptr, size, p, p, 1); }",
        "void f(int* p) { cudaStreamSynchronize(s); int n = *thrust::device_pointer_cast(p); }",
        "void f(float* p) { thrust::sort(thrust::host, p, p + 1); }",
        "void f(float* p) { cublasSscal(at::cuda::getCurrentCUDABlasHandle(), 1, p, p, 1); }",
    ],
)
def test_quiet(tmp_path, code):
    assert fixed(tmp_path, RULE, code).rules == set()


def test_quiet_without_pytorch(tmp_path):
    assert fixed(tmp_path, RULE, {"a.cu": KERNEL + "void f() { k<<<1, 1>>>(0); }"}).rules == set()


def test_ignoring_hazards_leaves_the_launch(tmp_path):
    write_files(tmp_path, split_extension(GO, f"{CALL};"))
    assert migrate(tmp_path, ignore=["hazard"]).changes == ()


def test_the_three_fixes_go_together(tmp_path):
    outcome = migrated(tmp_path, split_extension("k<<<1, *p>>>(p);", f"{CALL};"))
    assert f"k<<<1, migrate_thc::CheckedDim(*p), 0, {NOW}>>>(p);" in outcome.text
    assert "OptionalDeviceGuard" in outcome.files["bind.cpp"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("k << <f<1, 2>(), 1, 8 >> >(p);", f"k << <f<1, 2>(), 1, 8, {NOW} >> >(p);"),
        ("k<<<1, 1, 0, NULL>>>(p);", MOVED),
        ("k<<<1, 1, 0, at::cuda::getDefaultCUDAStream()>>>(p);", MOVED),
        ("cudaStream_t s = 0; k<<<1, 1, 0, s>>>(p);", f"cudaStream_t s = {NOW}; k<<<1, 1, 0, s>>>"),
        ("cudaStream_t s{}; k<<<1, 1, 0, s>>>(p);", MOVED),
        (
            "auto s = at::cuda::getDefaultCUDAStream(); k<<<1, 1, 0, s.stream()>>>(p);",
            f"s = {NOW};",
        ),
        ("static cudaStream_t s = 0; k<<<1, 1, 0, s>>>(p);", f"s = 0; {MOVED}"),
        ("\n#define S 0\nk<<<1, 1, 0, S>>>(p);", MOVED),
        ("\n#define SHAPE 1, 1\nk<<<SHAPE>>>(p);", f"k<<<SHAPE, 0, {NOW}>>>(p);"),
        ("struct { cudaStream_t s; } o; o.s = 0; k<<<1, 1, 0, o.s>>>(p);", MOVED),
        ("cudaMemset(p, 0, 4);", f"cudaMemsetAsync(p, 0, 4, {NOW});"),
        ("cudaStreamSynchronize(0);", f"{WAIT};"),
        ("cudaEventRecord(e);", f"cudaEventRecord(e, {NOW});"),
        ("cudaLaunchKernel(k, 1, 1, a);", f"cudaLaunchKernel(k, 1, 1, a, 0, {NOW});"),
        ("thrust::sort(thrust::device, p, p);", f"thrust::sort({POLICY}, p, p);"),
        ("thrust::sort(thrust::cuda::par.on(0), p, p);", f"thrust::sort({POLICY}, p, p);"),
        ("cudaStream_t s = 0; thrust::sort(thrust::cuda::par.on(s), p, p);", f"s = {NOW};"),
        ("cudaStream_t stream = 0; cub::DeviceScan::Sum(p, n, stream);", f"stream = {NOW};"),
        (f"cudaStream_t stream = 0; {GO} other_library(p, stream);", f"stream = {NOW};"),
        ("ncclAllReduce(p, p, 1, type, sum, comm, 0);", f"sum, comm, {NOW});"),
        ("thrust::sort(thrust::cuda::par(pool), p, p);", f"par(pool).on({NOW}), p, p);"),
        ("thrust::device_ptr<float> d(p); thrust::sort(d, d + 1);", f"sort({POLICY}, d, d + 1);"),
        ("auto d = thrust::device_pointer_cast(p); thrust::fill(d, d, 0);", f"fill({POLICY}, d,"),
        ("cudaMemcpy(p, p, 4, cudaMemcpyDeviceToDevice); g();", f"ToDevice, {NOW}); g();"),
        (
            "if (p) OK(cudaMemcpy(p, p, 4, kind)); else g();",
            f"if (p) {{ OK(cudaMemcpyAsync(p, p, 4, kind, {NOW})); OK({WAIT}); }} else g();",
        ),
        (
            "cudaMemcpyToSymbol(s, p, 4);",
            f"cudaMemcpyToSymbolAsync(s, p, 4, 0, cudaMemcpyHostToDevice, {NOW}); {WAIT};",
        ),
    ],
)
def test_moved(tmp_path, before, after):
    assert after in fixed(tmp_path, RULE, f"void f(float* p) {{ {before} }}").text


@pytest.mark.parametrize(
    ("around", "call"),
    [
        ("{};", "thrust::sort(p, p + 1)"),
        ("thrust::device_ptr<float> d(p); {};", "thrust::copy(d, d + 1, p)"),
        ("{};", "cub::DeviceScan::InclusiveSum(p, n, p, p, 1)"),
        ("cublasHandle_t h; cublasCreate(&h); OK({});", "cublasSscal(h, 1, p, p, 1)"),
        ("cufftHandle h; cufftPlan1d(&h, 8, t, 1); {};", "cufftExecR2C(h, p, q)"),
        ("if ({}) return;", "cudaMemcpy(p, p, 1, cudaMemcpyDeviceToHost)"),
        ("const auto e = {};", "cudaMemcpyFromSymbol(p, s, 4)"),
        ("{};", "cuMemcpyDtoH(p, q, 4)"),
        ("{};", "vendor::run_filter(p, 4)"),
        ("all.push_back({});", "cudaMemcpy(p, q, 4, kind)"),
        ("return({});", "cudaMemcpy(p, q, 4, kind)"),
        ("\n#define OK(c) cudaError_t e = c; if (e) stop()\nOK({});", "cudaMemcpy(p, q, 4, kind)"),
        ("\n#include <cublas.h>\n{};", "cublasSscal(1, 2.f, p, 1)"),
        ("cudaLaunchConfig_t config{{}}; {};", "cudaLaunchKernelEx(&config, k, p)"),
        ("auto status = {};", "nppsMulC_32f_I(2.f, p, 1)"),
        ("cusolverSpHandle_t h; cusolverSpCreate(&h); {};", "cusolverSpScsrlsvqr(h, p)"),
    ],
)
def test_a_call_that_cannot_move_is_fenced(tmp_path, around, call):
    code = f"void f(float* p) {{ {GO} {around.format(call)} }}"
    assert f"{MOVED} {around.format(fenced(call))}" in fixed(tmp_path, RULE, code).text


def test_a_copy_in_a_destructor_is_fenced_since_that_cannot_throw(tmp_path):
    copy = "cudaMemcpy(p, q, 4, kind)"
    assert fenced(copy) in fixed(tmp_path, RULE, f"struct A {{ ~A() {{ {copy}; }} }};").text


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("", f"thrust::device_vector<int> v(3); {GO}"),
        ("", "cudaMemcpy(p, q, 4,\n#ifdef A\nfirst\n#else\nsecond\n#endif\n);"),
        ("", "float first = *thrust::device_pointer_cast(p);"),
        ("thrust::device_ptr<float> d(p); ", "float first = d[0];"),
        ("thrust::device_ptr<float> d(p); ", "float last = *(d + 3);"),
        ("auto d = thrust::device_pointer_cast(p); ", "float first = d[0];"),
        ("typedef thrust::device_ptr<float> Pointer; ", "Pointer d(p); float first = d[0];"),
        ("", f"cudaStream_t s = {NOW}; thrust::device_vector<int> v(3); k<<<1, 1, 0, s>>>(p);"),
        ("", "cudaStream_t s; cudaStreamCreate(&s); k<<<1, 1, 0, s>>>(p);"),
    ],
)
def test_work_that_is_no_single_call_is_fenced_to_the_end_of_its_block(tmp_path, first, rest):
    text = fixed(tmp_path, RULE, f"void f(float* p) {{ {GO} {first}{rest} }}").text
    assert f"{MOVED} {first}{GUARD} {rest}" in text


@pytest.mark.parametrize(
    ("above", "rest"),
    [
        ("", "each([=] __device__ (int) { gpuAtomicAdd(p, 1); });"),
        ("", "each([=] GPU_LAMBDA (int) { *p = thrust::reduce(thrust::device, p, p + 2); });"),
        ("#define ADD(p) atomicAdd(p, 1);", "each([=] __device__ (int) { ADD(p); });"),
        (
            "#define BOTH __host__ __device__\n"
            "struct F { BOTH void operator()(float* p) { gpuAtomicAdd(p, 1); } };",
            "each(F());",
        ),
    ],
)
def test_device_code_inside_host_code_is_left_alone(tmp_path, above, rest):
    text = fixed(tmp_path, RULE, f"{above}\nvoid f(float* p) {{ {GO} {rest} }}").text
    assert text.endswith(f"{above}\nvoid f(float* p) {{ {MOVED} {rest} }}")


@pytest.mark.parametrize(
    ("above", "rest"),
    [
        ("#define SHAPE(grid, block) <<<grid, block>>>", "k SHAPE(1, 1)(p);"),
        ("#define ONCE(kernel) kernel<<<1, 1>>>", "ONCE(k)(p);"),
        ("__host__ __device__ void zero(float* p) { cudaMemset(p, 0, 4); }", "zero(p);"),
        ("#define gpuMemcpy cudaMemcpy", "gpuMemcpy(p, q, 4, kind);"),
        (f"auto go = [](float* p) {{ {GO} }};", "go(p);"),
        ("struct A { int e; A(float* p) : e(cudaMemset(p, 0, 4)) {} };", "A a(p);"),
    ],
)
def test_nothing_moves_if_other_work_would_stay_behind(tmp_path, above, rest):
    outcome = fixed(tmp_path, RULE, f"{above}\nvoid f(float* p) {{ {GO} {rest} }}")
    assert "not followed" in withheld(outcome)


@pytest.mark.parametrize(
    "other",
    [
        f"void go_one(float* p) {{ {GO} }}\n#define GO(n) go_##n(0)\nvoid g() {{ GO(one); }}",
        f"void one_go(float* p) {{ {GO} }}\n#define GO(n) n ## _go(0)\nvoid g() {{ GO(one); }}",
        f"#define DEFINE(name) void name(float* p) {{ {GO} }}\nDEFINE(g)",
    ],
)
def test_a_launcher_that_a_macro_names_or_defines_moves_too(tmp_path, other):
    bindings = 'PYBIND11_MODULE(a, m) { m.def("f", f); m.def("g", g); }'
    text = fixed(tmp_path, RULE, f"{other}\nvoid f(float* p) {{ {GO} }}\n{bindings}").text
    assert text.count(MOVED) == 2


def test_a_member_that_is_a_device_vector(tmp_path):
    code = f"struct A {{ thrust::device_vector<int> v; void f(float* p) {{ {GO} v[0] = 1; }} }};"
    assert f"{MOVED} {GUARD} v[0] = 1;" in fixed(tmp_path, RULE, code).text


@pytest.mark.parametrize(
    ("other", "reason"),
    [
        (
            "at::Tensor g(at::Tensor x) { thrust::device_vector<int> v(3); return x.clone(); }",
            "make a tensor",
        ),
        ("void g(float* p) { std::thread t([&] { cudaMemset(p, 0, 4); }); }", "another thread"),
        ("void g(float* p) { c10::cuda::CUDAStreamGuard on(s); f(p); }", "another stream current"),
        (
            "void g(cudaStream_t s) { thrust::device_vector<int> v(3); k<<<1, 1, 0, s>>>(0); }",
            "a stream that it is given",
        ),
    ],
)
def test_nothing_moves_if_another_entry_point_cannot_follow(tmp_path, other, reason):
    code = f"""void f(float* p) {{ {GO} }}
               {other}
               PYBIND11_MODULE(a, m) {{ m.def("f", &f); m.def("g", &g); }}"""
    assert reason in withheld(fixed(tmp_path, RULE, code))


def test_another_binary_does_not_hold_this_one_back(tmp_path):
    threaded = "void g(float* p) { std::thread t([&] { k<<<1, 1>>>(p); }); }"
    files = split_extension(GO, f"{CALL};") | {
        "other.cu": CUDA + KERNEL + threaded,
        "setup.py": SETUP + 'CUDAExtension("other", ["other.cu"])',
    }
    outcome = fixed(tmp_path, RULE, files)
    assert MOVED in outcome.text
    assert outcome.files["other.cu"].endswith(threaded)


@pytest.mark.parametrize(
    ("above", "extra"),
    [
        ("", MAKEFILE),
        ("", {"CMakeLists.txt": "file(GLOB KERNELS *.cu)\n"}),
        ("", {"tf/build.sh": "nvcc -c ../raw.cu\n"}),
        ("", {"demo.cpp": "void launch(float*);\nint main() { launch(0); }"}),
        ("", {"setup.py": SETUP + 'FLAGS = ["-std=c++11"]'}),
        ("using namespace std;\n__global__ void count(int* n) {}\n", {}),
        ("__constant__ int time[4];\n", {}),
        ("#define at(i) p[i]\n", {}),
    ],
)
def test_a_file_that_cannot_take_pytorchs_header_is_fenced_by_its_caller(tmp_path, above, extra):
    files = split_extension(GO, f"{CALL};") | extra
    files["raw.cu"] = above + files["raw.cu"]
    outcome = fixed(tmp_path, RULE, files)
    assert outcome.text == files["raw.cu"]
    assert f"{fenced(CALL)};" in outcome.files["bind.cpp"]


def test_kernels_that_are_linked_from_elsewhere_are_moved(tmp_path):
    files = split_extension(GO, f"{CALL};")
    files = {
        "torch/bind.cpp": files["bind.cpp"],
        "torch/setup.py": SETUP.replace("raw.cu", "../common/raw.cu"),
        "common/raw.cu": files["raw.cu"],
    }
    assert MOVED in fixed(tmp_path, RULE, files).files["common/raw.cu"]


def test_a_member_is_the_default_stream_if_no_other_is_ever_asked_for(tmp_path):
    code = """struct A {
                cudaStream_t s;
                A(cudaStream_t given = 0) : s(given) {}
                void run(float* p) { k<<<1, 1, 0, s>>>(p); }
              };
              PYBIND11_MODULE(a, m) { py::class_<A>(m, "A").def("run", &A::run); }"""
    files = {"a.cu": "#include <torch/extension.h>\n" + KERNEL + code}
    assert MOVED in fixed(tmp_path, RULE, files).text


def test_a_stream_is_not_kept_from_before_the_fence(tmp_path):
    entry = f"auto s = {NOW}; {CALL};"
    outcome = fixed(tmp_path, RULE, split_extension(GO, entry) | MAKEFILE)
    assert f"{GUARD} {entry}" in outcome.files["bind.cpp"]


def test_the_header_goes_above_the_files_own_macros_and_linkage(tmp_path):
    files = split_extension(GO, f"{CALL};")
    files["raw.cu"] = f'#include "real.h"\nextern "C" {{\n{files["raw.cu"]}}}\n'
    files["real.h"] = "#define T float\n"
    text = fixed(tmp_path, RULE, files).text
    assert text == "#include <c10/cuda/CUDAStream.h>\n" + files["raw.cu"].replace(GO, MOVED)


def test_a_macro_that_device_code_shares_is_fenced_where_the_host_uses_it(tmp_path):
    code = "#define GO k<<<1, 1>>>(0)\n__global__ void d() { GO; }\nvoid f() { GO; }"
    assert fixed(tmp_path, RULE, code).text.endswith(code.replace("f() {", f"f() {{ {GUARD}"))


@pytest.mark.parametrize(("default", "given"), [("", ", 0"), (" = 0", "")])
def test_a_null_stream_is_replaced_where_it_is_passed(tmp_path, default, given):
    code = f"""void launch(int n, cudaStream_t s{default}) {{ k<<<n, 1, 0, s>>>(0); }}
               void f() {{ launch(1{given}); }}"""
    outcome = fixed(tmp_path, RULE, code)
    assert f"launch(1, {NOW});" in outcome.text
    assert [related.line for related in outcome.result.findings[0].related] == [5]


def test_a_copy_in_another_file_moves_with_the_launch(tmp_path):
    outcome = fixed(tmp_path, RULE, split_extension(GO, f"cudaMemset(x.data_ptr(), 0, 4); {CALL};"))
    assert MOVED in outcome.text
    assert f"cudaMemsetAsync(x.data_ptr(), 0, 4, {NOW});" in outcome.files["bind.cpp"]


def test_nothing_moves_if_a_file_with_a_copy_is_not_named(tmp_path):
    write_files(tmp_path, split_extension(GO, f"cudaMemset(x.data_ptr(), 0, 4); {CALL};"))
    result = migrate(tmp_path / "raw.cu", select=[RULE], apply=True)
    assert result.changes == ()
    assert ["bind.cpp" in finding.help for finding in result.findings] == [True]


def test_a_launcher_that_is_called_through_a_pointer_moves_too(tmp_path):
    files = split_extension(GO, "auto* run = &launch; run(x.data_ptr<float>());")
    assert MOVED in fixed(tmp_path, RULE, files).text
