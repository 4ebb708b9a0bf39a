"""`dynamic-global`: a hook or registry that another file's initialiser could use too early."""

import re
from collections.abc import Container, Iterator

from migrator.checks.loading.facts import Definition, StaticObject, Storage, last_word
from migrator.checks.loading.holdings import (
    ASSOCIATIVE,
    CALLBACK,
    SEQUENCE,
    holdings,
    is_dynamic,
    is_hook,
)
from migrator.checks.loading.hooks import with_hook_fix
from migrator.checks.loading.program import Program
from migrator.core.fixes import Match, Note
from migrator.program.cxx.scopes import lookup
from migrator.syntax.cxx.calls import Name, names
from migrator.syntax.cxx.declarations import declaration_at
from migrator.syntax.cxx.unit import Unit

_REGISTRY_WORD = re.compile(r"regist(ry|ries|ered)|hook|callback|factor(y|ies)|handler", re.I)


def exposed(program: Program, in_a_race: Container[StaticObject]) -> Iterator[Match]:
    for root, found in program.objects:
        if found.storage is Storage.LOCAL or found in in_a_race or "const" in found.type[:2]:
            continue
        if "inline" in found.type:
            continue  # each file that defines it constructs it before its own objects
        is_callback = is_hook(program, root, found)
        if (is_callback or _is_registry(program, root, found)) and is_dynamic(program, root, found):
            if way := _way_in(program, root, found, must_be_named=not is_callback):
                fate = "wipe the hook that it set" if is_callback else "drop what it registered"
                message = (
                    f"`{found.name}` is constructed at load, and other files can reach it: an "
                    f"initialiser of theirs may run first, and the constructor would then {fate}"
                )
                match = program.match("dynamic-global", root, found.place, message, *way)
                yield with_hook_fix(program, root, found, match)


def _is_registry(program: Program, root: Unit, found: StaticObject) -> bool:
    held = holdings(program, root, found)
    if not held or not any(part.is_a(ASSOCIATIVE, SEQUENCE, CALLBACK) for part in held):
        return False
    return (
        held[0].is_a(ASSOCIATIVE)
        or any(part.is_a(CALLBACK) for part in held)
        or bool(_REGISTRY_WORD.search(f"{found.name} {held[0].component.name}"))
    )


def _way_in(
    program: Program, root: Unit, found: StaticObject, *, must_be_named: bool
) -> list[Note]:
    """How another file gets at the object: by its name, or by a function that uses it."""
    project = program.project
    if program.unit(root, found.place) is not root:
        return []  # each file that includes the definition constructs it before its own objects
    others = [
        u for other in program.binary.roots if other is not root for u in project.closure(other)
    ]

    def elsewhere(name: str) -> list[Note] | None:
        uses = project.uses(dict.fromkeys(others), last_word(name))
        uses = [use for use in uses if "::" in name or use.access is None]
        notes = [Note(use.unit.path, use.offset, f"other files see `{name}`") for use in uses]
        return notes[:1] or (None if must_be_named else [])

    if found.is_external and (notes := elsewhere(found.name)) is not None:
        return notes or [program.note(root, found.place, "it has external linkage")]
    pending: list[tuple[str, list[Note]]] = [(found.name, [])]
    seen = {found.name}
    for name, chain in pending:
        is_global = not chain and found.storage is Storage.NAMESPACE
        for user in _users(program, root, last_word(name), is_global=is_global):
            longer = [program.note(root, user.place, f"`{user.name}` uses `{name}`"), *chain]
            if user.is_external and (notes := elsewhere(user.name)) is not None:
                return [*notes, *longer]
            if user.name not in seen:
                seen.add(user.name)
                pending.append((user.name, longer))
    return []


def _users(program: Program, root: Unit, word: str, *, is_global: bool) -> Iterator[Definition]:
    def is_namesake(use: Name) -> bool:
        declared = [declaration_at(use), *lookup(program.project, use)]
        return use.access is not None or any(d and d.scope is not None for d in declared)

    for function in program.all_functions(root):
        uses = names(program.unit(root, function.place), word)
        inside = (use for use in uses if function.place.offset < use.offset < function.end)
        if any(not (is_global and is_namesake(use)) for use in inside):
            yield function
