"""What `--undo` did."""

from migrator.core.findings import FileChange
from migrator.core.wording import counted
from migrator.engine.result import Result
from migrator.reports import View
from migrator.reports.style import for_log


def render(result: Result, view: View) -> str:
    style, changes = view.style, result.files_changed
    if not changes:
        return "Nothing to undo: the files are already as they were before the last --apply.\n"
    lines = [
        style(f"Took back the last --apply ({counted(len(changes), 'file')})", "bold", "green")
    ]
    lines += [f"  {style(change.path, 'bold')} {style(_fate(change), 'dim')}" for change in changes]
    return for_log("".join(f"{line}\n" for line in lines))


def _fate(change: FileChange) -> str:
    if change.moved_from:
        return f"(restored; was {change.moved_from.path})"
    return "(removed)" if change.after is None else "(restored)"
