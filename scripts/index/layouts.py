"""Where each library keeps its headers, which of them are parsed, and how."""

import re
import sysconfig
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from migrator.catalogue.index import Library
from migrator.catalogue.index.stored import release_of
from scripts.index.wheels import unpack

CUDA_FOR_TORCH = "12.9.2.0"


class Layout(NamedTuple):
    roots: tuple[str, ...]
    """Globs for the include folders."""
    listed: str
    """A pattern for the library's own headers, which leaves out those that it bundles."""
    first: tuple[str, ...]
    """Parsed before the others, so that no error in those can reach them."""
    parsed: str
    wanted: str
    """A pattern for global names, and for namespaces, which end in `::`."""
    macros: str
    """A pattern for its own macros. One like `M_PI` is still there when it drops its copy."""
    held: frozenset[str] = frozenset()
    """The classes whose members are listed."""
    emptied: str = "^$"
    """Headers that are slow to parse, and declare only what is not wanted. Their includes stay."""


_LEFT_OUT = "hip|miopen|mps|metal|xpu|vulkan|mkl|mkldnn|zvector|vsx|sve|kleidiai"
_LEFT_OUT += "|tunable|functorch|symm_mem|control_plane"
_GENERATED = "_ops|redispatch|cpu|meta|composite\\w+"
_NUMPY = r"(?i)_?(npy|numpy|ufunc|Py(Array|UFunc|Data|Dim|TypeNum|\w+(ArrType|Scalar)))"
TORCH = Layout(
    roots=("torch/include", "torch/lib/include"),
    listed=r"(ATen|c10|c10d|caffe2|torch|TH\w*)/",
    first=(
        *("ATen/ATen.h", "torch/extension.h", "torch/torch.h", "torch/script.h", "torch/library.h"),
        *("cuda_runtime.h", "ATen/cuda/CUDAContext.h", "TH/TH.h", "THC/THC.h"),
    ),
    parsed=(
        rf"(?!.*(\b({_LEFT_OUT}|generic|ops)/|Generate\w+Types?\.h|[_-]inl\.|test|glog|[gG]loo|win32|generated_))"
        r"(?!ATen/(\w+Functions|RegistrationDeclarations|VmapGeneratedPlumbing|\w+Type\w*)\.h)"
        r"(?!ATen/(native/(?!cuda/)\w+/|cpu/v|native/cuda/\w+/))"
        r"(ATen/|c10/|c10d/|TH\w*/|torch/(\w+\.h|headeronly/|csrc/(\w+\.h|api/|stable/|utils/|cuda/"
        r"|autograd/(?!generated)|distributed/c10d/)))"
    ),
    wanted=rf"_?TH|(?!at::({_GENERATED})::|.*::generated::)(at|c10|c10d|torch|caffe2)::",
    macros=r"_*(AT_|ATEN_|C10|CAFFE|JIT_|TH(?!R)|TORCH|\w*CUTORCH|D?CHECK_(EQ|NE|[GL][ET]|NOTNULL)$)",
    held=frozenset(
        """Tensor TensorBase Variable TensorOptions Scalar Device Storage StorageImpl TensorImpl
        Type DeprecatedTypeProperties TypeMeta Context Generator GeneratorImpl CUDAGenerator
        CUDAGeneratorImpl CPUGenerator CPUGeneratorImpl Stream CUDAStream CUDAEvent CUDAGuard
        OptionalCUDAGuard TensorIterator TensorIteratorConfig AutogradContext IValue Module
        ProcessGroup Work RegisterOperators Library""".split()  # noqa: SIM905
    ),
    emptied=r"ATen/(ops/\w+_ops|RedispatchFunctions)\.h",
)
LAYOUTS = {
    Library.TORCH: TORCH,
    Library.NUMPY: Layout(
        roots=("numpy/core/include", "numpy/_core/include"),
        listed=r"numpy/.*\.h$",
        first=("Python.h", "numpy/arrayobject.h"),
        parsed=r"numpy/(ufuncobject|arrayscalars|npy_math|halffloat|npy_3kcompat)\.h",
        wanted=_NUMPY,
        macros=_NUMPY,
    ),
    Library.CUDA: Layout(
        roots=("nvidia/*/include/cccl", "nvidia/*/include"),
        # The compiler's own headers move from one wheel to another, but stay in the toolkit.
        listed=r"(?!cccl/|CL/|nv/|nvPTX|fatbinary|crt/cuda_tile|.*\b__\w+/|cuda/.*\bdetail/|.*\.py$)",
        first=("cuda_runtime.h", "cuda.h", "cuda_fp16.h", "cuda_bf16.h"),
        parsed=r"(nvtx3/nvToolsExt\w*\.h|cooperative_groups\.h|thrust/(iterator/)?\w+\.h"
        r"|thrust/system/cuda/\w+\.h|cub/(\w+/)?\w+\.cuh)$",
        wanted=r"(?!.*::)|(?!.*\b(detail|__\w+)::)(thrust|cub|cooperative_groups)::",
        macros=r"(?i)_*(cuda|cu_|cub_|thrust|nvtx|cccl)",
        held=frozenset({"cudaDeviceProp", "cudaPointerAttributes"}),
    ),
}


def roots(library: Library, folder: Path) -> list[Path]:
    return [root for glob in LAYOUTS[library].roots for root in sorted(folder.glob(glob))]


def headers(library: Library, folder: Path) -> dict[str, Path]:
    """By the name that an `#include` gives."""
    found = {}
    for root in roots(library, folder):
        for path in sorted(root.rglob("*")):
            name = path.relative_to(root).as_posix()
            if re.match(LAYOUTS[library].listed, name) and path.is_file():
                found[name.removeprefix("torch/csrc/api/include/")] = found[name] = path
    return found


def flags(library: Library, folder: Path) -> list[str]:
    major, minor = release_of(folder.name)
    own = [f"-I{root}" for root in roots(library, folder)]
    if library is Library.CUDA:
        version = [f"-D__CUDACC_VER_MAJOR__={major}", f"-D__CUDACC_VER_MINOR__={minor}"]
        as_cuda = ["-xcuda", "--cuda-host-only", "-nocudainc", "-nocudalib", "-D__CUDACC__"]
        return [*own, *as_cuda, *version, "-std=c++17"]
    own += ["-xc++", f"-I{sysconfig.get_path('include')}"]
    if library is Library.NUMPY:
        return own
    own += [f"-I{root}/torch/csrc/api/include" for root in roots(library, folder)]
    own += [f"-I{root}/{old}" for root in roots(library, folder) for old in ("TH", "THC")]
    standard = "-std=c++20" if (major, minor) >= (2, 10) else "-std=c++17"
    backends = [f"-DUSE_{each}" for each in ("DISTRIBUTED", "C10D_NCCL", "CUDA")]
    return [*own, standard, *backends, *(f"-idirafter{each}" for each in _toolkit(folder))]


def _toolkit(torch: Path) -> list[Path]:
    """Without Thrust and CUB, which take as long to parse as PyTorch does."""
    runtime = roots(Library.CUDA, unpack(Library.CUDA, CUDA_FOR_TORCH, torch.parents[1]))
    installed = find_spec("nvidia")
    if installed is None or installed.submodule_search_locations is None:
        raise SystemExit(
            "cuBLAS's and cuDNN's headers are missing: install a CUDA build of PyTorch"
        )
    libraries = [
        p for each in installed.submodule_search_locations for p in Path(each).glob("*/include")
    ]
    return [root for root in runtime if "cccl" not in root.parent.name] + sorted(libraries)
