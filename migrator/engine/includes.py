"""The last step of a round of fixes: the includes and helpers that they asked for."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from migrator.core.fixes import Edit, NeedsHelper, NeedsInclude
from migrator.engine.emptied import emptied_conditionals
from migrator.engine.workspace import Workspace
from migrator.program.project import Project
from migrator.rule import helpers
from migrator.rule.includes import Includes


def add_includes(
    project: Project,
    files: Workspace,
    folders: Sequence[Path],
    needs: Sequence[NeedsInclude | NeedsHelper],
    edits: defaultdict[Path, list[Edit]],
) -> None:
    """Adds to `edits`, which may delete includes. `folders` are those that the run was given."""
    leaving = {
        (path, include.span.start)
        for path, listed in edits.items()
        for include in project.units[path].directives.includes
        if any(edit.start <= include.span.start < edit.end for edit in listed)
    }
    wanted = [need for need in needs if isinstance(need, NeedsInclude)]
    for_helpers = [need for need in needs if isinstance(need, NeedsHelper)]
    wanted += _provide_helpers(project, files, folders, for_helpers, edits)
    for edit in Includes(project, leaving).edits_for(wanted):
        edits[edit.path].append(edit)
    for path in {path for path, _ in leaving}:
        offsets = (offset for other, offset in leaving if other == path)
        edits[path] += emptied_conditionals(project.units[path], edits[path], offsets)


def _provide_helpers(
    project: Project,
    files: Workspace,
    folders: Sequence[Path],
    needs: list[NeedsHelper],
    edits: defaultdict[Path, list[Edit]],
) -> list[NeedsInclude]:
    by_extension = defaultdict(list)
    for need in sorted(needs, key=lambda need: (len(need.path.parts), need.path)):
        name = helpers.header_name(need.helper)
        by_extension[files.extensions[need.path], name].append(need)
    includes = []
    for (extension, name), listed in by_extension.items():
        names = [need.helper for need in listed]
        callers = [project.units[need.path] for need in listed]
        header = helpers.existing_header(project, callers[0], name)
        path = (
            header.path if header else helpers.place(project, callers, folders, files.is_free, name)
        )
        if header is None:
            files.create(path, helpers.PREAMBLE + helpers.missing_text("", names), extension)
        elif text := helpers.missing_text(header.text, names):
            edits[path].append(Edit(path, len(header.text), len(header.text), text))
        includes += [
            NeedsInclude(need.path, need.offset, helpers.include_name(path, need.path))
            for need in listed
        ]
    return includes
