"""What is to be built, and with which tools. It is settled before anything is written."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from migrator.core.errors import MigrateError
from migrator.engine.workspace import Workspace
from migrator.program.builds.installing import How
from migrator.verify.request import Request
from migrator.verify.targets import Runnable, find_targets
from migrator.verify.toolchain import Toolchain, default_jobs, find_toolchain


@dataclass(frozen=True)
class Preparation:
    targets: tuple[Runnable, ...]
    toolchain: Toolchain
    jobs: int


def prepare(
    workspace: Workspace, request: Request, interpreter: Mapping[str, Any], flag: str
) -> Preparation:
    """Raises `MigrateError` if there is nothing to build, or a tool is missing."""
    targets = find_targets(workspace, request.folders, request.progress)
    if not targets:
        raise MigrateError(
            f"{flag} found nothing to run: no setup.py, build.py or call of `cpp_extension.load` "
            "builds a PyTorch extension here"
        )
    has_cuda = any(path.suffix == ".cu" for path in workspace.units)
    toolchain = find_toolchain(
        interpreter,
        needs_cuda=has_cuda and any(target.names_cuda for target in targets),
        needs_ninja=any(target.is_loader for target in targets),
        needs_installer=any(target.recipe.how is How.PIP for target in targets),
    )
    if has_cuda and toolchain.borrowed:
        lacks = f"{toolchain.toolkit} lacks cuBLAS, cuSPARSE or cuSOLVER"
        request.progress(f"{lacks}; using PyTorch's copies")
    return Preparation(tuple(targets), toolchain, request.jobs or default_jobs())
