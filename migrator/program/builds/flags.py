"""How the flags that tie a build to an old toolchain are spelled."""

import re
import sys

from migrator.catalogue.target import target

STANDARD = "pinned-std"
ARCHITECTURE = "pinned-arch"
ABI = "pinned-abi"
TH_INCLUDE = "th-include-path"
LIBRARY = "removed-torch-library"
NVTX = "nvtx-library"

_SPELLINGS = {3: "98|03", 11: "0x|11", 14: "1y|14", 17: "1z|17"}
OLD_LIBRARY = r"(?:TH|THC|THNN|THCUNN|ATen|ATen_cpu|ATen_cuda|caffe2|caffe2_gpu)"
NVTX_LIBRARY = r"nvToolsExt(?:64(?:_1)?)?"
# Flags are joined by a line break where they are separate items of a list.
_TO_HOST = r"(?:(?:-Xcompiler|--compiler-options)(?:[= ]|\n(?=\S+(?:\n|\Z))))?"
OLD_ABI = rf"{_TO_HOST}-D\s*_GLIBCXX_USE_CXX11_ABI=0"
MESSAGES = {
    STANDARD: "The C++ standard is pinned to an older one than PyTorch's headers need",
    ARCHITECTURE: "The build names a GPU architecture that the CUDA toolkit rejects",
    ABI: "The old C++ string ABI is pinned, and PyTorch is built with the new one",
    LIBRARY: "PyTorch no longer has this library",
    NVTX: "CUDA no longer has the library nvToolsExt",
    TH_INCLUDE: "PyTorch no longer keeps headers here",
}

DEVICE_LAMBDA = re.compile(r"\[[^\[\]]*\]\s*(?:__host__\s+)?__device__\s*(?:__host__\s*)?[({]")
CUBLAS_CALL = re.compile(r"\bcublas[A-Z]\w*\s*\(")

_INSTALLED = sys.stdlib_module_names | {
    *("torch", "setuptools", "distutils", "pkg_resources", "packaging", "wheel"),
    *("numpy", "Cython", "pybind11"),
}


def torch_standard() -> str:
    return str(target().cxx_standard)


def old_standard() -> str:
    """A pattern for what follows `c++` in a standard that is older than the target's."""
    older = (text for year, text in _SPELLINGS.items() if year < target().cxx_standard)
    return f"(?:{'|'.join(older)})"


def pins() -> dict[str, str]:
    return {
        STANDARD: rf"{_TO_HOST}(?:--?std(?:[=:]|\s+)|/std:)(?:c|gnu)\+\+{old_standard()}",
        ABI: OLD_ABI,
        LIBRARY: rf"-l{OLD_LIBRARY}",
        NVTX: rf"-l{NVTX_LIBRARY}|(?:-l:|\S*/)?lib{NVTX_LIBRARY}\.so[.\d]*|{NVTX_LIBRARY}\.lib",
    }


def traces() -> dict[str, re.Pattern[str]]:
    """What gives a pin away in a string that is more than plain flags."""
    return {
        STANDARD: re.compile(rf"(?:std[=: ]|^)(?:c|gnu)\+\+{old_standard()}\b"),
        ABI: re.compile(r"-D\s*_GLIBCXX_USE_CXX11_ABI=0"),
        NVTX: re.compile(rf"-l(?::lib)?{NVTX_LIBRARY}\b"),
    }


def may_be_local(module: str) -> bool:
    return module.partition(".")[0] not in _INSTALLED
