"""One source with all that THC and THCUNN gave to kernels: migrated, built and called."""

from pathlib import Path

import pytest

from tests.support import toolchain
from tests.support.migration import migrated

pytestmark = [pytest.mark.build, pytest.mark.xdist_group("thc-kernels")]

HERE = Path(__file__).parent
SETUP = """\
    from setuptools import setup
    from torch.utils.cpp_extension import BuildExtension, CUDAExtension

    setup(
        name="kernels",
        ext_modules=[CUDAExtension("kernels", ["kernels.cu"])],
        cmdclass={"build_ext": BuildExtension},
    )
"""
ON_GPU = ["sums_round_as_in_thc", "functors", "several_values", "loops", "atomics"]
ON_GPU += ["images", "volumes", "devices"]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    toolchain.require_nvcc()
    folder = tmp_path_factory.mktemp("kernels")
    files = {"kernels.cu": (HERE / "kernels.cu.in").read_text(), "setup.py": SETUP}
    assert migrated(folder, files).blockers == []
    toolchain.build_in_place(folder)
    return next(folder.glob("kernels*.so"))


@pytest.mark.parametrize("case", ["halves", "checks", *ON_GPU])
def test_numbers(library, case):
    if case in ON_GPU:
        toolchain.require_gpu()
    script = f"""
        import runpy, sys
        sys.argv[1:] = {str(library)!r}, {case!r}
        runpy.run_path({str(HERE / "kernel_numbers.py")!r})
    """
    toolchain.run_python(library.parent, script)
