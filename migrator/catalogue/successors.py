"""What took the place of a Python name: by the general rule's tables, or else by the index."""

from typing import NamedTuple

from migrator.catalogue.entries import Rule, load_catalogue
from migrator.catalogue.index import python, releases

RULE = "python-removed-name"
STANDARD_RULE = "python-standard-library"


class Successor(NamedTuple):
    moved: str = ""
    """A full name. In the standard library, a colon parts a module from its member."""
    value: str = ""
    """An expression that needs no import."""
    advice: str = ""

    @property
    def help(self) -> str:
        new = self.value or self.moved.replace(":", ".")
        return self.advice or (new and f"Use `{new}`.")


def successor(name: str) -> Successor:
    """The entry for the name itself, or else for the nearest module that held it."""
    rule = _rule_for(name)
    if is_listed(name):
        return Successor(*(t.get(name, "") for t in (rule.moved, rule.values, rule.advice)))
    if other := _other_spelling(name):
        return Successor(other)
    for owner in _owners(name):
        if owner in rule.moved:
            return Successor(rule.moved[owner] + name.removeprefix(owner))
        if owner in rule.advice:
            return Successor(advice=rule.advice[owner])
    return Successor()


def is_listed(name: str) -> bool:
    rule = _rule_for(name)
    return name in rule.values or name in rule.moved or name in rule.advice


def _rule_for(name: str) -> Rule:
    return load_catalogue().named(RULE if python.library_of(name) else STANDARD_RULE)


def _owners(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:count]) for count in range(len(parts) - 1, 0, -1)]


def _other_spelling(name: str) -> str:
    """`numpy.pad` for `numpy.lib.pad`: a package above always had the very same object."""
    library = python.library_of(name)
    known = releases(library) if library else ()
    having = [release for release in known if python.resolve(name, release).exists]
    for owner in reversed(_owners(name)[1:]) if having else ():
        other = f"{owner}.{name.rpartition('.')[2]}"
        if python.resolve(other, known[-1]).exists and all(
            python.resolve(other, release) == python.resolve(name, release) for release in having
        ):
            return other
    return ""
