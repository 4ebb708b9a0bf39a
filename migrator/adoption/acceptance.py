"""Findings that the user has accepted, by a comment or in a baseline: not fixed, not reported."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from migrator.adoption.suppressions import Suppressions
from migrator.catalogue.entries import Catalogue, Rule
from migrator.core.fixes import Fix
from migrator.core.paths import shown
from migrator.engine.records import Plan, Record
from migrator.engine.workspace import Place, Workspace

if TYPE_CHECKING:
    from migrator.adoption.baseline import Baseline

_UNREADABLE = "unreadable-file"


class Acceptance:
    def __init__(self, catalogue: Catalogue, baseline: "Baseline | None") -> None:
        self._suppressions = Suppressions(catalogue)
        self._baseline = baseline
        self._names = catalogue.known_as
        # Kept from pass to pass: a shared fix can be offered again by only some of its files.
        self._vetoed: dict[Fix, str] = {}
        self._accepted: set[tuple[str, Place]] = set()

    @property
    def count(self) -> int:
        return len(self._accepted)

    def watches(self, files: Workspace) -> bool:
        return self._baseline is not None or self._suppressions.any_in(files)

    def veto(self, files: Workspace, records: Iterable[Record]) -> Mapping[Fix, str]:
        """The fixes that must not be made. One accepted finding holds back all of a shared fix."""
        if not self.watches(files):
            return {}
        checked: set[tuple[Fix, str]] = set()
        for record in records:
            match, fix = record.match, record.match.fix
            if fix is None:
                # The comment has done its work, even if a later pass loses the finding.
                self._suppressions.silences(files, match.rule, _origin(files, record))
            elif reason := self._reason(files, record):
                place = _origin(files, record)
                line, _ = files.originals[place.path].position(place.offset)
                self._vetoed[fix] = (
                    "The fix is made whole or not at all, and its part at "
                    f"{shown(place.path)}:{line} is {reason}."
                )
            elif (fix, match.rule) not in checked:
                checked.add((fix, match.rule))
                if objection := self._suppressions.objection(files, match, fix, record.version):
                    self._vetoed.setdefault(fix, objection)
        return self._vetoed

    def settle(self, plan: Plan, selected: Collection[Path], rules: Collection[Rule]) -> None:
        """Set the accepted findings aside, and add those about the comments themselves."""
        files = plan.workspace
        plan.records = [self._settled(files, record) for record in plan.records]
        unfinished = {*plan.errors, *files.unreadable}
        # Most rules have their say on an ffi extension only once it is ported.
        unfinished |= {path for path, extension in files.extensions.items() if extension.uses_ffi}
        examined = sorted(files.selected.intersection(selected) - unfinished)
        faults = list(self._suppressions.faults(files, examined, rules))
        plan.records += [self._settled(files, Record(match, version=0)) for match in faults]
        if self._baseline and any(rule.name == _UNREADABLE for rule in rules):
            for path in list(files.unreadable):
                if self._baseline.accepts(_UNREADABLE, path, "", 0):
                    files.skipped[path] = f"not examined: {files.unreadable.pop(path)}"
                    self._accepted.add((_UNREADABLE, Place(path, 0)))

    def _settled(self, files: Workspace, record: Record) -> Record:
        match = record.match
        if record.planned or match.kept or not (reason := self._reason(files, record)):
            return record
        self._accepted.add((match.rule, _origin(files, record)))
        message = f"`{match.rule}` is {reason}"
        return replace(record, match=replace(match, message=message, fix=None, kept=True))

    def _reason(self, files: Workspace, record: Record) -> str:
        rule, place = record.match.rule, _origin(files, record)
        if (source := files.originals.get(place.path)) is None:
            return ""
        if self._suppressions.silences(files, rule, place):
            return "suppressed by a comment"
        if self._baseline is not None:
            line = source.line(source.position(place.offset)[0])
            accepts = self._baseline.accepts
            if any(accepts(name, place.path, line, place.offset) for name in self._names[rule]):
                return f"accepted in {self._baseline.name}"
        return ""


def _origin(files: Workspace, record: Record) -> Place:
    return files.to_original(Place(record.match.path, record.match.span.start), record.version)
