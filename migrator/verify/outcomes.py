"""What the programs in child/ wrote down about a script and its extensions."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from migrator.verify.targets import Runnable

_LAST_LINES = 6
_ERROR = re.compile(r"(?i)error")


@dataclass(frozen=True)
class ScriptRun:
    target: Runnable
    folder: Path
    error: str = ""
    frames: Sequence[tuple[str, int]] = ()
    requested: Sequence[str] = ()
    """The extensions that it asked for."""
    covered: Sequence[str] = ()
    """Those of them that were not built, because another script has the same sources."""
    wheel: Path | None = None
    guessed_architectures: str = ""
    """What it was to build for, if there was no GPU to ask."""

    @property
    def log(self) -> str:
        return text_of(self.folder / "log")

    @property
    def skipped(self) -> list[str]:
        """The binaries that it is read to build, and did not ask for."""
        return [name for name in self.target.recipe.binaries if name not in self.requested]

    @property
    def left_out(self) -> list[str]:
        """The binaries that it builds under a condition which did not hold."""
        asked = {name.rpartition(".")[2] for name in self.requested}
        others = () if self.failed else self.target.recipe.other_binaries
        return [name for name in others if name.rpartition(".")[2] not in asked]

    @property
    def is_idle(self) -> bool:
        """All that it asked for was built by another."""
        return bool(self.covered) and self.covered == self.requested and not self.error

    @property
    def failed(self) -> bool:
        return bool(self.error or self.skipped) or not (self.requested or self.target.only_packs)


@dataclass
class BuildRun:
    """Paths are those of the place where it was built."""

    folder: Path
    name: str
    script: str
    cwd: str
    stage: str
    sources: Sequence[str]
    objects: Mapping[str, str]
    is_module: bool
    architectures: str = ""
    binary: str = ""
    """A copy of the linker's output, which the installer may delete."""
    output: str = ""
    error: str = ""
    imported: bool = False
    installed: str = ""
    """The file that its name leads to."""
    package_error: str = ""
    """What keeps its package from importing, through no fault of the project."""
    symbols: list[str] = field(default_factory=list)

    @property
    def compiled(self) -> bool:
        return self.stage == "compiled" and Path(self.binary).is_file()

    @property
    def log(self) -> str:
        return text_of(self.folder / "log")

    @property
    def so_far(self) -> str:
        steps = re.findall(r"^\[(\d+)/(\d+)\]", self.log, re.MULTILINE)
        return f"{self.name} ({' of '.join(steps[-1])} done)" if steps else self.name

    def has_object(self, source: str) -> bool:
        return source in self.objects and Path(self.cwd, self.objects[source]).is_file()

    def take_import(self, outcome: Mapping[str, Any]) -> None:
        self.imported = outcome.get("imported", False)
        self.is_module = outcome.get("is_module", self.is_module)
        self.error, self.symbols = outcome.get("error", ""), outcome.get("symbols", [])
        self.installed = outcome.get("installed", "")
        self.package_error = outcome.get("package_error", "")


class Written(NamedTuple):
    """A binary that a script wrote."""

    path: Path
    source: str
    """The linker's output that it is, or is a copy of."""
    old: Path
    """What was there before, if this exists."""


def written_by(folder: Path) -> Iterator[Written]:
    for file in sorted(folder.glob("replaced-*/entry.json")):
        entry = data_in(file)
        yield Written(Path(entry["path"]), entry["built"], file.with_name("old"))


def script_run(target: Runnable, folder: Path, status: int) -> ScriptRun:
    requests = list(map(json.loads, text_of(folder / "requests").splitlines()))
    failure = data_in(folder / "failure.json") if status else {}
    if status and not failure:
        # A script that calls `exit`, as setuptools does, leaves its reason only in the log.
        lines = last_words(folder).splitlines() or ["it gave no reason"]
        cause = lines.pop(0 if _ERROR.match(lines[0]) else -1).strip()
        failure = {"error": "\n".join([f"{cause} (exit status {status})", *lines])}
    return ScriptRun(
        target,
        folder,
        requested=[name for name, _ in requests],
        covered=[name for name, is_covered in requests if is_covered],
        wheel=next(folder.glob("*.whl"), None),
        guessed_architectures=data_in(folder / "no-gpu.json").get("architectures", ""),
        **failure,
    )


def last_words(folder: Path) -> str:
    """From the installer's first line of error, if it has one."""
    lines = [line for line in text_of(folder / "log").splitlines() if line.strip()]
    errors = (n for n, line in enumerate(lines) if _ERROR.match(line))
    return "\n".join(lines[next(errors, -_LAST_LINES) :][:_LAST_LINES])


def text_of(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape") if path.is_file() else ""


def data_in(path: Path) -> dict[str, Any]:
    return dict(json.loads(text_of(path) or "{}"))
