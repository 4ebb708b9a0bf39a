"""Builds the untouched sources under the old PyTorch, in a copy of their own."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from migrator.core.errors import MigrateError
from migrator.core.findings import FileChange
from migrator.core.paths import real_path, shown
from migrator.core.wording import counted
from migrator.engine.undo import changes_to_originals
from migrator.engine.workspace import Workspace
from migrator.program.surroundings import project_around
from migrator.rule.helpers import HEADER_NAME
from migrator.sources.source import text_of
from migrator.syntax.python.build_calls import is_ffi_script
from migrator.verify.calls.old_toolchain import OldToolchain
from migrator.verify.calls.programs import SHOWN_LINES, execute, last_lines
from migrator.verify.diagnostics import errors_in
from migrator.verify.mirror import Mirror
from migrator.verify.processes import Scratch
from migrator.verify.request import Request
from migrator.verify.site import BuiltBinary, Site
from migrator.verify.targets import Runnable
from migrator.verify.toolchain import CHILDREN, default_jobs

_INCLUDES_HELPERS = re.compile(rf'#\s*include\s*"[^"\n]*{re.escape(HEADER_NAME)}"')


def original_site(
    scratch: Scratch,
    old: OldToolchain,
    targets: Sequence[Runnable],
    workspace: Workspace,
    request: Request,
    *,
    is_unchanged: bool,
) -> tuple[Site, str]:
    """With a note on where the sources came from, unless that is plain. Raises `MigrateError`.

    `is_unchanged` says that the port has no change to make. A `load` is left to the command.
    """
    projects = [project_around(target.script) for target in targets]
    mirror = Mirror(scratch.folder, [*projects, *request.folders], with_data=True)
    restored = changes_to_originals(mirror.tops)
    _refuse_ported(workspace, restored)
    note = ""
    if restored:
        files = counted(len(restored), "file")
        note = f"an earlier --apply changed {files}; the originals come from its undo record"
    elif is_unchanged:
        note = "there is nothing to port and no undo record, so the sources count as untouched"
    if note:
        request.progress(note)
    try:
        mirror.fill(restored)
    except OSError as error:
        raise MigrateError(f"cannot copy the untouched sources: {error}") from error
    with_ffi = [target for target in targets if _needs_ffi(text_of(mirror.copy_of(target.script)))]
    for target in with_ffi:
        cause = (
            f"the untouched {shown(target.script)} needs torch.utils.ffi, which went with "
            "PyTorch 0.4.1, and calls can be recorded only from 1.0 on"
        )
        if all(other in with_ffi or other.only_packs for other in targets):
            raise MigrateError(f"{cause}. Check the port with --verify --run alone.")
        request.progress(f"{cause}; it is not compared")
    targets = [target for target in targets if target not in with_ffi]
    hides_gpu = old.toolkit is None and any(target.names_cuda for target in targets)
    if hides_gpu:
        request.progress(f"{old.lack_of_cuda}; the untouched code is built for the CPU alone")
    environment = old.environment(scratch.folder, hides_gpu=hides_gpu)
    environment["MAX_JOBS"] = str(request.jobs or default_jobs())
    own = [_in_copy(mirror, e) for e in os.environ.get("PYTHONPATH", "").split(os.pathsep) if e]
    site = Site(
        scratch,
        mirror,
        old.python,
        _importing(environment, *filter(None, own)),
        mirror.copy_of(projects[0]),
        (),
        request.progress,
    )
    for number, target in enumerate(t for t in targets if not t.is_loader):
        site = _Build(site, old, target, scratch.folder / f"old{number}").run()
    return site, note


class _Build:
    def __init__(self, site: Site, old: OldToolchain, target: Runnable, folder: Path) -> None:
        self._site, self._old, self._target, self._folder = site, old, target, folder
        self._script = site.mirror.copy_of(target.script)
        self._title = f"the untouched {shown(target.script)}"

    def run(self) -> Site:
        """The site, with what the script built."""
        self._site.progress(f"building {self._title} with PyTorch {self._old.torch}")
        self._folder.mkdir()
        packages, outcome = self._folder / "packages", self._folder / "outcome.json"
        # Deep, because the object of ../../a.cpp goes to that path from here.
        recipe = self._target.recipe
        arguments = [*recipe.options, "egg_info", "build", "--force", f"--build-lib={packages}"]
        arguments.append(f"--build-temp={self._folder.joinpath(*'objects')}")
        job = {
            "script": str(self._script),
            "arguments": arguments,
            "hides_toolkit": self._old.toolkit is None,
            "variables": dict(recipe.variables),
            "search_path": [str(self._site.mirror.copy_of(path)) for path in recipe.search_path],
            "outcome": str(outcome),
        }
        (self._folder / "job.json").write_text(json.dumps(job))
        program = (self._old.python, CHILDREN / "build_original.py", self._folder / "job.json")
        self._execute(program, self._script.parent)
        built = json.loads(text_of(outcome) or "[]")
        if not built and not self._target.only_packs:
            raise self._failure("it built no extension")
        binaries = (
            BuiltBinary(b["name"], Path(b["path"]), True, self._script, (*map(Path, b["sources"]),))
            for b in built
        )
        return replace(
            self._site,
            environment=_importing(self._site.environment, packages, self._script.parent),
            binaries=(*self._site.binaries, *binaries),
        )

    def _execute(self, command: Sequence[str | Path], folder: Path) -> None:
        log = self._folder / "log"
        if status := execute(self._site, command, folder, log, f"building {self._title}"):
            errors = [
                "".join(f"{spot.file}:{spot.line}: " for spot in error.spots[:1]) + error.message
                for error in errors_in(text_of(log), ())
            ]
            lines = errors[:SHOWN_LINES] or last_lines(log)
            raise self._failure(f"it ended with status {status}", *lines)

    def _failure(self, cause: str, *lines: str) -> MigrateError:
        if self._target.names_cuda and self._old.toolkit is None:
            lines += (f"{self._old.lack_of_cuda}. Use --record on a machine that has one.",)
        return MigrateError(
            f"{self._title} does not build with PyTorch {self._old.torch}: {cause}",
            (line.replace(str(self._site.mirror.root), "") for line in lines),
        )


def _needs_ffi(script: str) -> bool:
    """One that also has `cpp_extension` chooses by the release."""
    return (is_ffi_script(script) or "cffi_modules" in script) and "cpp_extension" not in script


def _refuse_ported(workspace: Workspace, restored: Sequence[FileChange]) -> None:
    """To compare a port with itself would prove nothing."""
    taken_back = {change.location for change in restored}
    for path, source in sorted(workspace.originals.items()):
        if path not in taken_back and _INCLUDES_HELPERS.search(source.text):
            raise MigrateError(
                f"the untouched sources cannot be had: {shown(path)} shows that they were ported, "
                "and there is no undo record of that here. Check out the old revision, run "
                "--record FILE on it, and give that file to --against."
            )


def _in_copy(mirror: Mirror, entry: str) -> Path | None:
    """An entry of PYTHONPATH outside the project holds packages for the new interpreter."""
    path = real_path(entry)
    return mirror.copy_of(path) if any(map(path.is_relative_to, mirror.tops)) else None


def _importing(environment: Mapping[str, str], *folders: Path) -> dict[str, str]:
    entries = filter(None, [environment.get("PYTHONPATH"), *map(str, folders)])
    return {**environment, "PYTHONPATH": os.pathsep.join(entries)}
