"""Runs the rules and applies their fixes in memory, pass after pass, until nothing changes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

from migrator.catalogue.entries import Catalogue, Rule
from migrator.core.edits import in_order
from migrator.core.findings import Severity
from migrator.core.fixes import Fix, Match, NeedsHelper, NeedsInclude, Objection, Withheld
from migrator.core.paths import shown
from migrator.engine import groups
from migrator.engine.alignment import realign
from migrator.engine.chains import chains_into
from migrator.engine.includes import add_includes
from migrator.engine.leftovers import leftovers, unclaimed
from migrator.engine.outside import needed_outside
from migrator.engine.permissions import Permissions
from migrator.engine.records import Hooks, Plan, Record
from migrator.engine.runner import Runner
from migrator.engine.selection import Selection, select
from migrator.engine.staleness import affected, inline_callers
from migrator.engine.workspace import Place, Workspace
from migrator.program.cxx.clang.worker import ClangWorker
from migrator.program.discovery import Discovery
from migrator.program.extensions import Extension
from migrator.program.project import Project
from migrator.rule.liveness import unless_unbuilt

MAX_PASSES = 40
_TOO_DEEP = Objection(
    Withheld.TOO_DEEP, "The code is nested too deeply to finish in one run. Run again."
)


def plan(
    found: Discovery,
    catalogue: Catalogue,
    rules: Sequence[Rule],
    clang: ClangWorker,
    *,
    unsafe_fixes: bool = False,
    hooks: Hooks | None = None,
) -> Plan:
    runner = Runner(catalogue, rules)
    blockers = {rule.name for rule in rules if rule.severity is Severity.BLOCKER}
    refused: dict[Path, groups.Refusal] = {}
    taken: set[Path] = set()
    while True:
        workspace = Workspace(found, taken)
        planner = _Planner(found, workspace, runner, clang, unsafe_fixes, refused, hooks or Hooks())
        planned = planner.run()
        unfinished = groups.refusals(planned, planner.project(), blockers)
        clashes = workspace.clashes() - taken
        if not unfinished and not clashes:
            break
        taken |= clashes
        refused |= unfinished
        planned.workspace.forget()
    return replace(planned, records=list(groups.only_obstacles(planned, refused, blockers)))


class _Planner:
    def __init__(
        self,
        found: Discovery,
        workspace: Workspace,
        runner: Runner,
        clang: ClangWorker,
        unsafe: bool,
        refused: Mapping[Path, groups.Refusal],
        hooks: Hooks,
    ) -> None:
        self._hooks = hooks
        self._refused = refused
        self._found = found
        self._runner = self._fixing = runner
        self._reporting: Runner | None = None
        """What only reports cannot steer the plan, so it looks at the result alone."""
        if not hooks.watches(workspace):
            self._fixing, self._reporting = runner.divided(unsafe_fixes=unsafe)
        self._clang = clang
        self._unsafe = unsafe
        self._workspace = workspace
        self._plan = Plan(self._workspace)
        self._open: dict[tuple[Path, bool], list[Record]] = {}
        """What is not yet fixed, by file and by whether a late rule found it."""
        self._needs: list[tuple[NeedsInclude | NeedsHelper, int]] = []
        self._outside: set[Path] = set()
        """Examined for blockers alone, once the plan is made."""

    @property
    def _examined(self) -> set[Path]:
        return self._workspace.selected | self._found.watched | self._outside

    def run(self) -> Plan:
        stale = set(self._workspace.documents)
        stale_for_late = set(stale)
        groups.set_unbuilt_aside(self.project(), self._workspace)
        project = self._plan.as_read = self.project()
        for passes_left in reversed(range(MAX_PASSES)):
            self._examine(project, stale, late=False)
            selection = self._next_step(project, passes_left)
            if selection.is_empty:
                self._examine(project, stale_for_late, late=True)
                stale_for_late = set()
                selection = self._next_step(project, passes_left)
            if selection.is_empty:
                break
            self._workspace.commit(selection.trials, selection.operations)
            stale = affected(project, self._workspace, selection)
            self._release(project)
            if any(r.match.group and r.match.fix in selection.fixes for r in self._plan.records):
                groups.set_unbuilt_aside(self.project(), self._workspace)
                stale |= self._awaiting_port()
            stale_for_late |= stale
            # A fix that had to wait has offsets into files that are about to change.
            for (path, late), records in self._open.items():
                if any(record.match.fix for record in records):
                    (stale_for_late if late else stale).add(path)
            self._open = {
                (path, late): records
                for (path, late), records in self._open.items()
                if path in self._workspace.documents
                and (path in self._workspace.selected or path in self._found.watched)
                and not (late and path in stale_for_late)
            }
            project = self.project()
        if self._reporting:
            self._report(project, self._reporting)
        self._outside = needed_outside(project, self._workspace, self._found)
        for late in (False, True) if self._outside else ():
            self._examine(project, self._outside, late=late)
        self._plan.records += [
            record.withheld(_TOO_DEEP) if self._is_wanted(record.match.fix) else record
            for records in self._open.values()
            for record in records
        ]
        self._plan.records += self._leftovers(project)
        if not self._found.folders:
            matches = chains_into(project, self._workspace.selected, self._runner)
            self._plan.records += [Record(match, self._workspace.version) for match in matches]
        self._release(project)
        realign(self._workspace)
        return self._plan

    def _release(self, project: Project) -> None:
        if project is not self._plan.as_read:
            project.forget()

    def _leftovers(self, project: Project) -> list[Record]:
        files = self._workspace
        paths = self._examined - {*self._plan.errors, *files.unreadable}
        found = list(leftovers(project, files, self._runner, sorted(paths), self._plan.records))
        for path in sorted(paths & {*project.units, *project.scripts}):
            with self._isolated(path):
                found += unclaimed(project, self._runner, files.documents[path])
        return [Record(match, files.version) for match in found]

    def _awaiting_port(self) -> set[Path]:
        """The files with a fix that was withheld until an ffi extension would be ported."""
        return {
            path
            for (path, _), records in self._open.items()
            if any(record.match.withheld is Withheld.AWAITS_PORT for record in records)
        }

    def _next_step(self, project: Project, passes_left: int) -> Selection:
        # Includes are settled at the end, when it is known which ones the result needs.
        selection = self._select(last=False) if passes_left > 1 else Selection()
        return self._finish(project) if selection.is_empty and passes_left else selection

    def project(self) -> Project:
        files = self._workspace
        return Project(
            files.units,
            files.extensions,
            self._clang,
            files.scripts,
            files.python_around,
            files.original,
            self._found.needs,
            list(files.texts.values()),
            self._plan.as_read,
            bool(self._found.folders),
        )

    def _examine(self, project: Project, stale: set[Path], *, late: bool) -> None:
        permissions = self._permissions(project)
        runner = self._runner if self._outside else self._fixing
        documents = self._workspace.documents
        examined = self._examined
        paths = sorted(stale & examined & set(documents))
        stage = "Hazards" if late else f"Pass {self._workspace.version + 1}"
        for done, path in enumerate(paths):
            self._hooks.on_file(stage, done, len(paths))
            self._open[path, late] = []
            with self._isolated(path):
                matches = runner.examine(project, documents[path], late=late)
                script = project.scripts.get(path) if late else None
                for caller in inline_callers(project, script, examined) if script else ():
                    from migrator.engine.embedded import examine

                    found = examine(project, caller, self._plan_for, self._runner.is_blocker)
                    matches += (m for m in found if caller is script or m.path == path)
                if path in self._outside:
                    matches = [m for m in matches if self._runner.is_blocker(m.rule) and not m.kept]
                matches.sort(key=lambda match: match.span)
                self._open[path, late] = [self._record(project, m, permissions) for m in matches]

    def _report(self, project: Project, runner: Runner) -> None:
        permissions, documents = self._permissions(project), self._workspace.documents
        paths = sorted(self._examined & set(documents))
        for done, path in enumerate(paths):
            self._hooks.on_file("Hazards", done, len(paths))
            for late in (False, True):
                with self._isolated(path):
                    matches = runner.examine(project, documents[path], late=late)
                    records = self._open.setdefault((path, late), [])
                    records += [self._record(project, m, permissions) for m in matches]
                    records.sort(key=lambda record: record.match.span)

    def _permissions(self, project: Project) -> Permissions:
        in_refused = {path for refusal in self._refused.values() for path in refusal.files}
        return Permissions(project, self._workspace, self._found.folders, in_refused)

    @contextmanager
    def _isolated(self, path: Path) -> Iterator[None]:
        """A failure in one file is that file's, and the others go on."""
        try:
            yield
        except RecursionError:
            self._workspace.unreadable[path] = "it is nested too deeply"
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            self._plan.errors[path] = f"{shown(path)}: internal error, {cause}"

    def _plan_for(self, texts: Mapping[Path, str], hooks: Hooks) -> Plan:
        """Of files that are not on disk, with the present ones as their context."""
        found = Discovery(folders=[path.parent for path in texts])
        files = Workspace(found)
        files.absorb(self._workspace)
        files.selected = set()
        for path, text in texts.items():
            files.create(path, text, Extension(path.parent))
        files.originals = {path: document.source for path, document in files.documents.items()}
        return _Planner(found, files, self._runner, self._clang, self._unsafe, {}, hooks).run()

    def _record(self, project: Project, match: Match, permissions: Permissions) -> Record:
        record = Record(match, self._workspace.version)
        if match.fix and match.group and match.group in self._refused:
            return record.withheld(self._refused[match.group].objection)
        # The user's own rules bring no ATen, so they may edit C as a port does.
        is_port = match.group is not None or match.rule in self._runner.own_rules
        objection = permissions.objection(match.fix, is_port=is_port) if match.fix else None
        if objection:
            record = replace(record, match=unless_unbuilt(project, match))
        return record.withheld(objection) if objection else record

    def _is_wanted(self, fix: Fix | None) -> bool:
        return fix is not None and (fix.safe or self._unsafe)

    def _select(self, *, last: bool) -> Selection:
        offered = dict.fromkeys(
            fix
            for records in self._open.values()
            for record in records
            if (fix := record.match.fix) and self._is_wanted(fix) and fix.last == last
        )
        vetoed = self._hooks.veto(self._workspace, chain.from_iterable(self._open.values()))
        selection = select(self._workspace, (fix for fix in offered if fix not in vetoed))
        selection.refused |= {fix: Objection(Withheld.ACCEPTED, why) for fix, why in vetoed.items()}
        chosen = set(selection.fixes)
        for key, records in self._open.items():
            self._plan.records += [
                replace(r, planned=True) for r in records if r.match.fix in chosen
            ]
            if any(r.match.group and r.match.fix in chosen for r in records):
                # No later pass can find again what the port has to say about itself.
                self._plan.records += [r for r in records if r.match.group and not r.match.fix]
            self._open[key] = [
                record.withheld(selection.refused[record.match.fix])
                if record.match.fix in selection.refused
                else record
                for record in records
                if record.match.fix not in chosen
            ]
        changes = (change for fix in selection.fixes for change in fix.changes)
        needs = (change for change in changes if isinstance(change, NeedsInclude | NeedsHelper))
        self._needs += [(need, self._workspace.version) for need in needs]
        return selection

    def _finish(self, project: Project) -> Selection:
        """The fixes that go last, with every include and helper that the earlier ones asked for."""
        edits = defaultdict(list, self._select(last=True).edits)
        needs = []
        for need, version in self._needs:
            path, offset = self._workspace.to_current(Place(need.path, need.offset), version)
            needs.append(replace(need, path=path, offset=offset))
        self._needs = []
        add_includes(project, self._workspace, self._found.folders, needs, edits)
        trials = {path: self._workspace.trial(path, in_order(e)) for path, e in edits.items()}
        return Selection(trials=trials)
