"""`--changed-since`: the files that a branch touched, and a run that is limited to them."""

import os
import subprocess
from collections.abc import Collection, Iterable
from pathlib import Path

from migrator.catalogue.entries import Rule
from migrator.core.errors import MigrateError, cause_of, did_you_mean
from migrator.core.findings import Severity
from migrator.core.paths import shown
from migrator.engine.records import Plan, Record
from migrator.engine.workspace import Place
from migrator.program.discovery import Discovery
from migrator.sources.ignores import repository_root

_DEEPEN = (
    "This is a shallow clone: run `git fetch --unshallow`, or check out with `fetch-depth: 0`."
)


class GitBranch:
    def __init__(self, paths: Iterable[Path], ref: str) -> None:
        if not ref or ref.startswith("-") or "\0" in ref:
            raise MigrateError(f"--changed-since: '{ref}' is not a branch, tag or commit")
        repositories = set()
        for path in paths:
            if (repository := repository_root(path.resolve())) is None:
                raise MigrateError(f"--changed-since: {path} is not in a git repository")
            repositories.add(repository)
        self._touched = {path for top in sorted(repositories) for path in _touched(top, ref)}

    def touches(self, path: Path) -> bool:
        # git names a submodule or a nested repository as a whole.
        return path in self._touched or not self._touched.isdisjoint(path.parents)

    def narrow(self, found: Discovery) -> None:
        """Only touched files may be edited. The others are examined for chains that lead here."""
        touched = set(filter(self.touches, found.selected))
        if any(map(self.touches, found.files)):
            found.watched = found.selected - touched
        found.selected = touched
        found.skipped = self._only_touched(found.skipped)
        found.unreadable = self._only_touched(found.unreadable)

    def limit(self, plan: Plan, rules: Collection[Rule]) -> None:
        files = plan.workspace
        hazards = {rule.name for rule in rules if rule.severity is Severity.HAZARD}
        changed = {files.extensions[path] for path in files.units if self.touches(path)}

        def counts(record: Record) -> bool:
            match = record.match
            # The finding in the build script stands for all that its port would mend.
            if match.group and files.extensions.get(match.path) in changed:
                return True
            chain = match.notes if match.rule in hazards and not match.kept else ()
            paths = (match.path, *(note.path for note in chain))
            origins = (files.to_original(Place(path, 0), record.version).path for path in paths)
            return record.planned or any(
                path not in files.originals or self.touches(path) for path in origins
            )

        plan.records = list(filter(counts, plan.records))
        files.unreadable = self._only_touched(files.unreadable)

    def _only_touched(self, notes: dict[Path, str]) -> dict[Path, str]:
        return {path: note for path, note in notes.items() if self.touches(path)}


def _touched(repository: Path, ref: str) -> list[Path]:
    base = _merge_base(repository, ref)
    listing = _git(repository, "diff", "--name-only", "--no-renames", "-z", base, "--")
    listing += _git(repository, "ls-files", "--others", "--exclude-standard", "-z")
    return [repository / name for name in listing.split("\0") if name]


def _merge_base(repository: Path, ref: str) -> str:
    is_shallow = _git(repository, "rev-parse", "--is-shallow-repository").strip() == "true"
    commit = _commit(repository, ref)
    if not commit:
        refs = _git(repository, "for-each-ref", "--format=%(refname:short)").split()
        remote = f"origin/{ref}"
        hint = did_you_mean(remote if remote in refs else ref, refs)
        raise MigrateError(
            f"--changed-since: git knows no commit '{ref}' in {shown(repository)}{os.sep}.{hint}"
            + (f" {_DEEPEN}" if is_shallow else "")
        )
    if not _commit(repository, "HEAD"):
        raise MigrateError("--changed-since: the current branch has no commit yet")
    if base := _git(repository, "merge-base", commit, "HEAD", may_find_nothing=True).strip():
        return base
    cause = _DEEPEN if is_shallow else "Their histories are unrelated."
    raise MigrateError(f"--changed-since: '{ref}' and HEAD have no merge base. {cause}")


def _commit(repository: Path, ref: str) -> str:
    arguments = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    found = _git(repository, *arguments, may_find_nothing=True).strip()
    return found if found.isalnum() else ""


def _git(repository: Path, *arguments: str, may_find_nothing: bool = False) -> str:
    # A repository's configuration can name a file system monitor, which git would run.
    command = ["git", "-c", "core.fsmonitor=false", "-c", "diff.autoRefreshIndex=true", *arguments]
    try:
        done = subprocess.run(
            command, cwd=repository, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except OSError as error:
        cause = cause_of(error)
        raise MigrateError(f"--changed-since needs git, which cannot be run: {cause}") from error
    if done.returncode and not (may_find_nothing and done.returncode == 1):
        cause = " ".join(os.fsdecode(done.stderr).split()) or f"exit status {done.returncode}"
        raise MigrateError(f"--changed-since: `git {arguments[0]}` failed: {cause}")
    return os.fsdecode(done.stdout)
