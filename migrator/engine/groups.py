"""Fix groups: an ffi extension is ported whole, or else left as it is with its obstacles."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from migrator.core.fixes import Match, Objection, Span, Withheld
from migrator.core.lazy_dataclass import lazy_dataclass
from migrator.core.regex import lazy_regex
from migrator.engine.records import Plan, Record
from migrator.engine.workspace import Place, Workspace
from migrator.program.ffi.generated import is_bindings
from migrator.program.project import Project

_LEGACY = lazy_regex(r"\bTHC?(?:[A-Z][a-z]|\.h|/)")


@lazy_dataclass(frozen=True)
class Refusal:
    files: frozenset[Path]
    """What the extension compiles, which may lie outside its folder."""
    obstacles: tuple[Match, ...]
    """At their places in the files as they were read."""

    @property
    def objection(self) -> Objection:
        count = len(self.obstacles)
        places = "1 place" if count == 1 else f"{count} places"
        return Objection(
            Withheld.GROUP_INCOMPLETE,
            f"No file of this extension changes, because {places} cannot be ported. "
            "Deal with the blockers that are listed for it, and run again.",
        )


def set_unbuilt_aside(project: Project, workspace: Workspace) -> bool:
    """Whether a ported extension has files that no build compiles, which are now left alone."""
    ported = {project.extension(unit) for unit in project.units.values() if is_bindings(unit)}
    if not ported:
        return False
    from migrator.program.ffi.reach import reach_of

    unbuilt = [path for extension in ported for path in reach_of(project, extension).unbuilt]
    for path in unbuilt:
        is_legacy = _LEGACY.search(project.units[path].code)
        workspace.set_aside(path, "no build compiles it" if is_legacy else "")
    return bool(unbuilt)


def refusals(plan: Plan, project: Project, blockers: Collection[str]) -> dict[Path, Refusal]:
    """The ports that would leave a blocker in a compiled file, by the path of their script."""
    files, found = plan.workspace, {}
    ports = {r.match.group: r.match.rule for r in plan.records if r.planned and r.match.group}
    for script, rule in ports.items():
        from migrator.program.ffi.reach import reach_of

        compiled = reach_of(project, files.extensions[script]).compiled
        obstacles = [
            _as_read(files, record, script)
            for record in plan.records
            if record.match.rule in blockers and not record.planned and not record.match.kept
            if files.to_current(Place(record.match.path, 0), record.version).path in compiled
        ]
        failures = {path: f"not examined: {why}" for path, why in files.unreadable.items()}
        failures |= {
            path: "this is compiled into an ffi extension, and the run leaves it out"
            for path in compiled - files.selected
            if _LEGACY.search(project.units[path].code)
        }
        for path, message in (failures | plan.errors).items():
            if path in compiled:
                match = Match(path, Span(0, 0), message, rule=rule, group=script)
                obstacles.append(_as_read(files, Record(match, files.version), script))
        if obstacles:
            paths = (files.to_original(Place(path, 0), files.version).path for path in compiled)
            found[script] = Refusal(frozenset(paths), tuple(dict.fromkeys(obstacles)))
    return found


def only_obstacles(
    plan: Plan, refused: Mapping[Path, Refusal], blockers: Collection[str]
) -> Iterator[Record]:
    """The records, without all that a port will mend once nothing stands in its way."""
    extensions = plan.workspace.extensions
    ports = (r.match for r in plan.records if _stops_port(r.match, blockers))
    stopped = {extensions[match.path] for match in ports if extensions[match.path].uses_ffi}
    in_refused = {path for refusal in refused.values() for path in refusal.files}
    for record in plan.records:
        match = record.match
        extension = extensions[match.path]
        if extension not in stopped and match.path not in in_refused:
            yield record
        elif match.group:
            yield from [record] if _stops_port(match, blockers) else ()
        elif match.rule not in blockers and not match.kept:
            yield from [record] if match.withheld is not Withheld.AWAITS_PORT else ()
    for refusal in refused.values():
        yield from (Record(match, 0) for match in refusal.obstacles)


def _stops_port(match: Match, blockers: Collection[str]) -> bool:
    return match.group is not None and match.rule in blockers and not match.kept


def _as_read(files: Workspace, record: Record, script: Path) -> Match:
    match, version = record.match, record.version
    start = files.to_original(Place(match.path, match.span.start), version)
    end = files.to_original(Place(match.path, match.span.end), version, is_end=True)
    if start.path not in files.originals:
        message = f"in the new {start.path.name}: {match.message}"
        return replace(match, path=script, span=Span(0, 0), message=message, notes=())
    places = ((n, files.to_original(Place(n.path, n.offset), version)) for n in match.notes)
    notes = (
        replace(n, path=p.path, offset=p.offset) for n, p in places if p.path in files.originals
    )
    span = Span(start.offset, max(start.offset, end.offset))
    return replace(match, path=start.path, span=span, notes=tuple(notes))
