"""Port PyTorch C++/CUDA extensions from TH/THC and old ATen to current ATen and c10."""

from typing import TYPE_CHECKING

from migrator.api.migration import migrate
from migrator.core.errors import MigrateError
from migrator.core.findings import (
    ExtensionFiles,
    FileChange,
    Finding,
    LeftAlone,
    Provenance,
    Reason,
    Related,
    Severity,
)
from migrator.core.reach import Reach
from migrator.engine.result import Result

if TYPE_CHECKING:
    from migrator.core.verification import (
        Build,
        CommandRun,
        Comparison,
        FunctionCheck,
        FunctionComparison,
        Installation,
        ModuleImport,
        ScriptInstall,
        Verification,
    )
else:

    def __getattr__(name):
        """Only a run that builds needs the classes that describe it."""
        if name not in __all__:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        from migrator.core import verification

        return getattr(verification, name)

    def __dir__():
        return sorted({*globals(), *__all__})


__all__ = [
    "Build",
    "CommandRun",
    "Comparison",
    "ExtensionFiles",
    "FileChange",
    "Finding",
    "FunctionCheck",
    "FunctionComparison",
    "Installation",
    "LeftAlone",
    "MigrateError",
    "ModuleImport",
    "Provenance",
    "Reach",
    "Reason",
    "Related",
    "Result",
    "ScriptInstall",
    "Severity",
    "Verification",
    "migrate",
]
