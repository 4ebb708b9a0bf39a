"""What the target has lost of a Python name, and how to say it."""

from collections.abc import Callable
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from migrator.catalogue import index
from migrator.catalogue.history import TITLES
from migrator.catalogue.index import Kind, Library, python
from migrator.catalogue.successors import is_listed
from migrator.catalogue.target import target
from migrator.core.target import Release, dotted

FFI = "torch.utils.ffi"
"""The index has its file until 1.11, but importing it raised from 1.0 on."""
_OPERATORS = "torch.ops.aten."


class What(Enum):
    NAME = auto()
    MODULE = auto()
    """The name may remain, but it cannot be imported."""
    CALL = auto()
    """The name remains, and takes other arguments."""


class Loss(NamedTuple):
    library: Library | None
    """None for Python's standard library."""
    name: str
    release: Release
    """The first that does not accept the use."""
    what: What = What.NAME

    @property
    def message(self) -> str:
        if self.library is None:
            return f"`{self.name}` was removed in Python {dotted(self.release)}"
        when = f"{TITLES[self.library]} {dotted(self.release)}"
        if self.what is What.CALL:
            return f"`{self.name}` does not take these arguments since {when}"
        if self.what is What.MODULE:
            return f"`{self.name}` is not a module since {when}"
        is_exact = self.release > index.releases(self.library)[0]
        return f"`{self.name}` was removed {'in' if is_exact else 'by'} {when}"


def target_release(library: Library) -> Release:
    return _release_for(library, target().torch[:2])


@cache
def _release_for(library: Library, torch: Release) -> Release:
    known = index.releases(library)
    if library is Library.TORCH:
        return max((release for release in known if release <= torch), default=known[0])
    return python.torchvision_for(torch) if library is Library.TORCHVISION else known[-1]


def exists(name: str) -> bool | None:
    """In the target. Whatever is no library's name is taken to."""
    library = python.library_of(name)
    return python.resolve(name, target_release(library)).exists if library else True


def loss_of(name: str) -> Loss | None:
    library = python.library_of(name)
    return _loss_of(library, name, target_release(library)) if library else None


@cache
def _loss_of(library: Library, name: str, release: Release) -> Loss | None:
    if name.startswith((_OPERATORS, "aten::")):
        found = index.entry(library, Kind.OPERATOR, name.replace(_OPERATORS, "aten::"))
        went = found.went_in(release) if found else None
    else:
        went = python.went_in(name, release)
    # The tables also hold names that went before the index begins.
    if name == FFI or (not went and is_listed(name) and not python.ever_had(name)):
        went = index.releases(library)[0]
    return Loss(library, name, went) if went else None


def loss_of_operator(name: str) -> Loss | None:
    """For one that is spelled as in `aten::solve`."""
    return _loss_of(Library.TORCH, name, target_release(Library.TORCH))


def loss_of_module(name: str) -> Loss | None:
    """For a name that is imported as a module."""
    library = python.library_of(name)
    if library is None or exists(name) is not True:
        return loss_of(name)
    if python.is_module(name, target_release(library)):
        return None
    went = _end_of(library, lambda release: python.is_module(name, release))
    return Loss(library, name, went, What.MODULE) if went else None


def loss_of_call(name: str, counts: tuple[int, ...], keywords: tuple[str, ...]) -> Loss | None:
    """For a call that may pass any of `counts` positional arguments, besides `self`."""
    library = python.library_of(name)
    if library is None:
        return None
    return _loss_of_call(library, name, counts, keywords, target_release(library))


@cache
def _loss_of_call(
    library: Library, name: str, counts: tuple[int, ...], keywords: tuple[str, ...], now: Release
) -> Loss | None:
    def answers(release: Release) -> set[bool | None]:
        return {python.accepts(name, release, count, keywords) for count in counts}

    if answers(now) != {False}:
        return None
    went = _end_of(library, lambda release: True in answers(release))
    return Loss(library, name, went, What.CALL) if went else None


def has_changed(name: str) -> bool:
    """Whether any call of it may have stopped fitting."""
    library = python.library_of(name)
    return library is not None and _has_changed(library, name, target_release(library))


@cache
def _has_changed(library: Library, name: str, release: Release) -> bool:
    now = set(python.signatures(name, release))
    earlier = (python.signatures(name, old) for old in index.releases(library) if old < release)
    return bool(now) and not all(map(now.issuperset, earlier))


def _end_of(library: Library, holds: Callable[[Release], bool]) -> Release | None:
    """The release after the last one before the target in which it holds."""
    after = target_release(library)
    for release in reversed([each for each in index.releases(library) if each < after]):
        if holds(release):
            return after
        after = release
    return None
