import pytest

from tests.support.migration import TORCH, migrated


@pytest.mark.parametrize(("parameter", "count"), [("float* x", 1), ("auto* x", 0)])
def test_an_auto_parameter_makes_a_kernel_a_template(tmp_path, parameter, count):
    launch = "void run(float* x) { scale<float><<<1, 1>>>(x); }\n"
    source = f"{TORCH}__global__ void scale({parameter}) {{}}\n{launch}"
    files = {"a.cu": source, "setup.py": "sources = ['a.cu']\n"}
    assert len(migrated(tmp_path, files, select=["undeclared-kernel"]).blockers) == count
