import re

import pytest

from tests.support.migration import TORCH, migrated

ATEN = "#include <ATen/ATen.h>\n"
THC = "#include <THC/THC.h>\n"


def headers(text):
    return re.findall(r'#include [<"](.*)[>"]', text)


@pytest.mark.parametrize(
    "text",
    [
        "// #include <THC/THC.h>\n",
        "/*\n#include <THC/THC.h>\n*/\n",
        'const char* kernel = R"(\n#include <THC/THC.h>\n)";\n',
        '#include "THCustom.h"\n#include <THREADS/pool.h>\n',
        "#if __has_include(<THC/THC.h>)\n#include <THC/THC.h>\n#endif\n",
    ],
)
def test_look_alikes_stay(tmp_path, text):
    assert migrated(tmp_path, TORCH + text).text == TORCH + text


@pytest.mark.parametrize(
    ("spelling", "own"), [('"THC.h"', "THC.h"), ("<THC/THCAtomics.cuh>", "inc/THC/THCAtomics.cuh")]
)
def test_the_projects_own_header_stays(tmp_path, spelling, own):
    source = f"{TORCH}#include {spelling}\n"
    assert migrated(tmp_path, {"a.cu": source, own: "int own();\n"}).text == source


@pytest.mark.parametrize(
    "line",
    [
        '#include "THC/THC.h"',
        "#include<TH.h>",
        "  #  include\t<THCGeneral.h>  ",
        "#include <THC\\THC.h>",
        "#include \\\n  <THC/THC.h>",
        "#include <THCDeviceTensor.cuh>",
        '#include "/opt/conda/lib/python3.6/site-packages/torch/lib/include/THC/THC.h"',
    ],
)
def test_every_spelling_goes(tmp_path, line):
    assert migrated(tmp_path, f"{TORCH}{line}\nint x;\n").text == f"{TORCH}int x;\n"


@pytest.mark.parametrize(
    ("code", "needed"),
    [
        ("bool f(float x) { return x>FLT_MIN; }", ["cfloat"]),
        ("float f(Limits* a, Limits b) { return a->FLT_MAX + b.FLT_MIN; }", []),
        ("#define FLT_MAX 1e38f\nfloat x = FLT_MAX;", []),
        ("float f(float x) { return exp(x); }", ["math.h"]),
        ("float f(float x) { return ::exp(x); }", ["math.h"]),
        ("float f(float x) { return abs(x); }", ["math.h"]),
        ("bool f(float x) { return isnan(x); }", ["math.h"]),
        ("float f(float x) { return std::exp(x) + expf(x); }", []),
        ("at::Tensor f(at::Tensor x) { return at::exp(x).abs(); }", []),
        ("cublasHandle_t h;", ["cublas_v2.h"]),
        ("auto* p = at::cuda::getCurrentDeviceProperties();", ["ATen/cuda/CUDAContext.h"]),
    ],
)
def test_only_what_the_code_needs_takes_its_place(tmp_path, code, needed):
    assert headers(migrated(tmp_path, f"{ATEN}{THC}{code}\n").text) == ["ATen/ATen.h", *needed]


@pytest.mark.parametrize(("name", "head"), [("a.cu", ATEN), ("a.cpp", TORCH)])
def test_nvcc_and_python_bring_the_float_overloads(tmp_path, name, head):
    code = "float f(float x) { return exp(x); }\n"
    assert migrated(tmp_path, {name: head + THC + code}).text == head + code


@pytest.mark.parametrize("legacy", [THC, "#include <THC/THCDeviceUtils.cuh>\n"])
def test_a_version_test_keeps_its_macro(tmp_path, legacy):
    code = "#if CUDA_VERSION >= 9000\nint fast;\n#endif\n"
    text = migrated(tmp_path, {"a.cu": ATEN + legacy + code}).text
    assert text == ATEN + "#include <cuda.h>\n" + code


def test_a_version_test_brings_no_cuda_into_a_cpu_build(tmp_path):
    code = "#ifdef CUDA_VERSION\nint gpu;\n#endif\n"
    optional = f"#ifdef WITH_CUDA\n{THC}#endif\n"
    text = migrated(tmp_path, f"#include <TH/TH.h>\n{optional}{code}").text
    assert text == optional.replace("THC/THC.h", "cuda.h") + code


