"""The versions that a run is for, given the flags, the settings and the interpreter."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from migrator.catalogue.index import Library, releases
from migrator.core.errors import MigrateError
from migrator.core.regex import lazy_regex
from migrator.core.target import Release, Target, dotted

# The first release without TH. The rewritten forms are not proved on older ones.
_OLDEST_TARGET = (1, 11)
# No wheel of these can be had, so the index lacks them.
_BEFORE_INDEX = ((0, 1), (0, 2), (0, 3), (0, 4))
_VERSION = lazy_regex(r"v?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4}))?(?:[.+_a-z-][\w.+-]*)?")


class Versions(NamedTuple):
    torch: str | None = None
    cuda: str | None = None
    from_torch: str | None = None


def chosen_target(given: Versions, installed: Versions, note: Callable[[str], None]) -> Target:
    """`installed` fills in what is not `given`, and then the newest known does."""
    every_torch = releases(Library.TORCH)
    torches = [release for release in every_torch if release >= _OLDEST_TARGET]
    torch = _choose("--target-torch", "PyTorch", given.torch, installed.torch, torches, note)
    cuda = _choose(
        "--target-cuda", "CUDA", given.cuda, installed.cuda, releases(Library.CUDA), note
    )
    written_for = None
    if given.from_torch is not None:
        known = [*_BEFORE_INDEX, *every_torch]
        written_for = _choose("--from-torch", "PyTorch", given.from_torch, None, known, note)[:2]
    return Target(torch, cuda[:2], written_for)


def _choose(
    flag: str,
    product: str,
    given: str | None,
    installed: str | None,
    known: Sequence[Release],
    note: Callable[[str], None],
) -> tuple[int, int, int]:
    text = installed if given is None else given
    if text is None:
        return (*known[-1], 0)
    found = _VERSION.fullmatch(text.strip())
    release = (int(found[1]), int(found[2])) if found else None
    if found and release and release in known:
        return (*release, int(found[3] or 0))
    if release and (given is None or release > known[-1]):
        nearest = max((other for other in known if other < release), default=known[0])
        which = "the newest" if release > known[-1] else "the nearest"
        note(f"{product} {text} is not known; using {dotted(nearest)}, {which} that is")
        return (*nearest, 0)
    listed = ", ".join(map(dotted, known))
    raise MigrateError(f"{flag}: unknown version '{text}'. The known ones are {listed}.")
