"""What the suppression comments of a run silence, and which of them are faulty or idle.

They are read from the files as they were at the start, so that no fix can move one off its line.
"""

from collections.abc import Collection, Iterator
from pathlib import Path

from migrator.adoption.comments import FORMS, Suppression, suppressions_in
from migrator.catalogue.entries import Catalogue, Rule
from migrator.core.errors import did_you_mean, nearest
from migrator.core.fixes import Delete, Edit, Fix, Match, Move
from migrator.core.paths import shown
from migrator.engine.workspace import Place, Workspace

UNUSED = "unused-suppression"
INVALID = "invalid-suppression"


class Suppressions:
    def __init__(self, catalogue: Catalogue) -> None:
        self._known = catalogue.known_as
        self._by_file: dict[Path, list[Suppression]] = {}
        self._used: set[tuple[Path, Suppression]] = set()

    def silences(self, files: Workspace, rule: str, place: Place) -> bool:
        """`place` is in the original file."""
        return any(s.rule in self._known for s in self._at(files, rule, place, place.offset))

    def objection(self, files: Workspace, match: Match, fix: Fix, version: int) -> str:
        """Why the fix must not be made: it would change a line or a file that is suppressed."""
        stretches = [(match.path, match.span.start, match.span.start)]
        for change in fix.changes:
            if isinstance(change, Edit):
                stretches.append((change.path, change.start, max(change.start, change.end - 1)))
            elif isinstance(change, Move | Delete):
                stretches.append((change.path, 0, 0))
        objections = []
        for path, start, last in stretches:
            place = files.to_original(Place(path, start), version)
            if self._in(files, place.path):
                end = files.to_original(Place(path, last), version).offset
                objections += [
                    f"The fix is made whole or not at all, and the comment at "
                    f"{shown(place.path)}:{found.line} holds it back."
                    for found in self._at(files, match.rule, place, end)
                ]
        return next(iter(objections), "")

    def any_in(self, files: Workspace) -> bool:
        return any(self._in(files, path) for path in files.originals)

    def faults(
        self, files: Workspace, paths: Collection[Path], rules: Collection[Rule]
    ) -> Iterator[Match]:
        """Call it last. `paths` are the files in which `rules` all ran to the end."""
        enabled = {rule.name for rule in rules}
        ran = {rule.name for rule in rules if rule.family not in ("verify", "adoption")}
        for path in paths:
            for found in self._in(files, path):
                if found.rule not in self._known:
                    if INVALID in enabled:
                        yield Match(path, found.span, self._fault(found), rule=INVALID)
                elif found.rule in ran and (path, found) not in self._used and UNUSED in enabled:
                    where = "on this line" if found.form == "ignore" else "in this file"
                    message = f"`{found.rule}` finds nothing to suppress {where}"
                    yield Match(path, found.span, message, rule=UNUSED)

    def _fault(self, found: Suppression) -> str:
        if found.form not in FORMS:
            return f"unknown directive '{found.form}'.{did_you_mean(found.form, FORMS)}"
        if not found.rule:
            return f"`{found.form}` needs rule names in brackets"
        return f"unknown rule '{found.rule}'.{did_you_mean(found.rule, self._known)}"

    def _at(self, files: Workspace, rule: str, place: Place, last: int) -> list[Suppression]:
        """Those of `rule`, and those that misspell it: a typo must not let a fix through."""
        if not (listed := self._in(files, place.path)):
            return []
        source = files.originals[place.path]
        lines = source.position(place.offset)[0], source.position(max(place.offset, last))[0]
        found = [
            each for each in listed if each.covers(*lines) if self._meant(each) in self._known[rule]
        ]
        self._used.update((place.path, each) for each in found)
        return found

    def _meant(self, found: Suppression) -> str | None:
        return found.rule if found.rule in self._known else nearest(found.rule, self._known)

    def _in(self, files: Workspace, path: Path) -> list[Suppression]:
        if path not in self._by_file:
            source = None if path in files.texts else files.originals.get(path)
            self._by_file[path] = list(suppressions_in(source)) if source else []
        return self._by_file[path]
