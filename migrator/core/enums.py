"""Enumerations whose members are their text."""

from enum import Enum


class StrEnum(str, Enum):
    """Python 3.10 has none."""

    __str__ = str.__str__