@pytest.mark.parametrize(
    ("old", "code", "new"),
    [
        ("THMath.h", "double pi = M_PI;", "cmath"),
        ("THC/THC.h", "using namespace at;\nTensor x;", "ATen/ATen.h"),
        ("ATen/cuda/CUDAStream.h", "int n = at::cuda::getNumGPUs();", "ATen/cuda/CUDAContext.h"),
    ],
)
def test_what_came_along_with_any_removed_header_is_kept(tmp_path, old, code, new):
    assert headers(migrated(tmp_path, f"#include <{old}>\n{code}\n").text) == [new]


def test_a_file_that_relied_on_another_files_include_gets_its_own(tmp_path):
    files = {"a.cpp": '#include "common.h"\nfloat x = FLT_MAX;\n', "common.h": TORCH + THC}
    outcome = migrated(tmp_path, files)
    assert headers(outcome.text) == ["common.h", "cfloat"]
    assert outcome.files["common.h"] == TORCH


@pytest.mark.parametrize(
    ("header", "code"),
    [
        ("THC/THCGenerateAllTypes.h", ""),
        ("THC/THCScanUtils.cuh", "void f() { inclusivePrefixScan<int, true>(); }"),
        ("THC/THCApply.cuh", "OffsetInfo<float, int, 1> info;"),
        ("ATen/cpu/vec256/vec256.h", ""),
    ],
)
def test_a_header_with_no_faithful_successor_blocks(tmp_path, header, code):
    outcome = migrated(tmp_path, {"a.cu": f"{ATEN}#include <{header}>\n{code}\n"})
    assert header in headers(outcome.text)
    assert any(header in finding.message and finding.help for finding in outcome.blockers)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"#if GPU\n{THC}#endif // GPU\n", ""),
        (f"#if GPU\n\n#ifndef HIP\n{THC}#endif\n#include <TH/TH.h>\n#endif\n", ""),
        (f"#if GPU\n{THC}// for later\n#endif\n", "#if GPU\n// for later\n#endif\n"),
        (f"#if GPU\n{THC}#else\nint cpu;\n#endif\n", "#if GPU\n#else\nint cpu;\n#endif\n"),
        (f"#if GPU\n#endif\n{THC}", "#if GPU\n#endif\n"),
    ],
)
def test_a_conditional_goes_with_all_that_it_held(tmp_path, before, after):
    assert migrated(tmp_path, f"{TORCH}{before}int x;\n").text == f"{TORCH}{after}int x;\n"


@pytest.mark.parametrize(
    ("head", "needed"),
    [
        (f"#if GPU\n{ATEN}{THC}#endif\n", []),
        (f"#if GPU\n{THC}void check() {{ THCudaCheck(cudaGetLastError()); }}\n#endif\n", []),
        (f"#if GPU\n{ATEN}#endif\n{THC}", ["cstdint"]),
        (f"#if GPU\n{ATEN}{THC}#else\n#include <TH/TH.h>\n#endif\n", ["cstdint"]),
    ],
)
def test_a_shared_header_gets_only_what_is_really_lost(tmp_path, head, needed):
    shared = '#include "shared.h"\n'
    files = {"shared.h": "int32_t count();\n", "a.cpp": head + shared, "other.cpp": shared}
    # other.cpp never had the header, which is for another rule to say.
    assert headers(migrated(tmp_path, files, ignore=["standard-include"]).text) == needed


def test_a_header_that_both_branches_need_is_added_once(tmp_path):
    shared = "#if FAST\n#include <map>\n#endif\n#if FAST\nint32_t a;\n#else\nint32_t b;\n#endif\n"
    files = {"shared.h": shared, "a.cpp": THC + '#include "shared.h"\n'}
    assert headers(migrated(tmp_path, files).text) == ["cstdint", "map"]


def test_a_new_include_does_not_hide_behind_a_switch_that_thc_set(tmp_path):
    files = {
        "a.cu": '#include "wide.cuh"\n',
        "wide.cuh": "#include <THC/THCHalf.h>\n#ifdef CUDA_HALF_TENSOR\n#ifdef __CUDA_ARCH__\n"
        "#define WIDE(x) __half2float(x)\n#else\n#define WIDE(x) THC_half2float(x)\n#endif\n"
        "float wide(half x) { return WIDE(x); }\n#endif\n",
    }
    text = migrated(tmp_path, files).files["wide.cuh"]
    assert text.startswith("#include <cuda_fp16.h>\n#ifdef CUDA_HALF_TENSOR\n#ifdef __CUDA_ARCH__")
