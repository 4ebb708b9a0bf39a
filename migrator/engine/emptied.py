"""An `#if` that held nothing but deleted includes goes with them."""

from collections.abc import Iterable, Sequence

from migrator.core.fixes import Edit
from migrator.syntax.cxx.unit import Unit


def emptied_conditionals(unit: Unit, edits: Sequence[Edit], leaving: Iterable[int]) -> list[Edit]:
    """`leaving` holds the offsets of the includes that `edits` delete."""
    around = {branch for offset in leaving for branch in unit.directives.branches_at(offset)}
    found: list[Edit] = []
    for branch in sorted(around, key=lambda branch: -branch.start):
        if len(branch.siblings) > 1 or branch.is_include_guard or branch.end > len(unit.text):
            continue
        inside = [e for e in (*edits, *found) if branch.start <= e.start <= branch.end]
        body = unit.text[: branch.end]
        for edit in sorted(inside, key=lambda edit: (edit.start, edit.end), reverse=True):
            body = body[: edit.start] + edit.text + body[edit.end :]
        if body[branch.start :].strip():
            continue
        start = unit.code.rfind("\n", 0, branch.start) + 1
        end = unit.code.find("\n", branch.end) + 1 or len(unit.text)
        for edit in sorted(inside, key=lambda edit: edit.start):
            found.append(Edit(unit.path, start, edit.start, ""))
            start = edit.end
        found.append(Edit(unit.path, start, end, ""))
        found = [edit for edit in found if edit.start < edit.end]
    return found
