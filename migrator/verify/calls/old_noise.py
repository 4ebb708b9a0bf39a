"""What the untouched code does not give twice. It is kept in the recording, beside the calls."""

import json
import zipfile
import zlib
from pathlib import Path

from migrator.core.errors import MigrateError, cause_of
from migrator.core.paths import shown
from migrator.verify.calls.command import Recorded
from migrator.verify.calls.programs import answer_of, for_replays
from migrator.verify.calls.recording import MAX_MANIFEST_BYTES, Manifest
from migrator.verify.site import Site

OldNoise = list[dict[str, str]]
"""For each call, the values that are not repeated, each with one of `_KINDS`."""
_KINDS = ("random", "uninitialised", "shape", "state")
_MEMBER = "noise.json"


def add_noise(site: Site, recorded: Recorded, file: Path) -> OldNoise:
    site.progress("repeating the calls, to learn which results are random")
    job = {"recording": str(file), "binaries": recorded.binaries}
    noise: OldNoise = answer_of(for_replays(site), "repeat_original", job, "repeating the calls")
    try:
        with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr(_MEMBER, json.dumps(noise))
    except OSError as error:
        raise MigrateError(f"cannot write the recording: {cause_of(error)}") from error
    return noise


def read_noise(file: Path, manifest: Manifest) -> OldNoise:
    damaged = f"{shown(file)} is damaged: its {_MEMBER}"
    try:
        with zipfile.ZipFile(file) as archive, archive.open(_MEMBER) as stream:
            noise = json.loads(stream.read(MAX_MANIFEST_BYTES))
    except KeyError as error:
        raise MigrateError(f"{damaged} is missing") from error
    except (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise MigrateError(f"{damaged} cannot be read ({error})") from error
    if not (
        isinstance(noise, list)
        and len(noise) == len(manifest.calls)
        and all(isinstance(call, dict) for call in noise)
        and all(kind in _KINDS for call in noise for kind in call.values())
    ):
        raise MigrateError(f"{damaged} does not fit its calls")
    return noise
