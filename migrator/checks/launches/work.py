"""A piece of work on the default stream."""

from collections.abc import Callable
from dataclasses import dataclass

from migrator.core.fixes import Change, Note, Span
from migrator.syntax.cxx.calls import Name

CURRENT = "at::cuda::getCurrentCUDAStream()"


@dataclass(frozen=True)
class Work:
    name: Name
    call: Span | None
    """The expression that does it; None if it goes on to the end of the block."""
    move: Callable[[], list[Change]] | None = None
    """To the current stream. Raises `Unfixable`, or is None, for work that has to stay."""
    is_launch: bool = False
    notes: tuple[Note, ...] = ()
    is_companion: bool = False
    """On a stream that the default one keeps in order, and no finding by itself."""
    stream: Span | None = None
    """Its argument for one. It is work only if that is the default stream."""

    @property
    def spelling(self) -> str:
        return "::".join((*self.name.scopes, self.name.word))
