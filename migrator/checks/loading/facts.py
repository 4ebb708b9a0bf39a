"""What the libclang worker finds in one translation unit, as plain data."""

from dataclasses import dataclass, field
from enum import Enum, auto

from migrator.syntax.cxx.tokens import Location, Words


@dataclass(frozen=True)
class ObjectUse:
    """Of a static object or a parameter. One that was read from tokens has only a name."""

    name: str
    place: Location
    usr: str = ""
    parameter: int | None = None


@dataclass(frozen=True)
class Passed:
    """An argument given by reference or by address: only the callee can tell if it is touched."""

    index: int
    use: ObjectUse
    by_address: bool


@dataclass(frozen=True)
class FunctionCall:
    """Of a function, or of a class's constructor. One that was read from tokens has no `usr`."""

    name: str
    place: Location
    usr: str = ""
    key: str = ""
    """Of the definition, if that is in the same translation unit."""
    count: int = 0
    arguments: Words = ()
    is_member: bool = False
    passed: tuple[Passed, ...] = ()
    touches_result: bool = True


@dataclass
class Body:
    """Code that runs as one: a function, or the initialiser of an object."""

    name: str
    place: Location
    end: int
    uses: list[ObjectUse] = field(default_factory=list)
    calls: list[FunctionCall] = field(default_factory=list)
    returned: list[ObjectUse] = field(default_factory=list)
    """The objects that it returns a reference or a pointer to."""


@dataclass(frozen=True)
class Definition:
    """Of a function."""

    name: str
    place: Location
    end: int
    usr: str
    key: str
    is_external: bool
    is_method: bool
    counts: range
    """How many arguments it takes."""


class Storage(Enum):
    NAMESPACE = auto()
    MEMBER = auto()
    LOCAL = auto()


@dataclass(frozen=True, eq=False)
class StaticObject:
    name: str
    place: Location
    usr: str
    storage: Storage
    is_external: bool
    is_thread_local: bool
    type: Words
    """As written, since libclang turns a type that it does not know into `int`."""
    value: Words
    is_dynamic: bool | None
    """None where an error hid the answer from libclang."""
    initialiser: Body


@dataclass(frozen=True)
class NamedType:
    """A class with the types of its bases and fields, or an alias with the type that it names."""

    name: str
    place: Location
    parameters: Words
    parts: tuple[Words, ...]
    key: str = ""
    """Of the body that initialises a class's members; empty for an alias."""
    has_runtime_constructor: bool = False


@dataclass
class Survey:
    objects: list[StaticObject] = field(default_factory=list)
    blocks: list[Body] = field(default_factory=list)
    """`TORCH_LIBRARY` blocks, and functions with the `constructor` attribute."""
    function_words: set[str] = field(default_factory=set)
    type_words: set[str] = field(default_factory=set)
    """The last words of the names that it defines."""
    bodies: dict[str, Body] = field(default_factory=dict)
    """By key: what the initialisers and blocks are known to call."""


def last_word(name: str) -> str:
    return name.rpartition("::")[2]


def may_name(written: str, qualified: str) -> bool:
    return f"::{qualified}".endswith(f"::{written}")
