"""How the flags that tie a build to an old toolchain are spelled."""

import re
import sys

STANDARD = "pinned-std"
ARCHITECTURE = "pinned-arch"
ABI = "pinned-abi"
TH_INCLUDE = "th-include-path"
LIBRARY = "removed-torch-library"

OLD_STANDARD = r"(?:98|03|0x|11|1y|14|1z|17)"
OLD_LIBRARY = r"(?:TH|THC|THNN|THCUNN|ATen|ATen_cpu|ATen_cuda|caffe2|caffe2_gpu)"
# sm_90a and the like enable instructions that the code needs, and PyTorch would not choose them.
_GPU = r"(?:sm|compute|lto)_\d+"
_GPUS = rf"""(?:{_GPU}(?:,{_GPU})*|\[{_GPU}(?:,{_GPU})*\]|\\*"{_GPU}(?:,{_GPU})*\\*")"""
# Flags are joined by a line break where they are separate items of a list.
_TO_HOST = r"(?:(?:-Xcompiler|--compiler-options)(?:[= ]|\n(?=\S+(?:\n|\Z))))?"
_IS = r"(?:=|\s+)"
PINS = {
    STANDARD: rf"{_TO_HOST}(?:--?std(?:[=:]|\s+)|/std:)(?:c|gnu)\+\+{OLD_STANDARD}",
    ARCHITECTURE: (
        rf"(?:--?gencode|--generate-code){_IS}arch={_GPU},code={_GPUS}"
        rf"|(?:--?arch|--gpu-architecture|-code|--gpu-code){_IS}{_GPUS}"
    ),
    ABI: rf"{_TO_HOST}-D\s*_GLIBCXX_USE_CXX11_ABI=0",
    LIBRARY: rf"-l{OLD_LIBRARY}",
}
TRACES = {
    STANDARD: re.compile(rf"(?:std[=: ]|^)(?:c|gnu)\+\+{OLD_STANDARD}\b"),
    ARCHITECTURE: re.compile(r"(?:(?:arch|code|architecture)[= ]|^)(?:sm|compute)_\d+\b"),
    ABI: re.compile(r"-D\s*_GLIBCXX_USE_CXX11_ABI=0"),
}
"""What gives a pin away in a string that is more than plain flags."""
MESSAGES = {
    STANDARD: "The C++ standard is pinned to an older one than PyTorch's headers need",
    ARCHITECTURE: "The GPU architectures are pinned",
    ABI: "The old C++ string ABI is pinned, and PyTorch is built with the new one",
    LIBRARY: "PyTorch no longer has this library",
    TH_INCLUDE: "PyTorch no longer keeps headers here",
}

DEVICE_LAMBDA = re.compile(r"\[[^\[\]]*\]\s*(?:__host__\s+)?__device__\s*(?:__host__\s*)?[({]")
CUBLAS_CALL = re.compile(r"\bcublas[A-Z]\w*\s*\(")

_OLDEST_GPU = 7.5
_OLD_GPU_NAMES = ("Kepler", "Maxwell", "Pascal", "Volta")
_INSTALLED = sys.stdlib_module_names | {
    *("torch", "setuptools", "distutils", "pkg_resources", "packaging", "wheel"),
    *("numpy", "Cython", "pybind11"),
}


def may_be_local(module: str) -> bool:
    return module.partition(".")[0] not in _INSTALLED


def without_dropped_gpus(arch_list: str) -> str:
    """A value of TORCH_CUDA_ARCH_LIST, less what CUDA 13 rejects."""
    listed = arch_list.replace(";", " ").split()
    kept = [arch for arch in listed if not _is_dropped(arch)]
    if kept == listed:
        return arch_list
    kept = kept or [str(_OLDEST_GPU)]
    if kept[-1][-1].isdigit() and not any("+PTX" in arch for arch in kept):
        kept[-1] += "+PTX"
    return (" " if " " in arch_list else ";").join(kept)


def _is_dropped(arch: str) -> bool:
    number = re.match(r"\d+\.\d", arch)
    return float(number[0]) < _OLDEST_GPU if number else arch.startswith(_OLD_GPU_NAMES)
