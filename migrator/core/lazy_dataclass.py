"""Dataclasses that cost nothing until they are used."""

from dataclasses import dataclass
from threading import Lock
from typing import TYPE_CHECKING

__all__ = ["lazy_dataclass"]
_BUILDING = Lock()

if TYPE_CHECKING:
    from dataclasses import dataclass as lazy_dataclass
else:

    def lazy_dataclass(cls=None, /, **options):
        """As `dataclass`, but it writes and compiles the methods for the first instance.

        For a class that a hook imports and may not use. It can have no subclass and no slots.
        """
        if cls is None:
            return lambda cls: lazy_dataclass(cls, **options)
        is_built = False

        # Unlike `__init__`, this also runs for an instance that is copied or unpickled.
        def new(cls, /, *args, **kwargs):
            nonlocal is_built
            if not is_built:
                with _BUILDING:
                    is_built = is_built or bool(dataclass(cls, **options))
            return object.__new__(cls)

        cls.__new__ = staticmethod(new)
        cls.__init_subclass__ = classmethod(_refuse_subclass)
        return cls


def _refuse_subclass(cls: type) -> None:
    raise TypeError(f"the base of {cls.__name__} must be a plain dataclass, or it has no fields")
