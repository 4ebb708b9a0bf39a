"""When a name came and went, by the index, whichever library and language it belongs to."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from migrator.catalogue.index import Kind, Library, entry, names, python, releases
from migrator.core.regex import lazy_regex
from migrator.core.target import Release

TITLES = {
    Library.TORCH: "PyTorch",
    Library.TORCHVISION: "torchvision",
    Library.NUMPY: "NumPy",
    Library.CUDA: "CUDA",
}
_SHORT_FORMS = {
    "np": "numpy",
    "ndarray": "numpy.ndarray",
    "Tensor": "torch.Tensor",
    "nn": "torch.nn",
    "F": "torch.nn.functional",
}
# Where a name that is written with too few scopes is looked for.
_OPENED = ("at::", "at::Tensor::", "at::cuda::", "torch::", "cudaDeviceProp::")
_IMPORTED = ("torch.", "torch.Tensor.", "torch.nn.", "torch.nn.functional.", "numpy.")
_HEADER = lazy_regex(r"[\w./+-]+\.(h|hpp|cuh)")


class History(NamedTuple):
    library: Library
    kind: Kind
    name: str
    releases: tuple[Release, ...]
    """Those that have it."""
    went_in: Release | None
    """None if the newest release has it, or may have."""

    @property
    def lost_forms_in(self) -> Release | None:
        """The last release in which a C++ function stopped taking some number of arguments."""
        found = entry(self.library, self.kind, self.name) if self.kind is Kind.CXX else None
        losses = (
            after
            for before, after in pairwise(self.releases)
            if found and found.counts(after) and found.counts(before) - found.counts(after)
        )
        return max(losses, default=None)


def number(release: Release) -> str:
    return f"{release[0]}.{release[1]}"


def history(library: Library, kind: Kind, name: str) -> History | None:
    known = releases(library)
    if kind is Kind.PYTHON:
        having = tuple(r for r in known if python.resolve(name, r).exists)
        went = python.went_in(name, known[-1])
    else:
        found = entry(library, kind, name)
        having, went = (found.releases, found.went_in(known[-1])) if found else ((), None)
    return History(library, kind, name, having, went) if having else None


def in_any_library(kind: Kind, name: str) -> list[History]:
    libraries = filter(None, [python.library_of(name)]) if kind is Kind.PYTHON else Library
    return [found for library in libraries if (found := history(library, kind, name))]


def is_header(spelling: str) -> bool:
    return bool(_HEADER.fullmatch(spelling))


def in_full(spelling: str) -> str:
    """`numpy.float` for `np.float`."""
    first, dot, rest = spelling.partition(".")
    is_short = dot and not is_header(spelling)
    return _SHORT_FORMS.get(first, first) + dot + rest if is_short else spelling


def exactly(spelling: str) -> list[History]:
    """What it names as it is written. A macro that became a function has not gone."""
    if is_header(spelling):
        return in_any_library(Kind.HEADER, spelling) or list(_headers_ending_in(spelling))
    if "." in spelling:
        return in_any_library(Kind.PYTHON, in_full(spelling))
    kinds = (Kind.MACRO, Kind.CXX, Kind.OPERATOR)
    found = [each for kind in kinds for each in in_any_library(kind, spelling)]
    if not found:
        return []
    having = {r for each in found if each.library is found[0].library for r in each.releases}
    last = max((e for e in found if e.library is found[0].library), key=lambda e: e.releases[-1])
    return [last._replace(releases=tuple(sorted(having)))]


def meanings(spelling: str, *, is_cxx: bool = False) -> list[History]:
    """What it names as it is written, or else with the usual scopes before it."""
    if (found := exactly(spelling)) or is_header(spelling) or python.library_of(in_full(spelling)):
        return found
    if "." in spelling:
        return exactly(f"torch.Tensor.{spelling.rpartition('.')[2]}")
    found = next(filter(None, (exactly(scope + spelling) for scope in _OPENED)), [])
    if not is_cxx and ":" not in spelling:
        found += next(filter(None, (exactly(module + spelling) for module in _IMPORTED)), [])
    # Nearly any word is the name of something in some inner scope.
    return found or [each for each in _declared_anywhere(spelling) if each.went_in][:3]


def _headers_ending_in(spelling: str) -> Iterator[History]:
    for library in Library:
        for name in names(library, Kind.HEADER):
            if name.endswith(f"/{spelling}") or ("/" in name and spelling.endswith(f"/{name}")):
                yield from exactly(name)


def _declared_anywhere(spelling: str) -> Iterator[History]:
    for library in Library:
        for name in sorted(
            (n for n in names(library, Kind.CXX) if n.endswith(f"::{spelling}")), key=len
        ):
            yield from exactly(name)
