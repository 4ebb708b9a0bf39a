"""Port PyTorch C++/CUDA extensions from TH/THC and old ATen to current ATen and c10."""

from migrator.api import migrate
from migrator.errors import MigrateError
from migrator.model import (
    Build,
    FileChange,
    Finding,
    LeftAlone,
    Related,
    Result,
    Severity,
    Verification,
)

__all__ = [
    "Build",
    "FileChange",
    "Finding",
    "LeftAlone",
    "MigrateError",
    "Related",
    "Result",
    "Severity",
    "Verification",
    "migrate",
]
