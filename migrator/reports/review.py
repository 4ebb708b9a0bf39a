"""What the formats for code review share: the order of findings, their text, and their paths."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from migrator.core.findings import FileChange, Finding
from migrator.engine.result import Result
from migrator.reports.diagnostic import HAS_UNSAFE_FIX
from migrator.sources.ignores import repository_root

TOOL = "migrate-thc"
APPLY = f"`{TOOL} --apply`"


@dataclass(frozen=True)
class ForgePaths:
    """Turns a path of the result, which starts at the working folder, into the forge's."""

    root: Path

    @classmethod
    def of(cls, result: Result) -> "ForgePaths":
        here = Path.cwd()
        paths = {finding.path for finding in result.findings} | {c.path for c in result.changes}
        folders = [_absolute(path).parent for path in paths]
        try:
            common = Path(os.path.commonpath(folders))
        except ValueError:  # no paths, or several drives
            common = here
        # The working folder's comes first, so that a submodule keeps its prefix.
        roots = filter(None, map(repository_root, (here, common)))
        return cls(next((root for root in roots if common.is_relative_to(root)), here))

    def path(self, shown: str) -> str:
        """Absolute for a file outside the repository."""
        path = _absolute(shown)
        return (path.relative_to(self.root) if path.is_relative_to(self.root) else path).as_posix()


def _absolute(shown: str) -> Path:
    return Path(os.path.normpath(Path.cwd() / shown))


def open_findings(result: Result) -> list[Finding]:
    """Those still on disk. Consumers cut long lists, so what needs a person comes first."""
    findings = (finding for finding in result.findings if not finding.applied)
    return sorted(findings, key=lambda finding: (finding.planned, finding.severity.rank))


def advice(finding: Finding) -> list[str]:
    """What to do about a finding, line by line."""
    if finding.planned:
        is_unsafe = finding.fix == "unsafe"
        return [f"`{TOOL} --apply{' --unsafe-fixes' if is_unsafe else ''}` fixes this."]
    lines = [line for line in finding.help.split("\n") if line.strip()]
    if finding.fix == "unsafe":
        lines.append(HAS_UNSAFE_FIX)
    return lines


def chain(finding: Finding, forge: ForgePaths) -> Iterator[str]:
    for related in finding.related:
        yield f"{forge.path(related.path)}:{related.line}: {related.message}"


def file_operation(change: FileChange, result: Result, forge: ForgePaths) -> str:
    """A sentence for a file that is created, renamed or deleted; nothing for an edited one."""
    path = forge.path(change.path)
    if change.moved_from:
        verb, path = "rename", f"{forge.path(change.moved_from.path)} to {path}"
    elif change.before is None:
        verb = "create"
    elif change.after is None:
        verb = "delete"
    else:
        return ""
    return f"{APPLY} {verb}d {path}" if result.applied else f"{APPLY} would {verb} {path}"


def path_on_disk(change: FileChange, result: Result) -> str | None:
    """Where a remark about the change can be pinned, if anywhere."""
    if result.applied:
        return None if change.after is None else change.path
    origin = change.moved_from or change
    return None if origin.before is None else origin.path
