"""Port PyTorch C++/CUDA extensions from TH/THC and old ATen to current ATen and c10."""

from migrator.api import migrate
from migrator.errors import MigrateError
from migrator.model import (
    Build,
    ExtensionFiles,
    FileChange,
    Finding,
    LeftAlone,
    Reason,
    Related,
    Result,
    Severity,
    Verification,
)

__all__ = [
    "Build",
    "ExtensionFiles",
    "FileChange",
    "Finding",
    "LeftAlone",
    "MigrateError",
    "Reason",
    "Related",
    "Result",
    "Severity",
    "Verification",
    "migrate",
]
