"""Runs a program of child/ in a built project, and takes its answer."""

import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from subprocess import TimeoutExpired
from typing import Any

from migrator.core.errors import MigrateError
from migrator.core.paths import real_path
from migrator.sources.source import text_of
from migrator.verify.site import Site
from migrator.verify.toolchain import CHILDREN

_QUIET_SECONDS = 15
SHOWN_LINES = 8
# They would make every launch wait, or hide the allocator's blocks.
_UNSET = ("CUDA_LAUNCH_BLOCKING", "PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF")
# Small blocks would otherwise escape the filling of new memory.
_SET = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}


def for_replays(site: Site) -> Site:
    kept = {name: value for name, value in site.environment.items() if name not in _UNSET}
    return replace(site, environment=kept | _SET)


def answer_of(site: Site, program: str, job: Mapping[str, Any], activity: str) -> Any:
    """The program writes JSON to the job's `outcome`. `activity` is such as `comparing`."""
    folder = Path(tempfile.mkdtemp(prefix=f"{program}-", dir=site.scratch.folder))
    outcome, log = folder / "outcome.json", folder / "log"
    (folder / "job.json").write_text(json.dumps({**job, "outcome": str(outcome)}))
    command = (site.python, CHILDREN / "launch.py", program, folder / "job.json")
    if execute(site, command, site.root, log, activity) or not outcome.is_file():
        raise MigrateError(f"{site.python} failed while {activity}", last_lines(log))
    return json.loads(outcome.read_text())


def execute(
    site: Site, command: Sequence[str | Path], folder: Path, log: Path, activity: str
) -> int:
    process = site.scratch.start(command, folder, site.environment, log)
    while process.returncode is None:
        try:
            process.wait(_QUIET_SECONDS)
        except TimeoutExpired:
            site.progress(f"still {activity}")
    site.scratch.stop(process)
    return process.returncode


def last_lines(log: Path) -> list[str]:
    return text_of(log).strip().splitlines()[-SHOWN_LINES:]


def listed(site: Site) -> list[dict[str, Any]]:
    """Its binaries, as a program takes them."""
    return [
        {"name": b.name, "path": str(real_path(b.path)), "is_module": b.is_module}
        for b in site.binaries
    ]
