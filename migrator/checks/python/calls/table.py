"""Which entries of the catalogue concern a Python name, for this target."""

from fnmatch import fnmatchcase
from functools import cache
from typing import NamedTuple

from migrator.catalogue.entries import CallRewrite, Rule, load_catalogue
from migrator.catalogue.index import Library, python, releases
from migrator.catalogue.index.stored import release_of
from migrator.catalogue.python_patterns import NewCall, OldCall, parse_new, parse_old
from migrator.checks.python.calls.borrowing import borrowed
from migrator.program.python.losses.loss import Loss, loss_of, target_release

CONSTRUCTOR = ".__init__"


class Entry(NamedTuple):
    rule: Rule
    rewrite: CallRewrite
    old: OldCall
    new: NewCall

    @property
    def loss(self) -> Loss | None:
        return None if self.rewrite.since else loss_of(self.old.name)

    @property
    def is_due(self) -> bool:
        if not self.rewrite.since:
            return self.loss is not None
        library, number = self.rewrite.since.split()
        return target_release(Library(library)) >= release_of(number)

    def with_self(self) -> tuple[OldCall, NewCall]:
        """The forms for `Base.__init__(self, ...)`."""
        old, new = self.rewrite.old, self.rewrite.new
        return parse_old(old.replace("(", "($self, ", 1)), parse_new(
            new.replace("(", "($self, ", 1)
        )


def entries_for(name: str) -> list[Entry]:
    return [entry for entry in _about(name) if entry.is_due] if name else []


def entries_for_method(word: str) -> list[Entry]:
    return [entry for entry in _methods().get(word, ()) if entry.is_due]


@cache
def _entries() -> list[Entry]:
    return [_entry(rule, call) for rule in load_catalogue().rules for call in rule.calls]


@cache
def _methods() -> dict[str, list[Entry]]:
    found: dict[str, list[Entry]] = {}
    for entry in _entries():
        if entry.rewrite.method:
            found.setdefault(_word(entry.old.name), []).append(entry)
    return found


@cache
def _about(name: str) -> list[Entry]:
    word = _word(name)
    namesakes = (entry for entry in _entries() if fnmatchcase(word, _word(entry.old.name)))
    own = [e for e in namesakes if is_same(name, f"{e.old.name.rpartition('.')[0]}.{word}")]
    return own or [_entry(rule, call) for rule, call in borrowed(name)]


def _entry(rule: Rule, call: CallRewrite) -> Entry:
    return Entry(rule, call, parse_old(call.old), parse_new(call.new))


def _word(name: str) -> str:
    return name.rpartition(".")[2]


@cache
def is_same(name: str, other: str) -> bool:
    """Whether they are two spellings of one thing, or were in some release."""
    library = python.library_of(name)
    if name == other or library is None or library is not python.library_of(other):
        return name == other
    found = ((python.resolve(name, r), python.resolve(other, r)) for r in releases(library))
    return any(first.exists and first == second for first, second in found)
