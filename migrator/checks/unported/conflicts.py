"""Merge conflicts that were never resolved."""

from collections.abc import Iterator

from migrator.core.fixes import Match
from migrator.rule.site import File, ScriptFile
from migrator.syntax.conflicts import conflict_markers


def merge_conflicts(file: File | ScriptFile) -> Iterator[Match]:
    """One finding for each conflict, and for each marker that was left of one."""
    document = file.unit if isinstance(file, File) else file.script
    is_open = False
    for marker in conflict_markers(document):
        sign = document.text[marker.start]
        if sign == "<" or not is_open:
            yield Match(document.path, marker, "a merge conflict is not resolved")
        is_open = sign != ">"
