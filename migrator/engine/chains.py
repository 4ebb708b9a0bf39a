"""Hazards that lie in a file that was not named, and whose chain passes through one that was."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from migrator.core.fixes import Match
from migrator.engine.runner import Runner
from migrator.program.project import Project


def chains_into(project: Project, named: Collection[Path], runner: Runner) -> Iterator[Match]:
    units = [unit for path, unit in project.units.items() if path in named]
    others = {other for unit in units for other in project.neighbours(unit)} - set(units)
    if not others:
        return
    runner = runner.between_files()
    for other in sorted(others, key=lambda unit: unit.path):
        for match in runner.examine(project, other, late=True):
            if any(note.path in named for note in match.notes):
                yield replace(match, fix=None)
