"""Port PyTorch C++/CUDA extensions from TH/THC and old ATen to current ATen and c10."""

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
from migrator.core.verification import (
    Build,
    CommandRun,
    Comparison,
    FunctionCheck,
    FunctionComparison,
    Installation,
    ModuleImport,
    Reach,
    ScriptInstall,
    Verification,
)
from migrator.engine.result import Result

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
