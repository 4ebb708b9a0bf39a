import pytest

from tests.support.migration import CUDA, migrated

CASES = {
    "longer name": (
        'AT_CHECK(x.type().is_cuda() &&\n         (n ||\n          !n),\n         "no");',
        'TORCH_CHECK(x.is_cuda() &&\n            (n ||\n             !n),\n            "no");',
    ),
    "inner call": (
        "THCudaCheck(cudaMallocHost(&p,\n                           n));",
        "C10_CUDA_CHECK(cudaMallocHost(&p,\n                              n));",
    ),
    "shorter line": (
        "use(x.type().scalarType(), g(n,\n                             n));",
        "use(x.scalar_type(), g(n,\n                       n));",
    ),
    "line break inside a fix": (
        'THError("a %d "\n        "b", n);',
        'TORCH_CHECK(false, "a ", n, " "\n            "b");',
    ),
    "tabs": (
        '\tAT_CHECK(n,\n\t         "no");',
        '\tTORCH_CHECK(n,\n\t            "no");',
    ),
    "no spaces to take away": (
        "use(x.type().scalarType(),    g(n,\n\t\t\t\tn));",
        "use(x.scalar_type(),    g(n,\n\t\t\t\tn));",
    ),
    "macro": (
        '#define A(n)        \\\n  AT_CHECK(n,       \\\n           "no");   \\\n  g()',
        '#define A(n)        \\\n  TORCH_CHECK(n,    \\\n              "no"); \\\n  g()',
    ),
    "never aligned": (
        'AT_CHECK(n,\n          "no");\nAT_CHECK(\n         n);',
        'TORCH_CHECK(n,\n          "no");\nTORCH_CHECK(\n         n);',
    ),
    "raw string": (
        'AT_CHECK(n, R"(a\n         b)");',
        'TORCH_CHECK(n, R"(a\n         b)");',
    ),
    "continued string": (
        'AT_CHECK(n, "a   \\\n         b       \\\n         c");',
        'TORCH_CHECK(n, "a   \\\n         b       \\\n         c");',
    ),
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("case", CASES)
def test_what_was_lined_up_stays_so(tmp_path, case, line_end):
    before, after = (
        f"{CUDA}void f(at::Tensor x, int n, void* p) {{\n{body}\n}}\n".replace("\n", line_end)
        for body in CASES[case]
    )
    assert migrated(tmp_path, {"a.cpp": before.encode()}).text == after


def test_python_arguments_follow_but_a_string_does_not(tmp_path):
    source = (
        "import sys\nimport torch.utils.cpp_extension\n"
        "a = torch._six.PY3, max(1,  # it's (\n                        2)\n"
        'b = torch._six.PY3, max("""1\n                        2""")\n'
        "c = torch.zeros(1)\n"
    )
    lines = migrated(tmp_path, {"setup.py": source, "a.cpp": CUDA}).text.splitlines()
    assert "_six" not in lines[2] and lines[3].index("2") == lines[2].index("1,")
    assert lines[5] == source.splitlines()[5]


def test_deleted_paragraphs_leave_one_blank_line(tmp_path):
    source = "// Mine.\n\n#include <THC/THC.h>\n\n#include <THC/THCGeneral.h>\n\n" + CUDA
    assert migrated(tmp_path, source).text == "// Mine.\n\n" + CUDA
