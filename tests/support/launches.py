"""Small CUDA extensions for the rules about launches."""

from tests.support.migration import CUDA, migrated

KERNEL = "__global__ void k(float* p) {}\n"
SETUP = """
from torch.utils.cpp_extension import CUDAExtension
CUDAExtension("ext", ["bind.cpp", "raw.cu"])
"""


def fixed(folder, rule, files):
    """A text is the body of a .cu file that has PyTorch's headers and a kernel `k`."""
    files = {"a.cu": CUDA + KERNEL + files} if isinstance(files, str) else files
    return migrated(folder, files, select=[rule])


def split_extension(launcher, entry):
    """A launcher in a file without PyTorch's headers, and its bound caller."""
    return {
        "raw.cu": f"#include <cstdio>\n{KERNEL}void launch(float* p) {{ {launcher} }}\n",
        "bind.cpp": f"{CUDA}void launch(float* p);\nvoid run(at::Tensor x) {{ {entry} }}\n"
        'PYBIND11_MODULE(ext, m) { m.def("run", &run); }\n',
        "setup.py": SETUP,
    }


def withheld(outcome):
    """Why the one finding has no fix."""
    (finding,) = outcome.result.findings
    assert finding.fix is None
    assert outcome.result.changes == ()
    return finding.help
