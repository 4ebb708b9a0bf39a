"""`init-order`: a static initialiser touches an object that another file has yet to construct."""

from collections.abc import Iterator
from dataclasses import dataclass

from migrator.checks.loading.facts import ObjectUse, StaticObject
from migrator.checks.loading.holdings import is_dynamic, is_hook
from migrator.checks.loading.hooks import with_hook_fix
from migrator.checks.loading.program import Frame, Program, title
from migrator.core.fixes import Match, Note
from migrator.syntax.cxx.unit import Unit

_MAX_FORWARDS = 8


@dataclass(frozen=True)
class Race:
    start: Frame
    chain: tuple[Note, ...]
    owner: Unit
    target: StaticObject


def races(program: Program) -> list[Race]:
    found: dict[tuple[int, StaticObject], Race] = {}
    for number, frames in enumerate(program.initialisers):
        for frame in frames:
            for user, use, chain in _touches(program, frame, _MAX_FORWARDS):
                owner, target = program.object_of(user, use) or (frames[0].root, None)
                if target and _is_apart(program, frames[0].root, owner, target):
                    found.setdefault((number, target), Race(frames[0], chain, owner, target))
    return list(found.values())


def reported(program: Program, race: Race) -> Match:
    name, start = race.target.name, race.start
    outcome = "it then works on an unconstructed object, and the constructor undoes any write"
    if is_hook(program, race.owner, race.target):
        outcome = "the hook is still empty then, and its constructor wipes whatever was assigned"
    message = (
        f"{title(start.body)} uses `{name}`, which {race.owner.path.name} may not have "
        f"constructed yet: {outcome}"
    )
    defined = program.note(race.owner, race.target.place, f"`{name}` is constructed here, at load")
    match = program.match("init-order", start.root, start.body.place, message, *race.chain, defined)
    return with_hook_fix(program, race.owner, race.target, match)


def _is_apart(program: Program, root: Unit, owner: Unit, target: StaticObject) -> bool:
    # An inline variable is constructed by the first of the files that define it.
    is_shared = target.is_external and any(
        own.usr == target.usr for own in program.survey(root).objects
    )
    return owner is not root and not is_shared and is_dynamic(program, owner, target)


def _touches(
    program: Program, frame: Frame, forwards: int
) -> Iterator[tuple[Unit, ObjectUse, tuple[Note, ...]]]:
    """The objects and parameters that a body reads or writes, by name or through a reference."""

    def noted(inside: Frame, use: ObjectUse) -> tuple[Note, ...]:
        return (*inside.chain, program.note(inside.root, use.place, f"uses `{use.name}`"))

    for use in frame.body.uses:
        yield frame.root, use, noted(frame, use)
    for call in frame.body.calls if forwards else ():
        callees = program.callees(frame, call)
        for callee in callees if call.touches_result else ():
            for use in callee.body.returned:
                if use.parameter is None:
                    yield callee.root, use, noted(callee, use)
        for passed in call.passed:
            inner = (c for f in callees for c in _touches(program, f, forwards - 1))
            chain = next((chain for _, use, chain in inner if use.parameter == passed.index), None)
            if chain is not None or not (callees or passed.by_address):
                yield frame.root, passed.use, (*noted(frame, passed.use), *(chain or ()))
