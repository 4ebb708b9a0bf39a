"""Python's attribute lookup in one release: `torch.nn.Conv2d.cuda` is `torch.nn.Module.cuda`.

An answer is yes, no or unknown. The release is that of the name's own library. A name is stored
where it is defined, under its shortest spelling, with its signatures or the details below.
"""

from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from migrator.catalogue.index import Kind, Library, entry, releases
from migrator.catalogue.index.stored import release_of
from migrator.core.target import Release

MODULE = "module"
CLASS = "class"
OPEN = "open"
"""A module or class that may have more names than are listed."""
ALIAS = "="
BASES = "<"
NEEDS_TORCH = "torch "
FAREWELL = "__farewell__"
"""The member under which a removed name keeps the error that it raises."""
_PACKAGES = {each.value: each for each in (Library.TORCH, Library.TORCHVISION, Library.NUMPY)}


class Found(NamedTuple):
    exists: bool | None
    name: str
    """Where it is defined; or else the spelling, up to the first part that was not found."""


def library_of(name: str) -> Library | None:
    return _PACKAGES.get(name.partition(".")[0])


@cache
def resolve(name: str, release: Release) -> Found:
    """A function that only raises to say that it was removed does not exist."""
    owner, _, word = name.rpartition(".")
    if not owner:
        return Found(True if library_of(name) else None, name)
    outer = resolve(owner, release)
    if not outer.exists:
        return outer
    scopes = _ancestors(outer.name, release)
    if is_module(owner, release):
        # `torch.autograd.gradcheck` is both a module and a function.
        scopes = [owner, *(scope for scope in scopes if _has_members(scope, release))]
    for scope in scopes:
        if (details := _details(f"{scope}.{word}", release)) is not None:
            return Found(True, next(_marked(details, ALIAS), f"{scope}.{word}"))
        if word == "__init__" and not _is_closed(scope, release):
            # A decorator or a metaclass may have given it a constructor.
            break
    is_listed = not word.startswith("__") or word == "__init__"
    is_closed = is_listed and all(_is_closed(scope, release) for scope in scopes)
    if word == "__init__" and is_closed:
        return Found(True, "object.__init__")
    return Found(False if is_closed else None, name)


def is_module(name: str, release: Release) -> bool:
    """Whether `import name` finds a file. `torch.tensor` was a module as well as a function."""
    return MODULE in (_details(name, release) or ())


def went_in(name: str, target: Release) -> Release | None:
    """The release that dropped it, if an earlier one had it and the target is sure to lack it."""
    library, went = library_of(name), None
    if library is None or resolve(name, target).exists is not False:
        return None
    for release in reversed([each for each in releases(library) if each <= target]):
        exists = resolve(name, release).exists
        if exists:
            return went
        went = release if exists is False else went
    return None


def ever_had(name: str) -> bool:
    library = library_of(name)
    return library is not None and any(resolve(name, each).exists for each in releases(library))


def farewell(name: str) -> str:
    """The library's own last advice on a name that it removed, if it gave any."""
    library = library_of(name)
    found = entry(library, Kind.PYTHON, f"{name}.{FAREWELL}") if library else None
    return found.signatures(found.releases[-1])[0] if found else ""


def is_stub(name: str, release: Release) -> bool:
    """Whether it can still be imported and looked up, and only raises when it is called."""
    is_torch = library_of(name) is Library.TORCH
    return is_torch and _details(f"{name}.{FAREWELL}", release) is not None


def signatures(name: str, release: Release) -> tuple[str, ...]:
    """Such as `(input, dim=, *, out=)`, without `self`; of a class, its constructor's."""
    found = resolve(name, release)
    if found.name == "object.__init__":
        return ("()",)
    details = (found.exists and _details(found.name, release)) or ()
    if CLASS in details:
        return signatures(f"{found.name}.__init__", release)
    return tuple(detail for detail in details if detail.startswith("("))


def accepts(name: str, release: Release, positional: int, keywords: Collection[str]) -> bool | None:
    """Whether a call with so many positional arguments and these keywords binds, types aside.

    A stub may list fewer forms than the compiled function takes, so report a call only if an
    earlier release accepts it.
    """
    known = signatures(name, release)
    return any(_binds(each, positional, set(keywords)) for each in known) if known else None


@cache
def torchvision_for(torch: Release) -> Release:
    """The newest release that was made for this PyTorch or an older one."""
    known = releases(Library.TORCHVISION)
    fitting = (
        release
        for release in known
        for needed in _marked(_details(Library.TORCHVISION, release) or (), NEEDS_TORCH)
        if release_of(needed) <= torch
    )
    return max(fitting, default=known[0])


@cache
def _details(name: str, release: Release) -> tuple[str, ...] | None:
    library = library_of(name)
    found = entry(library, Kind.PYTHON, name) if library else None
    return found.signatures(release) if found and found.exists_in(release) else None


def _marked(details: Collection[str], mark: str) -> Iterator[str]:
    return (detail.removeprefix(mark) for detail in details if detail.startswith(mark))


@cache
def _ancestors(name: str, release: Release) -> list[str]:
    """Itself first, and each class before its bases."""
    bases = "".join(_marked(_details(name, release) or (), BASES)).split()
    order = [name, *(each for base in bases for each in _ancestors(base, release))]
    return list(dict.fromkeys(reversed(order)))[::-1]


@cache
def _has_members(name: str, release: Release) -> bool:
    return not {MODULE, CLASS}.isdisjoint(_details(name, release) or ())


def _is_closed(name: str, release: Release) -> bool:
    return _has_members(name, release) and OPEN not in (_details(name, release) or ())


def _binds(signature: str, positional: int, keywords: set[str]) -> bool:
    parameters = signature[1:-1].replace(",", " ").split()
    only_positional = parameters.index("/") if "/" in parameters else 0
    parameters = [each for each in parameters if each != "/"]
    places = next((n for n, each in enumerate(parameters) if each[0] == "*"), len(parameters))
    if positional > places and "*args" not in parameters:
        return False
    filled = min(positional, places)
    named = {each.rstrip("=") for each in parameters[max(filled, only_positional) :]}
    required = {each for each in parameters[filled:] if each.isidentifier()}
    is_given_twice = any(p.rstrip("=") in keywords for p in parameters[only_positional:filled])
    takes_all = keywords <= named or "**kwargs" in parameters
    return takes_all and required <= keywords & named and not is_given_twice
