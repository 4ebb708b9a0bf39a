"""The errors that reach the user, and the exit statuses."""

from collections.abc import Iterable
from enum import IntEnum


class ExitStatus(IntEnum):
    CLEAN = 0
    WORK_REMAINS = 1
    ERROR = 2


class MigrateError(Exception):
    """Bad usage, bad configuration or a failed write. The message names the cause."""

    def __init__(self, message: str, details: Iterable[str] = ()) -> None:
        """`details` are lines to show below it, such as the end of a program's output."""
        self.message, self.details = message, tuple(details)
        super().__init__("\n".join([message, *self.details]))


class UnreadableSource(Exception):
    """One file cannot be analysed. The message says why; the other files go on."""


def cause_of(error: OSError) -> str:
    return (error.strerror or str(error)).lower()


def nearest(word: str, choices: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, list(choices), n=1)), None)


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    found = nearest(word, choices)
    return f" Did you mean '{found}'?" if found else ""
