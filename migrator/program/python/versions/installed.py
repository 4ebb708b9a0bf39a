"""What the libraries say of their own versions, and what the usual parsers make of that."""

import operator
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from migrator.catalogue.index import Library, python, releases
from migrator.catalogue.target import target
from migrator.core.target import Release, dotted
from migrator.program.builds.evaluation.containers import release
from migrator.program.builds.evaluation.library import PYTHON_MINORS

SOURCES = {
    "torch.__version__": Library.TORCH,
    "torch.version.__version__": Library.TORCH,
    "torchvision.__version__": Library.TORCHVISION,
    "torchvision.version.__version__": Library.TORCHVISION,
    "numpy.__version__": Library.NUMPY,
    "numpy.version.version": Library.NUMPY,
    "numpy.version.full_version": Library.NUMPY,
    "numpy.version.short_version": Library.NUMPY,
    "torch.version.cuda": Library.CUDA,
}
TITLES = {
    Library.TORCH: "PyTorch",
    Library.TORCHVISION: "torchvision",
    Library.NUMPY: "NumPy",
    Library.CUDA: "CUDA",
}
_COMPARES_AS_VERSION = (1, 10)
"""Since then `torch.__version__` is a `TorchVersion`."""


def _by_numbers(compare: Callable[[Any, Any], bool]) -> Callable[[str, object], bool]:
    def method(own: str, other: object) -> bool:
        if release(own) and release(other):
            return compare(release(own), release(other))
        return compare(str(own), str(other))

    return method


class Version(str):
    """A parsed version. Like `TorchVersion`, it also compares with a text or a tuple."""

    __slots__ = ()
    __hash__ = str.__hash__
    __eq__, __ne__ = _by_numbers(operator.eq), _by_numbers(operator.ne)
    __lt__, __le__ = _by_numbers(operator.lt), _by_numbers(operator.le)
    __gt__, __ge__ = _by_numbers(operator.gt), _by_numbers(operator.ge)

    def member(self, name: str) -> object:
        numbers = release(self)
        named = dict(zip(("major", "minor", "micro"), numbers, strict=False))
        public = re.sub(r"\+.*", "", self)
        texts = {"base_version": public, "public": public}
        return {"release": numbers, "version": list(numbers), **named, **texts}.get(name)


class Installed(NamedTuple):
    torch: tuple[int, ...]
    torchvision: tuple[int, ...]
    numpy: tuple[int, ...]
    cuda: tuple[int, ...]
    label: str = ""
    """Such as `+cu130`, which PyTorch's own wheels have and conda's have not."""
    python: tuple[int, ...] = (3, PYTHON_MINORS[0], 0)

    @staticmethod
    def on_target() -> "Installed":
        torch, cuda = target().torch, target().cuda
        vision, numpy = python.torchvision_for(torch[:2]), releases(Library.NUMPY)[-1]
        return Installed(torch, (*vision, 0), (*numpy, 0), cuda, "+cu{}{}".format(*cuda))

    def variants(self) -> list["Installed"]:
        """The machines that have these releases."""
        pythons = (self._replace(python=(3, minor, 0)) for minor in PYTHON_MINORS)
        return [*pythons, self._replace(label="")]

    def release(self, library: Library) -> Release:
        major, minor, *_ = self.numbers(library)
        return major, minor

    def numbers(self, library: Library) -> tuple[int, ...]:
        return tuple(getattr(self, library))

    def with_release(self, library: Library, other: tuple[int, ...]) -> "Installed":
        """Without a label."""
        numbers: Any = (*other, 0)[: len(self.numbers(library))]
        return self._replace(label="", **{library.value: numbers})

    def version(self, library: Library) -> str:
        has_label = library in (Library.TORCH, Library.TORCHVISION)
        text = dotted(self.numbers(library)) + self.label * has_label
        is_parsed = library is Library.TORCH and self.torch >= _COMPARES_AS_VERSION
        return Version(text) if is_parsed else text

    def title(self, library: Library) -> str:
        return f"{TITLES[library]} {dotted(self.release(library))}"

    def has(self, name: str) -> bool | None:
        """What `hasattr` says."""
        library = python.library_of(name)
        exists = python.resolve(name, self.release(library)).exists if library else None
        return self.is_stub(name) or exists

    def is_object(self, name: str) -> bool:
        """Whether it is known to be a module, a class or a function."""
        library = python.library_of(name)
        release = self.release(library) if library else None
        return bool(
            release and (python.is_module(name, release) or python.signatures(name, release))
        )

    def is_stub(self, name: str) -> bool:
        return python.is_stub(name, self.release(Library.TORCH))
