"""What took the place of a Python name, by the tables of the general rule."""

from typing import NamedTuple

from migrator.catalogue.entries import load_catalogue

RULE = "python-removed-name"


class Successor(NamedTuple):
    """Only one of its fields is set."""

    moved: str = ""
    """A full name. In a module's, a colon or nothing follows the part that has to be imported."""
    value: str = ""
    """An expression that needs no import."""
    advice: str = ""

    @property
    def help(self) -> str:
        return self.advice or f"Use `{self.value or self.moved.replace(':', '.')}`."


def successor(name: str) -> Successor | None:
    """The entry for the name itself, or else for the nearest module or class that held it."""
    rule = load_catalogue().named(RULE)
    if name in rule.values:
        return Successor(value=rule.values[name])
    owner = name
    while owner:
        if owner in rule.moved:
            return Successor(moved=rule.moved[owner] + name.removeprefix(owner))
        if owner in rule.advice:
            return Successor(advice=rule.advice[owner])
        owner = owner.rpartition(".")[0]
    return None


def is_listed(name: str) -> bool:
    rule = load_catalogue().named(RULE)
    return name in rule.values or name in rule.moved or name in rule.advice
