"""How the flags that tie a build to an old toolchain are spelled."""

import re
import sys

from migrator.core.target import TARGET

STANDARD = "pinned-std"
ARCHITECTURE = "pinned-arch"
ABI = "pinned-abi"
TH_INCLUDE = "th-include-path"
LIBRARY = "removed-torch-library"

TORCH_STANDARD = str(TARGET.cxx_standard)
OLD_STANDARD = r"(?:98|03|0x|11|1y|14|1z|17)"
OLD_LIBRARY = r"(?:TH|THC|THNN|THCUNN|ATen|ATen_cpu|ATen_cuda|caffe2|caffe2_gpu)"
# Flags are joined by a line break where they are separate items of a list.
_TO_HOST = r"(?:(?:-Xcompiler|--compiler-options)(?:[= ]|\n(?=\S+(?:\n|\Z))))?"
PINS = {
    STANDARD: rf"{_TO_HOST}(?:--?std(?:[=:]|\s+)|/std:)(?:c|gnu)\+\+{OLD_STANDARD}",
    ABI: rf"{_TO_HOST}-D\s*_GLIBCXX_USE_CXX11_ABI=0",
    LIBRARY: rf"-l{OLD_LIBRARY}",
}
TRACES = {
    STANDARD: re.compile(rf"(?:std[=: ]|^)(?:c|gnu)\+\+{OLD_STANDARD}\b"),
    ABI: re.compile(r"-D\s*_GLIBCXX_USE_CXX11_ABI=0"),
}
"""What gives a pin away in a string that is more than plain flags."""
MESSAGES = {
    STANDARD: "The C++ standard is pinned to an older one than PyTorch's headers need",
    ARCHITECTURE: "The build names a GPU architecture that CUDA 13 rejects",
    ABI: "The old C++ string ABI is pinned, and PyTorch is built with the new one",
    LIBRARY: "PyTorch no longer has this library",
    TH_INCLUDE: "PyTorch no longer keeps headers here",
}

DEVICE_LAMBDA = re.compile(r"\[[^\[\]]*\]\s*(?:__host__\s+)?__device__\s*(?:__host__\s*)?[({]")
CUBLAS_CALL = re.compile(r"\bcublas[A-Z]\w*\s*\(")

_INSTALLED = sys.stdlib_module_names | {
    *("torch", "setuptools", "distutils", "pkg_resources", "packaging", "wheel"),
    *("numpy", "Cython", "pybind11"),
}


def may_be_local(module: str) -> bool:
    return module.partition(".")[0] not in _INSTALLED
