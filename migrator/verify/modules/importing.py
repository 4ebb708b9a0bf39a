"""Has the child import the chosen modules, and reports each cause of failure once."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from migrator.core.findings import Finding
from migrator.core.grouping import group_by
from migrator.core.paths import shown
from migrator.core.verification import ModuleImport
from migrator.engine.workspace import Workspace
from migrator.program.python.repository import Repository
from migrator.program.surroundings import project_around
from migrator.syntax.scripts import Script
from migrator.verify.calls.programs import answer_of
from migrator.verify.findings import Findings
from migrator.verify.modules.choice import ImportGraph
from migrator.verify.modules.failures import Failure, Frame, Judge, Package, Verdict
from migrator.verify.modules.installed import InstalledFiles
from migrator.verify.modules.naming import SearchPath
from migrator.verify.places import Excerpt
from migrator.verify.site import BuiltBinary, Site

MOST_PROCESSES = 40
SECONDS_EACH = 90
SECONDS_IN_ALL = 240
_MOST_NAMED = 3


class _Cause(NamedTuple):
    module: str
    place: Excerpt
    verdict: Verdict


def import_modules(
    site: Site,
    workspace: Workspace,
    describe: Findings,
    is_excluded: Callable[[Path], bool] = lambda _: False,
    *,
    only_wrappers: bool = False,
) -> tuple[tuple[ModuleImport, ...], list[Finding]]:
    def builder(binary: BuiltBinary) -> Path:
        return site.mirror.original_of(binary.script) or binary.script

    modules: list[ModuleImport] = []
    causes: list[_Cause] = []
    projects = group_by(site.binaries, lambda binary: project_around(builder(binary)))
    for top, binaries in projects.items():
        builders = set(map(builder, binaries))
        around = {s.path: s for path in builders for s in workspace.python_around(path)}
        scripts = [
            script
            for path, script in sorted(around.items())
            if path.is_relative_to(top) and site.mirror.copy_of(path).is_file()
        ]
        own = replace(site, root=site.mirror.copy_of(top), binaries=tuple(binaries))
        project = _Project(own, top, scripts, builders, describe)
        modules += project.run(is_excluded, only_wrappers=only_wrappers)
        causes += project.causes
    same = group_by(causes, _identity).values()
    return tuple(modules), [_finding(describe, group) for group in same]


class _Project:
    def __init__(
        self, site: Site, top: Path, scripts: list[Script], builders: set[Path], describe: Findings
    ) -> None:
        self._site = site
        self._builders = builders
        self._describe = describe
        self._repository = Repository(scripts)
        self._graph = ImportGraph(self._repository, top)
        self._search_path = SearchPath(self._repository, self._graph, top)
        self._installed = InstalledFiles(site, scripts)
        self._built = built = [binary.name for binary in site.binaries]
        self._judge = Judge(
            self._repository,
            self._search_path,
            self._installed,
            top,
            built,
            builders,
            self._is_unbuilt,
        )
        self.causes: list[_Cause] = []

    def run(
        self, is_excluded: Callable[[Path], bool], *, only_wrappers: bool
    ) -> Iterator[ModuleImport]:
        choose = self._graph.wrapping if only_wrappers else self._graph.reaching
        chosen = choose(self._built, self._builders)
        chosen = [each for each in chosen if not is_excluded(each.script.path)]
        requests = {script: self._request(script) for script, left_out in chosen if not left_out}
        answers = dict(zip(requests, self._ask(list(requests.values())), strict=True))
        loaded = {
            self._installed.script_of(file)
            for answer in answers.values()
            for file in answer.get("loaded", ())
        }
        for script, left_out in chosen:
            name, path = self._name(script), shown(script.path)
            answer = answers.get(script, {"unchecked": left_out})
            # A module in a cycle may import only by way of another.
            if script in loaded or answer.get("imported"):
                yield ModuleImport(name, path, "imported")
            elif "unchecked" in answer:
                yield ModuleImport(name, path, "unchecked", answer["unchecked"])
            else:
                verdict = self._judged(name, script, _failure(answer["failure"]))
                reason = self._plain(verdict.reason).partition("\n")[0]
                yield ModuleImport(name, path, verdict.outcome, reason)

    def _name(self, script: Script) -> str:
        return self._installed.names.get(script) or self._search_path.name_of(script)[0]

    def _request(self, script: Script) -> dict[str, Any]:
        copy_of = self._site.mirror.copy_of
        home = self._search_path.name_of(script)[1]
        folders = dict.fromkeys([home, *self._search_path.folders_for(script)])
        return {
            "name": self._name(script),
            "file": str(copy_of(script.path)),
            "near": [str(copy_of(f)) for f in folders if script.path.is_relative_to(f)],
            "far": [str(copy_of(f)) for f in folders if not script.path.is_relative_to(f)],
        }

    def _ask(self, requests: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        if not requests:
            return []
        site = self._site
        site.progress(f"importing the project's modules ({len(requests)})")
        job = {
            "modules": requests,
            "scratch": str(site.scratch.folder),
            "project": str(site.root),
            "most": MOST_PROCESSES,
            "seconds_each": SECONDS_EACH,
            "seconds_in_all": SECONDS_IN_ALL,
        }
        answers: list[dict[str, Any]] = answer_of(site, "import_modules", job, "importing modules")
        return answers

    def _judged(self, name: str, script: Script, failure: Failure) -> Verdict:
        own = ((self._installed.script_of(f.file), f.line) for f in reversed(failure.frames))
        last, line = next(((s, line) for s, line in own if s), (script, 1))
        verdict = self._judge.verdict(failure, last)
        quoted = re.search(r"'(?:[\w.]*\.)?(\w+)'", failure.message)
        copy = self._site.mirror.copy_of(last.path)
        place = self._describe.place(copy, line, word=quoted[1] if quoted else "")
        if verdict.rule and place:
            self.causes.append(
                _Cause(name, place, verdict._replace(reason=self._plain(verdict.reason)))
            )
        return verdict

    def _is_unbuilt(self, word: str) -> bool:
        """Whether the project has a compiled module of that name, which this run did not build."""
        is_cython = any(self._site.root.rglob(f"{word}.pyx"))
        return is_cython or self._repository.declares(word)

    def _plain(self, text: str) -> str:
        """Without the paths of the throwaway place, which differ from run to run."""

        def original(found: re.Match[str]) -> str:
            script = self._installed.script_of(found[0])
            path = script.path if script else self._site.mirror.original_of(Path(found[0]))
            return shown(path) if path else Path(found[0]).name

        return re.sub(
            rf"""{re.escape(str(self._site.scratch.folder))}/[^'"()\n:]*""", original, text
        )


def _failure(said: dict[str, Any]) -> Failure:
    packages = {key: Package(**said[key]) for key in ("lacking", "raiser") if said.get(key)}
    return Failure(**{**said, **packages, "frames": [Frame(*frame) for frame in said["frames"]]})


def _identity(cause: _Cause) -> tuple[object, ...]:
    """One install mends every import of a missing package, and each other line needs its own."""
    place, verdict = cause.place, cause.verdict
    if verdict.rule == "verify-missing-package":
        return (verdict.reason,)
    return (verdict.rule, place.path, place.line)


def _finding(describe: Findings, causes: Sequence[_Cause]) -> Finding:
    _, place, verdict = causes[0]
    names = ", ".join(f"`{cause.module}`" for cause in causes)
    if len(causes) > _MOST_NAMED:
        names = f"`{causes[0].module}` and {len(causes) - 1} more modules"
    first, *rest = verdict.reason.strip().splitlines()
    rest = [line[:200] for line in rest if line.strip()][:_MOST_NAMED]
    if verdict.outcome == "failed":
        message = f"{names} {'do' if causes[1:] else 'does'} not import: {first}"
    else:
        message = f"{names} went unchecked: {first}"
    return describe.finding(verdict.rule, place, message, details=[*verdict.details, *rest])
