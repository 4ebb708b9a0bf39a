"""Copies of PyTorch, Boost and Eigen. They count as installed headers do, and are not read."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from migrator.core.memo import Remembering, remembered
from migrator.sources.source import head_of


class _Layout(NamedTuple):
    library: str
    marks: str
    """Files that a folder with the copy has all of. A few patched headers fall short."""
    text: bytes
    """In the first of them."""
    members: str = ".*"
    """The names in that folder which belong to the copy. The project's own may be beside them."""


_TH = "{0}.h {0}Tensor.h {0}Storage.h {0}Blas.h {0}GenerateAllTypes.h generic/{0}Tensor.h"
_IN_LIBTORCH = (
    r"ATen|c10|torch|caffe2|THC?|TH(CU)?NN|pybind11|fmt|google|kineto|oneapi|tensorpipe|fbgemm"
    r"|(dnnl|mkldnn|[qx]?nnpack|(lib)?ittnotify|sleef|fp16|psimd|pthreadpool|cpuinfo)[\w.-]*"
    r"|(advisor-annotate|clog|fxdiv|jitprofiling|libshm)\.h"
)
_LAYOUTS = (
    _Layout("PyTorch", "ATen/ATen.h ATen/Context.h ATen/Dispatch.h", b"Context.h", _IN_LIBTORCH),
    _Layout("PyTorch", "include/ATen/ATen.h utils/cpp_extension.py nn/functional.py", b"Context.h"),
    _Layout("PyTorch", "aten/src/ATen/ATen.h torch/csrc/Module.cpp", b"Context.h"),
    _Layout("PyTorch", _TH.format("TH"), b"THGeneral.h", r"TH.*|generic|vector"),
    _Layout("PyTorch", _TH.format("THC"), b"THCGeneral.h", r"TH.*|generic|generated"),
    _Layout("PyTorch", "THC/" + _TH.format("THC").replace(" ", " THC/"), b"THC", "TH(CU)?NN"),
    _Layout("Eigen", "Eigen/Core Eigen/src/Core/Matrix.h", b"EIGEN_CORE", "Eigen|unsupported"),
    _Layout("Eigen", "Eigen/Core blas/common.h lapack/lapack_common.h", b"EIGEN_CORE"),
    _Layout("Boost", "boost/config.hpp boost/config/user.hpp", b"BOOST_CONFIG_HPP", "boost"),
    _Layout("Boost", "boost/version.hpp Jamroot", b"BOOST_VERSION"),
    _Layout("Boost", "config/include/boost/config.hpp core/include/boost/ref.hpp", b"BOOST_"),
)


class Copies(Remembering):
    def library_of(self, path: Path) -> str:
        """Whose file or folder this is, if the folder that holds it has a copy."""
        layouts = self._layouts_in(path.parent)
        return next((x.library for x in layouts if re.fullmatch(x.members, path.name)), "")

    def has_copy(self, folder: Path) -> bool:
        return bool(self._layouts_in(folder))

    def around(self, path: Path, own: Path | None) -> Path | None:
        """The file or folder of a copy that holds `path`, looking no higher than `own`."""
        parts = (part for part in (path, *path.parents) if not own or own in part.parents)
        return next(filter(self.library_of, parts), None)

    @remembered
    def _layouts_in(self, folder: Path) -> list[_Layout]:
        return [
            layout
            for layout in _LAYOUTS
            if all(os.path.lexists(f"{folder}/{mark}") for mark in layout.marks.split())
            and layout.text in head_of(folder / layout.marks.split()[0], 4096)
        ]
