"""Runs the C++ rules on the strings of `load_inline`, and brings their results back to Python."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from migrator.core.edits import in_order
from migrator.core.fixes import Edit, Fix, Match, NeedsHelper, Span
from migrator.engine.records import Hooks, Plan, Record
from migrator.engine.workspace import Place, Workspace
from migrator.program.builds.evaluation.files import Files
from migrator.program.builds.evaluation.values import HOLE
from migrator.program.builds.inline import InlineFile, inline_builds
from migrator.program.project import Project
from migrator.syntax.cxx.unit import Unit
from migrator.syntax.scripts import Script

_MOVE_IT = "This is fixed in a source file, and not in this string. Move it to one, for `load`."


def examine(
    project: Project,
    script: Script,
    plan_for: Callable[[Mapping[Path, str], Hooks], Plan],
    is_blocker: Callable[[str], bool],
) -> Iterator[Match]:
    """Strings that build are left as they are. Others are ported together, or only reported."""
    found: list[Record] = []
    ports: list[tuple[InlineFile, str]] = []
    for written in inline_builds(project, script, project.files):
        files = {file.path: file for file in written}
        plan = plan_for({path: file.text for path, file in files.items()}, Hooks(_veto_helpers))
        if plan.errors:
            raise RuntimeError(*plan.errors.values())
        found += [moved for file in written for moved in _records(plan, file)]
        ports += [(file, plan.workspace.documents[path].text) for path, file in files.items()]
    planned = [record.match for record in found if record.planned]
    edits = _edits(project, script, ports) if any(is_blocker(m.rule) for m in planned) else ()
    fix = Fix(edits, safe=all(m.fix and m.fix.safe for m in planned)) if edits else None
    yield from (replace(match, fix=fix, help=match.help if fix else _MOVE_IT) for match in planned)
    yield from (replace(record.match, fix=None) for record in found if not record.planned)


def _veto_helpers(_: Workspace, records: Iterable[Record]) -> dict[Fix, str]:
    """No include leads from PyTorch's build folder to the generated header."""
    fixes = filter(None, (record.match.fix for record in records))
    return {f: _MOVE_IT for f in fixes if any(isinstance(c, NeedsHelper) for c in f.changes)}


def _records(plan: Plan, file: InlineFile) -> Iterator[Record]:
    """At their places in the Python code. What the target does not compile needs no port."""
    unit = Unit(plan.workspace.originals[file.path])
    for record in (record for record in plan.records if record.match.path == file.path):
        ends = (Place(file.path, offset) for offset in record.match.span)
        start, end = (plan.workspace.to_original(at, record.version).offset for at in ends)
        if unit.is_for_target(start):
            path, offset = file.place(start)
            span = Span(offset, offset + max(end - start, 0))
            yield replace(record, match=replace(record.match, path=path, span=span, notes=()))


def _edits(
    project: Project, script: Script, ports: list[tuple[InlineFile, str]]
) -> tuple[Edit, ...]:
    """None, unless the edited script gives `load_inline` exactly the ported texts."""
    edits = in_order({edit for file, text in ports for edit in file.edits(text)})
    # What is unknown may change what the rest means.
    if any(HOLE in file.body for file, _ in ports):
        return ()
    scripts = dict(project.scripts)
    for path, own in groupby(sorted(edits, key=lambda e: e.path), key=lambda e: e.path):
        scripts[path] = Script(scripts[path].source.edited(list(own)))
    builds = inline_builds(project, Script(scripts[script.path].source), Files(scripts))
    given = [file.text for written in builds for file in written]
    return tuple(edits) if given == [text for _, text in ports] else ()
