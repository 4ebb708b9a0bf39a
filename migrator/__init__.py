"""Port PyTorch C++/CUDA extensions from TH/THC and old ATen to current ATen and c10."""

from migrator.api.migration import migrate
from migrator.core.errors import MigrateError
from migrator.core.findings import (
    Build,
    ExtensionFiles,
    FileChange,
    Finding,
    LeftAlone,
    Provenance,
    Reason,
    Related,
    Severity,
    Verification,
)
from migrator.engine.result import Result

__all__ = [
    "Build",
    "ExtensionFiles",
    "FileChange",
    "Finding",
    "LeftAlone",
    "MigrateError",
    "Provenance",
    "Reason",
    "Related",
    "Result",
    "Severity",
    "Verification",
    "migrate",
]
