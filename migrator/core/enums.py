"""Kinds of enumeration."""

from enum import Enum


class HashedEnum(Enum):
    """For members that are often keys. `Enum` itself works out each hash in Python."""

    __hash__ = object.__hash__


class StrEnum(str, Enum):
    """Python 3.10 has none."""

    __str__ = str.__str__
