"""A recording as the tool sees it: one checked file, and what its manifest says."""

import hashlib
import json
import zipfile
import zlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from migrator.core.errors import MigrateError, cause_of
from migrator.core.paths import shown
from migrator.verify.calls.recording_form import Damaged, Json, check_manifest, digests_in

FORMAT = "migrate-thc recording"
VERSION = 1
MAX_CALLS = 12
"""For each function."""
MAX_CALL_BYTES = 256 << 20
"""For each of: the arguments, the arguments and results afterwards, and the gradients."""
MAX_DATA_BYTES = 1 << 30
MAX_MANIFEST_BYTES = 64 << 20

_MANIFEST = "manifest.json"
_DATA = "data/"
# Large tensors are mostly noise to deflate, and slow.
_MAX_DEFLATED_BYTES = 1 << 20
_MAX_ITEMS_SHOWN = 4
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError)


@dataclass(frozen=True)
class Function:
    binary: str
    name: str
    kind: str
    """`function`, or `operator` for one of `torch.ops`."""
    seen: int
    skipped: Mapping[str, int]
    """The calls that could not be recorded, by the reason."""


@dataclass(frozen=True)
class RecordedCall:
    index: int
    binary: str
    name: str
    kind: str
    outcome: str
    """`returned`, `raised`, or `unfinished` if the process ended inside it."""
    error: str
    devices: frozenset[str]
    summary: str
    """Such as `nms(float32[8, 4] on cuda, 0.5)`."""
    caller: str
    """The nearest `path:line` below the project's root, if there is one."""


@dataclass(frozen=True)
class Manifest:
    command: str
    status: int
    python: str
    torch: str
    """Both versions are empty if nothing was built."""
    functions: tuple[Function, ...]
    """All that the binaries export."""
    calls: tuple[RecordedCall, ...]

    @property
    def never_called(self) -> tuple[str, ...]:
        """Each with its binary, where two binaries have the name."""
        names = Counter(function.name for function in self.functions)
        idle = (function for function in self.functions if not function.seen)
        return tuple(f"{f.binary}.{f.name}" if names[f.name] > 1 else f.name for f in idle)


def write_recording(file: Path, manifest: Json, data: Path) -> None:
    """`data` holds each piece under its digest."""
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, json.dumps({"format": FORMAT, "version": VERSION, **manifest}))
        for digest in sorted(set().union(*map(digests_in, manifest["calls"]))):
            is_large = (data / digest).stat().st_size > _MAX_DEFLATED_BYTES
            archive.write(data / digest, _DATA + digest, zipfile.ZIP_STORED if is_large else None)


def read_manifest(file: Path) -> Manifest:
    """After a check of the whole file."""
    try:
        with zipfile.ZipFile(file) as archive:
            manifest = _checked(archive, file)
    except OSError as error:
        raise MigrateError(f"cannot read the recording {shown(file)}: {cause_of(error)}") from error
    except (Damaged, *_UNREADABLE) as error:
        raise MigrateError(f"{shown(file)} is damaged, or is no recording: {error}") from error
    functions = (
        Function(entry["binary"], entry["name"], entry["kind"], entry["seen"], entry["skipped"])
        for entry in manifest["functions"]
    )
    return Manifest(
        command=manifest["command"],
        status=manifest["status"],
        python=manifest["python"],
        torch=manifest["torch"],
        functions=tuple(functions),
        calls=tuple(_call(index, entry) for index, entry in enumerate(manifest["calls"])),
    )


def _checked(archive: zipfile.ZipFile, file: Path) -> Json:
    members = {member.filename: member for member in archive.infolist()}
    if _MANIFEST not in members:
        raise Damaged(f"it holds no {_MANIFEST}")
    if members[_MANIFEST].file_size > MAX_MANIFEST_BYTES:
        raise Damaged(f"its manifest is larger than {MAX_MANIFEST_BYTES >> 20} MiB")
    if any(
        m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members.values()
    ):
        raise Damaged("it is compressed with something other than deflate")
    try:
        manifest = json.loads(archive.read(_MANIFEST).decode())
    except ValueError as error:
        raise Damaged(f"its manifest is not JSON ({error})") from error
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise Damaged("its manifest does not name the format")
    if manifest.get("version") != VERSION:
        raise MigrateError(
            f"{shown(file)} is a recording of version {manifest.get('version')!r:.20}, and this "
            f"migrate-thc reads version {VERSION}. Record it again with the same release."
        )
    data = {name.removeprefix(_DATA): m for name, m in members.items() if name.startswith(_DATA)}
    sizes = {digest: member.file_size for digest, member in data.items()}
    if sum(sizes.values()) > MAX_DATA_BYTES:
        raise Damaged(f"its data is larger than {MAX_DATA_BYTES >> 20} MiB")
    check_manifest(manifest, sizes)
    for digest in sorted(set().union(*map(digests_in, manifest["calls"]))):
        content = archive.read(data[digest])
        if len(content) != sizes[digest] or hashlib.sha256(content).hexdigest() != digest:
            raise Damaged(f"{_DATA}{digest} does not match its checksum")
    return manifest


def _call(index: int, entry: Json) -> RecordedCall:
    state = entry["before"]
    arguments = [_shown(value, state) for value in state["args"]]
    arguments += [f"{name}={_shown(value, state)}" for name, value in state["kwargs"]["dict"]]
    return RecordedCall(
        index=index,
        binary=entry["binary"],
        name=entry["name"],
        kind=entry["kind"],
        outcome=entry["outcome"],
        error=entry["error"],
        devices=frozenset(storage["device"] for storage in state["storages"]),
        summary=f"{entry['name']}({', '.join(arguments)})",
        caller=entry["caller"],
    )


def _shown(value: Any, state: Json) -> str:
    if isinstance(value, list):
        items = [_shown(item, state) for item in value[:_MAX_ITEMS_SHOWN]]
        return f"[{', '.join(items + ['...'] * (len(value) > len(items)))}]"
    if not isinstance(value, dict):
        return f"{value!r:.40}"
    ((kind, content),) = value.items()
    if kind == "tensor":
        tensor = state["tensors"][content]
        is_on_cpu = state["storages"][tensor["storage"]]["device"] == "cpu"
        return f"{tensor['dtype']}{tensor['shape']}{'' if is_on_cpu else ' on cuda'}"
    if kind == "tuple":
        return f"({_shown(content, state)[1:-1]})"
    if kind == "enum":
        return f"{content['name']}.{content['member']}"
    return content if isinstance(content, str) else f"<{kind}>"
