"""The recording that a port is compared with: read from a file, or made under an old PyTorch."""

import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from migrator.core.errors import MigrateError, cause_of
from migrator.core.paths import real_path
from migrator.core.wording import counted
from migrator.engine.result import Result
from migrator.engine.workspace import Workspace
from migrator.program.discovery import Discovery
from migrator.sources.source import head_of
from migrator.verify.calls.command import Recorded, record
from migrator.verify.calls.old_noise import OldNoise, add_noise, read_noise
from migrator.verify.calls.old_toolchain import find_old_toolchain
from migrator.verify.calls.original import original_site
from migrator.verify.calls.recording import Manifest, read_manifest
from migrator.verify.processes import scratch_space
from migrator.verify.request import Request
from migrator.verify.site import Site
from migrator.verify.targets import Runnable, find_targets

# A script, ELF, and Mach-O for one architecture or for several.
_PROGRAM_STARTS = (b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")
_OUTPUT_LINES = 20


@dataclass(frozen=True)
class Reference:
    name: str
    """The interpreter or the recording, as it was given."""
    file: Path
    manifest: Manifest
    noise: OldNoise
    note: str = ""


def reference_for(
    result: Result,
    workspace: Workspace,
    request: Request,
    targets: Sequence[Runnable],
    folder: Path,
) -> Reference | None:
    """Call it before the port is built. A new recording goes into `folder`."""
    if request.against is None:
        return None
    if _is_interpreter(request.against):
        return _recorded(request, workspace, targets, folder, is_unchanged=not result.changes)
    if request.record:
        raise _needs_interpreter(request.against)
    file = real_path(request.against)
    manifest = read_manifest(file)
    if not any(function.seen for function in manifest.functions):
        raise MigrateError(f"{request.against} holds no call, so nothing can be compared")
    return Reference(request.against, file, manifest, read_noise(file, manifest))


def record_only(request: Request, found: Discovery) -> None:
    """Saves the calls of the untouched code. It needs no new PyTorch."""
    if request.against and not _is_interpreter(request.against):
        raise _needs_interpreter(request.against)
    workspace = Workspace(found)
    targets = find_targets(workspace, request.folders, request.progress)
    if not targets:
        raise MigrateError(
            "--record found nothing to build: no setup.py, build.py or call of "
            "`cpp_extension.load` builds a PyTorch extension here"
        )
    with scratch_space() as scratch:
        _recorded(request, workspace, targets, scratch.folder)


def _is_interpreter(name: str) -> bool:
    """By its content: a recording may have any name, and some file systems make all executable."""
    if os.path.isfile(name):  # noqa: PTH113 - Path.is_file raises on some bad names
        return head_of(Path(name), 4).startswith(_PROGRAM_STARTS)
    if shutil.which(name):
        return True
    if os.path.isdir(name):  # noqa: PTH112 - likewise
        raise MigrateError(f"--against {name}: that is a folder; name its python, or a recording")
    raise MigrateError(f"--against {name}: no such interpreter or recording")


def _needs_interpreter(name: str) -> MigrateError:
    return MigrateError(f"--record needs an old interpreter to run, and {name} is not one")


def _recorded(
    request: Request,
    workspace: Workspace,
    targets: Sequence[Runnable],
    folder: Path,
    *,
    is_unchanged: bool = False,
) -> Reference:
    name, flag = request.against or request.python, "--against" if request.against else "--python"
    assert name is not None
    if not request.run:
        raise MigrateError(f"--against {name} needs --run, whose calls it compares")
    if request.record:
        _check_destination(request.record)
    old, file = find_old_toolchain(name, flag), folder / "untouched.recording"
    with scratch_space() as scratch:
        site, note = original_site(
            scratch, old, targets, workspace, request, is_unchanged=is_unchanged
        )
        ran = record(site, request.run, file)
        _check_command(ran, site, old.torch)
        noise = add_noise(site, ran, file)
    if request.record:
        _save(file, request.record)
        request.progress(f"saved {counted(len(ran.manifest.calls), 'call')} in {request.record}")
    return Reference(name, file, ran.manifest, noise, note)


def _check_command(ran: Recorded, site: Site, torch: str) -> None:
    subject = f"`{ran.manifest.command}` on the untouched code, with PyTorch {torch},"
    if ran.status:
        said = ran.output.replace(str(site.mirror.root), "").splitlines()[-_OUTPUT_LINES:]
        raise MigrateError(f"{subject} ended with status {ran.status}", said)
    if not any(function.seen for function in ran.manifest.functions):
        raise MigrateError(f"{subject} called nothing in the extension, so nothing can be compared")
    if ran.manifest.torch != torch:
        raise MigrateError(
            f"{subject} started another interpreter, with PyTorch {ran.manifest.torch}. "
            "Begin the command with `python`."
        )


def _check_destination(named: Path) -> None:
    """Before the build. Any file of the project may be what the command reads."""
    path, refusal = real_path(named), f"--record will not write to {named}"
    if not os.access(path.parent, os.W_OK | os.X_OK) or not path.parent.is_dir():
        raise MigrateError(f"{refusal}: its folder is missing or cannot be written")
    if os.path.lexists(path) and (not path.is_file() or path.stat().st_size):
        try:
            read_manifest(path)
        except MigrateError as error:
            raise MigrateError(
                f"{refusal}: it exists and is no recording. Choose another name."
            ) from error


def _save(file: Path, named: Path) -> None:
    """Whole or not at all."""
    path = real_path(named)
    draft = path.with_name(f".migrate-thc-{os.urandom(8).hex()}.new")
    try:
        with file.open("rb") as source, draft.open("xb") as stream:
            shutil.copyfileobj(source, stream)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    except OSError as error:
        raise MigrateError(f"cannot write {named}: {cause_of(error)}") from error
    finally:
        draft.unlink(missing_ok=True)
