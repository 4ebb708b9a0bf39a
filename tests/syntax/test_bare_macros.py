"""A macro with no semicolon changes nothing about how the statement after it is ported."""

import pytest

from tests.support.migration import TORCH, migrated

HEAD = TORCH + "#include <THC/THC.h>\n"
MACROS = [
    "Py_BEGIN_ALLOW_THREADS\n  ",
    "Py_BEGIN_ALLOW_THREADS ",
    "TRACE // why\n\n  ",
    "TRACE\n#ifdef DEBUG\n#endif\n  ",
    "trace_enter\n  ",
    "LOCK TRACE ",
    "CHECK_INPUT(x)\n  CHECK_INPUT(y)\n  ",
    'RANGE("nms", 3) ',
    '_Pragma("GCC diagnostic push")\n  ',
    "CUDA_KERNEL_LOOP(i, n) ",
    "EACH_ROW(i)",
    "FOR_EACH(int i, rows) ",
]
CALLS = {
    "THCudaCheck(cudaDeviceSynchronize());": "C10_CUDA_CHECK(cudaDeviceSynchronize());",
    'THError("no %d", n);': 'TORCH_CHECK(false, "no ", n);',
    "THAssert(n);": "TORCH_CHECK(n);",
    'THArgCheck(n, 1, "x");': 'TORCH_CHECK(n, "x");',
    "AT_CHECK(n);": "TORCH_CHECK(n);",
    "CHECK_EQ(n, n);": "TORCH_CHECK(n == n);",
    "THCudaFree(state, p);": "c10::cuda::CUDACachingAllocator::raw_delete(p);",
    "THFloatTensor_zero(t);": "t.zero_();",
    "at::globalContext().lazyInitCUDA();": "at::empty({0}, at::kCUDA);",
}


def ported(folder, body):
    head = "void f(THCState *state, THFloatTensor *t, at::Tensor x, at::Tensor y, int n, void *p)"
    outcome = migrated(folder, f"{HEAD}{head} {{\n  {body}\n}}\n", ignore=["hazard"])
    assert outcome.blockers == []
    return outcome.text


@pytest.mark.parametrize("macro", MACROS)
def test_the_call_after_it_is_rewritten(macro, tmp_path):
    old, new = ("\n  ".join(macro + c for c in calls) for calls in (CALLS, CALLS.values()))
    assert new in ported(tmp_path, old)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Py_END_ALLOW_THREADS x = y; at::zeros({1}, x.type());", "x.options()"),
        ("TRACE\n  at::Tensor z = x; at::zeros({1}, z.type());", "z.options()"),
        (
            "TRACE\n  ::THCudaFree(state, p);",
            "TRACE\n  c10::cuda::CUDACachingAllocator::raw_delete",
        ),
        ("TRACE\n  THCState *s = state;\n  THCudaFree(s, p);", "TRACE\n  c10::cuda::"),
        ("if (n) TRACE THAssert(p); else n++;", "if (n) TRACE { TORCH_CHECK(p); } else"),
        (
            "IF_DEBUG\n  state = at::globalContext().lazyInitCUDA();\n  n++;",
            "IF_DEBUG\n  {}\n  n++;",
        ),
        ("FOR_ROWS(i) p = THCudaMalloc(state, n);", "at::kCUDA);\n  FOR_ROWS(i) p = c10::"),
        ("REAL THMax = 0; n = THMax;", "REAL THMax = 0; n = THMax;"),
    ],
)
def test_the_statement_after_it_keeps_its_meaning(before, after, tmp_path):
    assert after in ported(tmp_path, before)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("begin_ops\nextern THCState *state;\nint n;\n", "begin_ops\nint n;\n"),
        ("BEGIN_OPS\nextern THCState *state;\nEND_OPS\n", "BEGIN_OPS\nEND_OPS\n"),
        ("OPS\nTHFloatTensor *same(THFloatTensor *t) { return t; }", "OPS\nat::Tensor same("),
        ("BEGIN_BODY\nTHCudaCheck(cudaFree(0));\n", "BEGIN_BODY\nC10_CUDA_CHECK(cudaFree(0));"),
        ("#define WAIT(x) LOCK \\\n  THCudaCheck(x);\n", "LOCK \\\n  C10_CUDA_CHECK(x);"),
        ("DTYPE\nTHMax(DTYPE a, DTYPE b) { return a; }\nint n = THMax(1, 2);", "n = THMax(1, 2);"),
    ],
)
def test_outside_a_function(before, after, tmp_path):
    outcome = migrated(tmp_path, HEAD + before)
    assert after in outcome.text
    assert outcome.blockers == []


def test_one_that_reads_as_a_type_hides_no_tensor(tmp_path):
    body = 'TRACE x = y; AT_DISPATCH_FLOATING_TYPES(x.{}(), "f", [&] {{ g(x.{}<scalar_t>()); }});'
    old, new = body.format("type", "data"), body.format("scalar_type", "data_ptr")
    assert (
        new in migrated(tmp_path, f"{TORCH}void f(at::Tensor x, at::Tensor y) {{ {old} }}\n").text
    )


def test_a_class_named_like_one_is_still_no_tensor(tmp_path):
    text = "struct BOX { BOX(at::Tensor); template <class T> T *data(); };\n"
    text += "void f(at::Tensor y) { BOX x = y; g(x.data<float>()); }\n"
    assert text in migrated(tmp_path, TORCH + text).text
