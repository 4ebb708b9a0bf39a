"""The commands that build and install the extensions of a run."""

from collections.abc import Sequence
from pathlib import Path

from migrator.core.findings import FileChange
from migrator.engine.records import Plan
from migrator.program.project import Project


def build_commands(
    plan: Plan, changes: Sequence[FileChange], folders: Sequence[Path], python: str | None
) -> tuple[str, ...]:
    """For what was changed, and for the folders and build scripts that were named."""
    files = plan.workspace
    named = (
        path
        for path in files.selected
        if path in files.extensions[path].scripts or not set(folders).isdisjoint(path.parents)
    )
    concerned = {files.extensions[path] for path in (*named, *(c.location for c in changes))}
    extensions = sorted((e for e in concerned if e.script), key=lambda e: e.root)
    if not extensions or plan.as_read is None:
        return ()
    # A hook on a source with nothing to do stops before these imports.
    from migrator.engine.shell_lines import Terminal
    from migrator.program.builds.installing import How, recipes

    clang = plan.as_read.clang
    project = Project(files.units, files.extensions, clang, files.scripts, original=files.original)
    terminal = Terminal(python, folders)
    lines: list[str] = []
    for extension in extensions:
        found = recipes(project, extension)
        for recipe in [r for r in found if r.how is not How.AT_FIRST_USE] or found[:1]:
            # The setup.py that ships several builds comes after the last of them.
            for line in terminal.lines(recipe):
                lines = [*(other for other in lines if other != line), line]
    return tuple(lines)
