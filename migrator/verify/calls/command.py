"""Runs the user's command in the copy, and records its calls into the built binaries."""

import json
import os
import shlex
import shutil
import signal
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen, TimeoutExpired

from migrator.core.errors import MigrateError, cause_of
from migrator.core.paths import real_path, shown
from migrator.core.wording import counted
from migrator.verify.calls.programs import listed
from migrator.verify.calls.recording import (
    MAX_CALL_BYTES,
    MAX_DATA_BYTES,
    Manifest,
    read_manifest,
)
from migrator.verify.calls.recording_form import Json
from migrator.verify.calls.spool import Spool
from migrator.verify.site import Site
from migrator.verify.toolchain import CHILDREN

_QUIET_SECONDS = 10
_TAIL_BYTES = 16 << 10
_MAX_NEWS = 100
_MARK = "MIGRATE_THC_RECORDER"
# It names the hook again, for a command that sets PYTHONPATH itself.
_PYTHON = """\
#!/bin/sh
PYTHONPATH={hook}"${{PYTHONPATH:+:$PYTHONPATH}}" exec {python} {program}"$@"
"""
# Unlike `python -m pytest`, the real command does not put the working folder on the path.
_PYTEST = """\
import sys

if __name__ == "__main__":
    import pytest

    sys.exit(pytest.main())
"""
_LIST_EXPORTS = (
    "import sys; from _migrate_thc.recorder import list_exports; "
    "list_exports(sys.argv[1], sys.argv[2:])"
)


@dataclass(frozen=True)
class Recorded:
    status: int
    """As a shell gives it: 128 and the number of a signal that ended the command."""
    output: str
    """The end of it."""
    manifest: Manifest
    binaries: list[Json]
    """What a replay may load: the site's, and those that the command built itself."""


def record(site: Site, command: str, file: Path) -> Recorded:
    folder = Path(tempfile.mkdtemp(prefix="recorder-", dir=site.scratch.folder))
    spool = Spool(folder / "spool")
    built = listed(site)
    hook = _write_hook(folder, site, spool, built)
    environment = {"PYTHONUNBUFFERED": "1", "PYTHONFAULTHANDLER": "1", **site.environment}
    environment[_MARK] = str(spool.folder)
    for name, first in (("PYTHONPATH", hook), ("PATH", _write_commands(folder, site, hook))):
        environment[name] = os.pathsep.join(filter(None, (str(first), environment.get(name))))

    if site.mirror.note:
        site.progress(site.mirror.note)
    site.progress(f"running {command}")
    log = folder / "log"
    shell = ("/bin/sh", "-c", site.mirror.redirected(command))
    process = site.scratch.start(shell, site.root, environment, log)
    status = _followed(process, site, spool, log)

    loads = spool.loads
    known = {load["binary"]["name"] for load in loads if load["torch"]}
    if unlisted := [str(binary["path"]) for binary in built if binary["name"] not in known]:
        site.progress("listing what the command did not import")
        listing = (site.python, "-c", _LIST_EXPORTS, str(hook), *unlisted)
        process = site.scratch.start(listing, folder, environment, folder / "exports.log")
        _followed(process, site, spool, folder / "exports.log")
    try:
        spool.pack(file, command, status)
    except OSError as error:
        raise MigrateError(
            f"cannot write the recording {shown(file)}: {cause_of(error)}"
        ) from error
    shutil.rmtree(spool.folder, ignore_errors=True)
    used = [load["binary"] for load in loads if Path(load["binary"]["path"]).is_file()]
    # One that was both imported and loaded as a library is a module.
    used.sort(key=lambda binary: binary["is_module"])
    binaries = {binary["name"]: binary for binary in (*built, *used)}
    return Recorded(status, _tail(log), read_manifest(file), list(binaries.values()))


def _write_hook(folder: Path, site: Site, spool: Spool, built: list[Json]) -> Path:
    hook = folder / "hook"
    hook.mkdir()
    shutil.copyfile(CHILDREN / "recorder_start.py", hook / "sitecustomize.py")
    scratch = real_path(site.scratch.folder)
    # Triton and torch.compile build binaries of their own there.
    temporary = real_path(Path(site.environment.get("TMPDIR", "/")))
    foreign = temporary if scratch in temporary.parents else folder
    places = (CHILDREN, foreign, scratch, *(binary["path"] for binary in built))
    (hook / "places").write_bytes(b"\0".join(map(os.fsencode, places)))
    job = {
        "spool": str(spool.folder),
        "root": str(real_path(site.root)),
        "binaries": built,
        "call_bytes": MAX_CALL_BYTES,
        "spool_bytes": 2 * MAX_DATA_BYTES,
    }
    (hook / "job.json").write_text(json.dumps(job))
    return hook


def _write_commands(folder: Path, site: Site, hook: Path) -> Path:
    commands = folder / "bin"
    commands.mkdir()
    (commands / "run_pytest.py").write_text(_PYTEST)
    pytest = shlex.quote(str(commands / "run_pytest.py")) + " "
    python = shutil.which(site.python, path=site.environment.get("PATH")) or site.python
    for name, program in {"python": "", "python3": "", "pytest": pytest, "py.test": pytest}.items():
        text = _PYTHON.format(
            hook=shlex.quote(str(hook)), python=shlex.quote(python), program=program
        )
        (commands / name).write_bytes(os.fsencode(text))
        (commands / name).chmod(0o700)
    return commands


def _followed(process: "Popen[bytes]", site: Site, spool: Spool, log: Path) -> int:
    """Whatever the process leaves running is stopped with it."""
    start = time.monotonic()
    try:
        while True:
            with suppress(TimeoutExpired):
                status = process.wait(_QUIET_SECONDS)
                return status if status >= 0 else 128 - status
            last = "".join(filter(str.isprintable, "".join(_tail(log).splitlines()[-1:]))).strip()
            news = f"{time.monotonic() - start:.0f} s, {counted(spool.calls_seen, 'call')}"
            site.progress(f"still running ({news}){last and ': '}{last[:_MAX_NEWS]}")
    finally:
        site.scratch.stop(process)
        _stop_marked(spool)


def _stop_marked(spool: Spool) -> None:
    """`timeout`, `setsid` and torchrun take their children out of the command's process group."""
    mark = os.fsencode(f"{_MARK}={spool.folder}")
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if mark in (process / "environ").read_bytes().split(b"\0"):
                os.kill(int(process.name), signal.SIGKILL)


def _tail(log: Path) -> str:
    with log.open("rb") as stream:
        is_cut = stream.seek(max(0, log.stat().st_size - _TAIL_BYTES)) > 0
        text = stream.read().decode(errors="replace").rstrip()
    return text.split("\n", 1)[-1] if is_cut else text
