import pytest

from migrator import migrate
from tests.support.launches import KERNEL, fixed, split_extension, withheld
from tests.support.migration import CUDA, write_files

RULE = "default-stream"
NOW = "at::cuda::getCurrentCUDAStream()"
WAIT = f"C10_CUDA_CHECK(cudaStreamSynchronize({NOW}));"
CALL = "launch(x.data_ptr<float>());"


@pytest.mark.parametrize(
    "code",
    [
        f"void f() {{ k<<<1, 1, 0, {NOW}>>>(0); cudaMemset(0, 0, 1); }}",
        "void f() { cudaStream_t s = 0; cudaStreamCreate(&s); k<<<1, 1, 0, s>>>(0); }",
        f"void f() {{ cudaStream_t s = 0; s = {NOW}; k<<<1, 1, 0, s>>>(0); }}",
        "#define SHAPE 1, 1, 0\nvoid f(cudaStream_t s) { k<<<SHAPE, s>>>(0); }",
        "#define GO k<<<1, 1>>>(0)\n__device__ void f() { GO; }",
        "void f() {\n#if 0\nk<<<1, 1>>>(0);\n#endif\n}",
        'void unused() { k<<<1, 1>>>(0); }\nvoid g() {}\nPYBIND11_MODULE(a, m) { m.def("g", g); }',
    ],
)
def test_quiet(tmp_path, code):
    assert fixed(tmp_path, RULE, code).rules == set()


def test_quiet_without_pytorch(tmp_path):
    assert fixed(tmp_path, RULE, {"a.cu": KERNEL + "void f() { k<<<1, 1>>>(0); }"}).rules == set()


def test_the_fix_is_not_made_unasked(tmp_path):
    write_files(tmp_path, {"a.cu": CUDA + KERNEL + "void f() { k<<<1, 1>>>(0); }"})
    result = migrate(tmp_path, select=[RULE])
    assert ([finding.fix for finding in result.findings], result.changes) == (["unsafe"], ())


@pytest.mark.parametrize(
    ("neighbour", "reason"),
    [
        ("thrust::sort(p, p + 1);", "thrust::sort"),
        ("thrust::device_vector<int> v(3);", "device_vector"),
        ("cub::DeviceScan::InclusiveSum(p, n, p, p, 1);", "InclusiveSum"),
        ("cublasHandle_t h; cublasCreate(&h); cublasSscal(h, 1, p, p, 1);", "cublasSscal"),
        ("cudaStream_t s; cudaStreamCreate(&s);", "cudaStreamCreate"),
        ("if (cudaMemcpy(p, p, 1, cudaMemcpyDeviceToHost)) return;", "cudaMemcpy"),
        ("return e = cudaMemcpy(p, p, 1, cudaMemcpyDeviceToHost);", "cudaMemcpy"),
    ],
)
def test_nothing_moves_if_a_neighbour_cannot(tmp_path, neighbour, reason):
    code = f"""void launch() {{ k<<<1, 1>>>(0); }}
               void other(float* p) {{ {neighbour} }}
               void f() {{ launch(); other(0); }}"""
    assert reason in withheld(fixed(tmp_path, RULE, code))


@pytest.mark.parametrize(
    ("extra", "reason"),
    [
        ({"Makefile": "raw.o: raw.cu\n\tnvcc -c raw.cu\n"}, "Makefile"),
        ({"demo.cpp": "void launch(float*);\nint main() { launch(0); }"}, "demo.cpp"),
    ],
)
def test_a_file_that_is_also_built_without_pytorch_stays(tmp_path, extra, reason):
    files = split_extension("k<<<1, 1>>>(p);", CALL) | extra
    assert reason in withheld(fixed(tmp_path, RULE, files))


def test_a_macro_that_device_code_shares_stays(tmp_path):
    code = "#define GO k<<<1, 1>>>(0)\n__global__ void d() { GO; }\nvoid f() { GO; }"
    assert "Device code" in withheld(fixed(tmp_path, RULE, code))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("k << <f<1, 2>(), 1, 8 >> >(p);", f"k << <f<1, 2>(), 1, 8, {NOW} >> >(p);"),
        ("k<<<1, 1, 0, NULL>>>(p);", f"k<<<1, 1, 0, {NOW}>>>(p);"),
        ("cudaStream_t s = 0; k<<<1, 1, 0, s>>>(p);", f"cudaStream_t s = {NOW}; k<<<1, 1, 0, s>>>"),
        ("cudaMemsetAsync(p, 0, 4);", f"cudaMemsetAsync(p, 0, 4, {NOW});"),
        ("cudaStreamSynchronize(0);", f"cudaStreamSynchronize({NOW});"),
        (
            "thrust::sort(thrust::device, p, p);",
            f"thrust::sort(thrust::cuda::par.on({NOW}), p, p);",
        ),
        ("cudaMemcpy(p, p, 4, cudaMemcpyDeviceToDevice); g();", f"ToDevice, {NOW}); g();"),
        (
            "if (p) OK(cudaMemcpy(p, p, 4, kind)); else g();",
            f"if (p) {{ OK(cudaMemcpyAsync(p, p, 4, kind, {NOW})); {WAIT} }} else g();",
        ),
        (
            "auto e = cudaMemcpyFromSymbol(p, s, 4);",
            f"e = cudaMemcpyFromSymbolAsync(p, s, 4, 0, cudaMemcpyDeviceToHost, {NOW}); {WAIT}",
        ),
    ],
)
def test_moved(tmp_path, before, after):
    assert after in fixed(tmp_path, RULE, f"void f(float* p) {{ k<<<2, 2>>>(p); {before} }}").text


def test_a_null_stream_is_replaced_where_it_is_passed(tmp_path):
    code = "void launch(cudaStream_t s) { k<<<1, 1, 0, s>>>(0); }\nvoid f() { launch(0); }"
    outcome = fixed(tmp_path, RULE, code)
    assert f"launch({NOW});" in outcome.text
    assert [related.line for related in outcome.result.findings[0].related] == [5]


def test_a_copy_in_another_file_moves_with_the_launch(tmp_path):
    files = split_extension("k<<<1, 1>>>(p);", f"cudaMemset(x.data_ptr(), 0, 4); {CALL}")
    outcome = fixed(tmp_path, RULE, files)
    assert "#include <c10/cuda/CUDAStream.h>" in outcome.text
    assert f"k<<<1, 1, 0, {NOW}>>>" in outcome.text
    assert f"cudaMemsetAsync(x.data_ptr(), 0, 4, {NOW});" in outcome.files["bind.cpp"]


def test_an_entry_point_that_only_fetches_moves_too(tmp_path):
    code = """void run() { k<<<1, 1>>>(0); }
              void fetch(float* p) { cudaMemcpy(p, p, 4, cudaMemcpyDeviceToHost); }
              PYBIND11_MODULE(a, m) { m.def("run", &run); m.def("fetch", &fetch); }"""
    assert WAIT in fixed(tmp_path, RULE, code).text
