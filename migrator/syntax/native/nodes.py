"""What the readers give."""

from dataclasses import dataclass, field

from migrator.core.fixes import Span


@dataclass(eq=False)
class Statement:
    keyword: str
    """A CMake command, a directive of make, `rule`, `recipe`, or a reserved word of the shell."""
    span: Span
    value: Span
    """What a variable gets, without what it keeps; a test; or else the whole statement."""
    words: tuple[Span, ...] = ()
    variable: str = ""
    """The one that is assigned, or that a loop counts with."""
    appends: bool = False
    joint: str = ""
    """The shell's operator before it, such as `&&`."""
    branches: "tuple[tuple[Block, int], ...]" = ()


@dataclass(eq=False)
class Block:
    span: Span
    arms: "list[tuple[Statement, Body]]" = field(default_factory=list)
    """Each branch, with the statement that opens it."""


Body = list[Statement | Block]


def assigns(body: Body, variable: str) -> bool:
    return any(isinstance(line, Statement) and line.variable == variable for line in body)
