"""What a version test may meet besides plain texts, numbers and lists."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from migrator.catalogue.index import Library
from migrator.syntax.python.tree import Tree


class UnknownError(Exception):
    """The value depends on more than what is installed."""


class RaisedError(UnknownError):
    """Python itself would raise."""

    def __init__(self, cause: Exception) -> None:
        super().__init__()
        self.cause = cause
        self.node: ast.expr | None = None
        """The innermost expression that fails."""


class Opaque:
    def __eq__(self, other: object) -> bool:
        raise UnknownError

    def __bool__(self) -> bool:
        raise UnknownError

    def __hash__(self) -> int:
        raise UnknownError

    def __repr__(self) -> str:
        raise UnknownError


@dataclass(eq=False, repr=False)
class Named(Opaque):
    """A builtin, or a module or function by the name under which `importer` imports it."""

    name: str
    importer: Tree


@dataclass(eq=False, repr=False)
class Function(Opaque):
    tree: Tree
    node: ast.FunctionDef


@dataclass(frozen=True)
class Frame:
    tree: Tree
    given: Mapping[ast.AST, object] = field(default_factory=dict)
    """The values of parameters and of a comprehension's variables, by their bindings."""


class Read(NamedTuple):
    """A look at what is installed, which need not be at a library's version."""

    library: Library | None = None
    version: str | None = None
