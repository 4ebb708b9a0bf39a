"""One pass: which of the offered fixes can be made together, without adding a syntax error."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from migrator.core.edits import EditSet, consistent
from migrator.core.errors import UnreadableSource
from migrator.core.fixes import Edit, FileOperation, Fix, Objection, Unfixable, Withheld
from migrator.engine.workspace import Document, Trial, Workspace
from migrator.syntax.cxx.unit import Unit

_BROKE_SYNTAX = Objection(
    Withheld.BROKEN_REWRITE, "The rewrite did not parse, so it was dropped. Port this by hand."
)
_ByFile = dict[Path, list[Edit]]


@dataclass
class Selection:
    fixes: list[Fix] = field(default_factory=list)
    edits: _ByFile = field(default_factory=dict)
    trials: dict[Path, Trial] = field(default_factory=dict)
    refused: dict[Fix, Objection] = field(default_factory=dict)

    @property
    def operations(self) -> list[FileOperation]:
        changes = (change for fix in self.fixes for change in fix.changes)
        return list(dict.fromkeys(c for c in changes if isinstance(c, FileOperation)))

    @property
    def is_empty(self) -> bool:
        return not self.trials and not self.operations


def select(workspace: Workspace, offered: Iterable[Fix]) -> Selection:
    """A fix that clashes with an earlier one waits for the next pass."""
    refused = {}
    candidates: dict[Fix, _ByFile] = {}
    for fix in offered:
        try:
            candidates[fix] = _by_file(fix)
        except Unfixable as reason:
            refused[fix] = Objection(Withheld.BROKEN_REWRITE, str(reason))
    while True:
        fixes, edits = _compatible(candidates)
        trials = {path: workspace.trial(path, listed) for path, listed in edits.items()}
        culprits = [
            fix
            for path, trial in trials.items()
            if _breaks_syntax(workspace.documents[path], edits[path], trial)
            for fix in _culprits(workspace, path, {f: candidates[f].get(path, []) for f in fixes})
        ]
        if not culprits:
            return Selection(fixes, edits, trials, refused)
        for fix in culprits:
            refused[fix] = _BROKE_SYNTAX
            candidates.pop(fix, None)


def _by_file(fix: Fix) -> _ByFile:
    edits = defaultdict(list)
    for change in fix.changes:
        if isinstance(change, Edit):
            edits[change.path].append(change)
    return {path: consistent(listed) for path, listed in edits.items()}


def _compatible(candidates: dict[Fix, _ByFile]) -> tuple[list[Fix], _ByFile]:
    sets: dict[Path, EditSet] = defaultdict(EditSet)
    fixes = []
    for fix, by_file in candidates.items():
        if not any(sets[path].clashes(edit) for path, edits in by_file.items() for edit in edits):
            fixes.append(fix)
            for path, edits in by_file.items():
                sets[path].add(edits)
    return fixes, {path: found.edits for path, found in sets.items() if found.edits}


def _breaks_syntax(before: Document, edits: Sequence[Edit], trial: Trial) -> bool:
    after, offsets = trial
    # Where the parser was lost already, its count of errors says nothing about the edit.
    sound = [edit.start for edit in edits if before.parses_around(edit.start)]
    if isinstance(before, Unit):
        # Once a directive is deleted, its offset is that of the code below, which was not asked.
        sound = list(filter(before.is_code, sound))
    try:
        return not all(after.parses_around(offsets.forward(start)) for start in sound)
    except UnreadableSource:
        return True


def _culprits(workspace: Workspace, path: Path, edits: dict[Fix, list[Edit]]) -> list[Fix]:
    """Halve the fixes until the guilty ones stand alone."""
    fixes = [fix for fix, listed in edits.items() if listed]
    together = consistent(edit for fix in fixes for edit in edits[fix])
    if not _breaks_syntax(workspace.documents[path], together, workspace.trial(path, together)):
        return []
    if len(fixes) == 1:
        return fixes
    halves = (fixes[: len(fixes) // 2], fixes[len(fixes) // 2 :])
    found = [f for half in halves for f in _culprits(workspace, path, {f: edits[f] for f in half})]
    return found or fixes[-1:]
