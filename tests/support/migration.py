"""Migrate a few files that are given as text."""

from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from migrator import Result, Severity, migrate

TORCH = "#include <torch/extension.h>\n"
CUDA = TORCH + "#include <ATen/cuda/CUDAContext.h>\n"


@dataclass
class Outcome:
    result: Result
    files: dict[str, str]

    @property
    def text(self):
        """The first file."""
        return next(iter(self.files.values()))

    @property
    def rules(self):
        return {finding.rule for finding in self.result.findings}

    @property
    def blockers(self):
        return [f for f in self.result.remaining if f.severity is Severity.BLOCKER]


def write_files(folder, files):
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())


def migrated(folder, files, **options):
    """Apply, and check that a second run finds nothing more to change."""
    files = {"source.cpp": files} if isinstance(files, str) else files
    write_files(folder, files)
    result = migrate(folder, apply=True, **options)
    assert result.errors == ()
    assert migrate(folder, **options).changes == ()
    kept = [name for name in files if Path(folder, name).exists()]
    texts = {name: Path(folder, name).read_bytes().decode(errors="replace") for name in kept}
    return Outcome(result, texts)


def tree(folder="."):
    """The mode and the bytes of every file and folder, hidden ones too."""
    return {
        path.relative_to(folder).as_posix(): (
            path.lstat().st_mode,
            path.read_bytes() if path.is_file() else None,
        )
        for path in Path(folder).rglob("*")
        if ".git" not in path.parts
    }
