"""What building, running and installing showed, as plain data. Part of the public Python API."""

from dataclasses import dataclass
from typing import Literal

from migrator.core.reach import Reach


@dataclass(frozen=True)
class Build:
    """How far the build got with one extension."""

    name: str
    script: str
    compiled: bool
    """Compiled and linked."""
    cuda_compiled: tuple[str, ...]
    cuda_missing: tuple[str, ...]
    """The .cu files that failed, or that a script which fell back to the CPU left out."""
    imported: bool

    @property
    def passed(self) -> bool:
        return self.compiled and self.imported and not self.cuda_missing


@dataclass(frozen=True)
class ModuleImport:
    """One of the project's own modules that reach an extension."""

    name: str
    path: str
    outcome: Literal["imported", "failed", "unchecked"]
    reason: str = ""
    """Why it went unchecked, such as a third-party package that is missing."""


@dataclass(frozen=True)
class FunctionCheck:
    """A function of a binary that the command called."""

    binary: str
    name: str
    calls: int
    replayed: int
    probes: tuple[str, ...] = ()
    """The probes that were tried."""
    failed: tuple[str, ...] = ()
    """Those of them that gave another value, crashed or hung."""
    reason: str = ""
    """Why no call was replayed, or what was left out."""


@dataclass(frozen=True)
class CommandRun:
    """What `run` did in the verified copy."""

    command: str
    status: int
    functions: tuple[FunctionCheck, ...] = ()
    never_called: tuple[str, ...] = ()
    has_gpu: bool = False

    @property
    def passed(self) -> bool:
        """A command that calls nothing has shown nothing."""
        is_clean = self.status == 0 and not any(function.failed for function in self.functions)
        return is_clean and bool(self.functions)


@dataclass(frozen=True)
class FunctionComparison:
    """A function's recorded calls, replayed on the port."""

    binary: str
    name: str
    compared: int
    differing: int = 0
    largest_error: float = 0.0
    reason: str = ""
    """Why some calls were not compared."""
    is_lost: bool = False
    """The port has no such function."""


@dataclass(frozen=True)
class Comparison:
    """The port against the untouched code."""

    against: str
    """The interpreter or the recording, as it was given."""
    torch: str
    """The PyTorch that ran the untouched code."""
    functions: tuple[FunctionComparison, ...] = ()
    note: str = ""
    """Where the untouched sources came from, unless they were simply those on disk."""
    never_called: tuple[str, ...] = ()
    """By the command, on the untouched code."""

    @property
    def compared(self) -> int:
        return sum(function.compared for function in self.functions)

    @property
    def passed(self) -> bool:
        return self.compared > 0 and not any(f.differing or f.is_lost for f in self.functions)


@dataclass(frozen=True)
class Verification:
    """What `verify` built, imported, ran and compared."""

    python: str
    torch: str
    cuda: str | None
    builds: tuple[Build, ...]
    failed_scripts: tuple[str, ...] = ()
    """Those that stopped with an error, or built nothing."""
    cuda_not_built: tuple[str, ...] = ()
    """The .cu files that no script gave to the compiler and no source includes."""
    modules: tuple[ModuleImport, ...] = ()
    run: CommandRun | None = None
    """None without a command, or if the build failed."""
    comparison: Comparison | None = None

    @property
    def passed(self) -> bool:
        later = (stage.passed for stage in (self.run, self.comparison) if stage)
        return self._is_imported and all(later)

    @property
    def reach(self) -> Reach:
        if self.failed_scripts or not all(b.compiled and not b.cuda_missing for b in self.builds):
            return Reach.READ
        if not self._is_imported:
            return Reach.BUILT
        if self.run and not self.run.passed:
            return Reach.IMPORTED
        if self.comparison and self.comparison.passed:
            return Reach.COMPARED
        is_probed = self.run and any(function.replayed for function in self.run.functions)
        return Reach.RUN if is_probed else Reach.IMPORTED

    @property
    def _is_imported(self) -> bool:
        has_binaries = not self.failed_scripts and all(build.passed for build in self.builds)
        return has_binaries and all(module.outcome != "failed" for module in self.modules)


@dataclass(frozen=True)
class ScriptInstall:
    """What became of the extensions of one build script."""

    script: str
    outcome: Literal["installed", "failed", "withheld"]
    binaries: tuple[str, ...] = ()
    """Those that import from another folder."""
    reason: str = ""
    in_place: bool = False
    """Its binaries stay where the project looks for them, and the environment gains nothing."""


@dataclass(frozen=True)
class Installation:
    """What `install` put into the interpreter's environment."""

    python: str
    torch: str
    scripts: tuple[ScriptInstall, ...]
    missing_requirements: tuple[str, ...] = ()
    """What the project asks for and the environment lacks. None of it is installed."""
    notes: tuple[str, ...] = ()
    """Sentences for the user, such as which GPUs the kernels were built for."""

    @property
    def passed(self) -> bool:
        return all(script.outcome == "installed" for script in self.scripts)
