"""Plans the independent parts of a run, in turn or side by side, and joins their results."""

import gc
import os
from collections import Counter
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, reduce
from itertools import chain
from operator import or_
from typing import TYPE_CHECKING, NamedTuple

from migrator.adoption.acceptance import Acceptance
from migrator.catalogue.entries import Catalogue, Rule, load_catalogue
from migrator.catalogue.target import aiming_at
from migrator.core.garbage import rare_collections
from migrator.core.memo import forgetting
from migrator.core.target import Target
from migrator.engine.planner import plan
from migrator.engine.records import Hooks
from migrator.engine.result import Result
from migrator.engine.result_builder import build_result, in_reading_order
from migrator.engine.workspace import Workspace
from migrator.program.checkouts import independent_parts
from migrator.program.cxx.clang.worker import ClangWorker
from migrator.program.discovery import Discovery
from migrator.syntax.scripts import language_of

if TYPE_CHECKING:
    from migrator.adoption.baseline import Baseline
    from migrator.adoption.branch import GitBranch

# Planning this much C++ takes about as long as starting a worker and importing the rules.
BYTES_FOR_A_WORKER = 100_000
_SCRIPT_BYTES_FOR_ONE = 4
OnFile = Callable[[str, int, int], None]


class PartResult(NamedTuple):
    result: Result
    baseline: "Baseline | None"
    """With what it was asked about. A worker's is a copy."""
    workspace: Workspace | None


class Task(NamedTuple):
    """What is the same for every part."""

    catalogue: Catalogue
    rules: Sequence[Rule]
    target: Target
    baseline: "Baseline | None"
    branch: "GitBranch | None"
    unsafe_fixes: bool
    applied: bool
    keep_workspace: bool
    python: str | None = None

    def run(
        self, found: Discovery, clang: ClangWorker, on_file: OnFile = lambda *_: None
    ) -> PartResult:
        acceptance = Acceptance(self.catalogue, self.baseline)
        hooks = Hooks(acceptance.veto, on_file, acceptance.watches)
        planned = plan(
            found, load_catalogue(), self.rules, clang, unsafe_fixes=self.unsafe_fixes, hooks=hooks
        )
        if self.branch:
            self.branch.limit(planned, self.rules)
        acceptance.settle(planned, found.selected, self.rules)
        result = build_result(planned, found, self.rules, applied=self.applied, python=self.python)
        planned.workspace.forget()
        workspace = planned.workspace if self.keep_workspace else None
        return PartResult(replace(result, accepted=acceptance.count), self.baseline, workspace)

    def run_and_free(self, found: Discovery, clang: ClangWorker) -> PartResult:
        with rare_collections():
            with forgetting():
                outcome = self.run(found, clang)
            clang.forget()
            # Whatever cycles are left are still young.
            gc.collect(1)
        return outcome._replace(result=replace(outcome.result, rules={}))

    def run_in_worker(self, found: Discovery) -> PartResult:
        with aiming_at(self.target):
            return self.run_and_free(found, _clang_of_worker())


def run_in_parts(task: Task, found: Discovery, jobs: int | None, on_file: OnFile) -> PartResult:
    """The parts do not depend on `jobs`, so the outcome does not."""
    parts = independent_parts(found)
    if len(parts) == 1:
        with closing(ClangWorker()) as clang, rare_collections():
            return task.run(parts[0], clang, on_file)
    # The largest go first, so that no worker is left with one at the end.
    sized = sorted(((_size(part), part) for part in parts), key=lambda pair: -pair[0])
    parts = [part for _, part in sized]
    beside_largest = sum(size for size, _ in sized[1:])
    from migrator.core.child import cores

    workers = min(jobs or cores(), len(parts), 1 + beside_largest // BYTES_FOR_A_WORKER)
    outcomes: dict[int, PartResult] = {}
    done, total = 0, len(found.files)
    on_file("Checkouts", done, total)
    with closing(_outcomes(task, parts, workers)) as finished:
        for index, outcome in finished:
            outcomes[index] = outcome
            done += len(parts[index].files)
            on_file("Checkouts", done, total)
    return _joined(task, [outcomes[index] for index in range(len(parts))])


def _outcomes(
    task: Task, parts: Sequence[Discovery], workers: int
) -> Generator[tuple[int, PartResult], None, None]:
    # Syntax trees cannot leave their process.
    if workers == 1 or task.keep_workspace:
        with closing(ClangWorker()) as clang:
            yield from enumerate(task.run_and_free(part, clang) for part in parts)
    else:
        from migrator.api.workers import side_by_side

        yield from side_by_side(task.run_in_worker, parts, workers)


@cache
def _clang_of_worker() -> ClangWorker:
    """It ends with the worker, whose pipe it reads."""
    return ClangWorker()


def _joined(task: Task, outcomes: Sequence[PartResult]) -> PartResult:
    workspace = Workspace(Discovery()) if task.keep_workspace else None
    for outcome in outcomes:
        if task.baseline and outcome.baseline:
            task.baseline.absorb(outcome.baseline)
        if workspace and outcome.workspace:
            workspace.absorb(outcome.workspace)
    results = [outcome.result for outcome in outcomes]
    # Two parts may report one shared file, and within a part two entries may look alike.
    findings = reduce(or_, (Counter(result.findings) for result in results)).elements()
    changes = chain.from_iterable(result.changes for result in results)
    left_alone = reduce(or_, (Counter(result.left_alone) for result in results)).elements()
    extensions = chain.from_iterable(result.extensions for result in results)
    ages = chain.from_iterable(result.written_for for result in results)
    # Those of one part are in the order to run them in.
    commands = sorted(result.build_commands for result in results)
    result = Result(
        findings=tuple(sorted(findings, key=in_reading_order)),
        changes=tuple(sorted(changes, key=lambda change: (change.after is None, change.location))),
        left_alone=tuple(sorted(left_alone, key=lambda x: (x.path, x.line, x.reason))),
        applied=task.applied,
        files_checked=sum(result.files_checked for result in results),
        build_commands=tuple(dict.fromkeys(chain.from_iterable(commands))),
        errors=tuple(error for result in results for error in result.errors),
        extensions=tuple(sorted(extensions, key=lambda extension: extension.folder.split("/"))),
        accepted=sum(result.accepted for result in results),
        advice=tuple(sorted({line for result in results for line in result.advice})),
        written_for=tuple(sorted(ages, key=lambda age: age.folder.split("/"))),
    )
    return PartResult(result, task.baseline, workspace)


def _size(part: Discovery) -> int:
    """In bytes of C++, or what takes as long."""
    files = filter(os.path.isfile, part.selected | part.watched)
    return sum(f.stat().st_size // (_SCRIPT_BYTES_FOR_ONE if language_of(f) else 1) for f in files)
