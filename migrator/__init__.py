"""Port PyTorch C++/CUDA extensions from TH/THC and old ATen to current ATen and c10."""

from migrator.api import migrate
from migrator.errors import MigrateError
from migrator.model import FileChange, Finding, LeftAlone, Related, Result, Severity

__all__ = [
    "FileChange",
    "Finding",
    "LeftAlone",
    "MigrateError",
    "Related",
    "Result",
    "Severity",
    "migrate",
]
