"""A recording comes from another machine, so the tool checks all of it before any use."""

import hashlib
import json
import zipfile
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest

from migrator import MigrateError
from migrator.verify.calls import recording
from migrator.verify.calls.recording import read_manifest

DATA = bytes(range(24))
DIGEST = hashlib.sha256(DATA).hexdigest()
FUNCTION = {"binary": "pkg._C", "name": "nms", "kind": "function"}
BEFORE = ("calls", 0, "before")
TENSOR = (*BEFORE, "tensors", 0)


def manifest():
    """Written out, so that it holds the reader to version 1."""
    tensor = {"storage": 0, "dtype": "float32", "shape": [2, 2], "strides": [1, 3], "offset": 1}
    state = {
        "storages": [{"device": "cuda:0", "data": DIGEST}],
        "tensors": [tensor | {"requires_grad": True, "is_leaf": True}],
        "args": [{"tensor": 0}, {"tuple": [1, {"float": "nan"}]}],
        "kwargs": {"dict": [["limit", 0.5]]},
        "result": None,
    }
    call = FUNCTION | {"overload": "", "loaded": ["pkg._C"], "caller": "demo.py:3"}
    call |= {"outcome": "raised", "error": "RuntimeError: no", "mutates": False}
    call |= {"grad_enabled": True, "default_dtype": "float32", "autocast": {}, "random": {}}
    return {
        "format": "migrate-thc recording",
        "version": 1,
        "command": "python demo.py",
        "status": 0,
        "python": "3.6.15",
        "torch": "1.1.0",
        "functions": [
            FUNCTION | {"seen": 3, "skipped": {}},
            FUNCTION | {"name": "pool", "seen": 0, "skipped": {}},
        ],
        "calls": [call | {"before": state, "after": None, "backward": None}],
    }


def written(folder, content, data=DATA):
    with zipfile.ZipFile(folder / "calls.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("manifest.json", json.dumps(content))
        archive.writestr(f"data/{DIGEST}", data)
    return folder / "calls.zip"


def changed(path, value):
    content = manifest()
    reduce(getitem, path[:-1], content)[path[-1]] = value
    return content


def paths_in(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from paths_in(value[key], (*path, key))


def test_a_sound_file_is_read(tmp_path):
    read = read_manifest(written(tmp_path, manifest()))
    assert (read.torch, read.never_called) == ("1.1.0", ("pool",))
    assert read.calls[0].summary == "nms(float32[2, 2] on cuda, (1, nan), limit=0.5)"
    assert read.calls[0].devices == {"cuda:0"}


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (("version",), 2, "of version 2, and this migrate-thc reads version 1"),
        (("format",), "other", "does not name the format"),
        (("functions",), [], "in call 1, its function is not listed"),
        (("functions", 1, "name"), "nms", "a function is listed twice"),
        (("calls", 0, "outcome"), "returned", "outcome does not fit"),
        ((*TENSOR, "offset"), 2, "in call 1, a tensor reaches beyond its bytes"),
        ((*TENSOR, "dtype"), "float64", "reaches beyond its bytes"),
        ((*TENSOR, "dtype"), "load", "'dtype' of a tensor has the wrong form"),
        ((*TENSOR, "dtype"), "int32", "integers requires a gradient"),
        ((*TENSOR, "strides"), [1, -3], "'strides' of a tensor has the wrong form"),
        ((*TENSOR, "storage"), 1, "lacks its storage"),
        ((*BEFORE, "storages", 0, "data"), "0" * 64, "0000 is missing"),
        ((*BEFORE, "args", 0), {"tensor": 1}, "a tensor is missing"),
        ((*BEFORE, "args", 0), {"object": "x"}, "of no known kind"),
        (
            (*BEFORE, "args", 0),
            {"array": {"dtype": "|O8", "shape": [3], "order": "C", "data": DIGEST}},
            "'dtype' of a value of the kind 'array'",
        ),
        (
            (*BEFORE, "args", 0),
            {"array": {"dtype": "<f8", "shape": [4], "order": "C", "data": DIGEST}},
            "an array does not fit its bytes",
        ),
    ],
)
def test_a_wrong_manifest_is_refused_with_the_cause(tmp_path, path, value, cause):
    with pytest.raises(MigrateError, match=cause):
        read_manifest(written(tmp_path, changed(path, value)))


def test_wrong_data_and_other_files_are_refused(tmp_path, monkeypatch):
    with pytest.raises(MigrateError, match="does not match its checksum"):
        read_manifest(written(tmp_path, manifest(), DATA[::-1]))
    with pytest.raises(MigrateError, match=r"cannot read the recording .*no such file"):
        read_manifest(tmp_path / "absent")
    with pytest.raises(MigrateError, match="is damaged, or is no recording"):
        read_manifest(Path(__file__))
    monkeypatch.setattr(recording, "MAX_DATA_BYTES", len(DATA) - 1)
    with pytest.raises(MigrateError, match="its data is larger than"):
        read_manifest(written(tmp_path, manifest()))


def test_any_part_of_another_type_is_refused(tmp_path):
    for path in paths_in(manifest()):
        with pytest.raises(MigrateError):
            read_manifest(written(tmp_path, changed(path, [{"a": [], "b": None}])))


def test_a_changed_or_lost_byte_is_refused_or_means_nothing(tmp_path):
    file = written(tmp_path, manifest())
    sound, content = read_manifest(file), file.read_bytes()
    for at in range(len(content)):
        for damaged in content[:at], content[:at] + bytes([content[at] ^ 0x41]) + content[at + 1 :]:
            file.write_bytes(damaged)
            try:
                assert read_manifest(file) == sound
            except MigrateError as error:
                assert "calls.zip" in str(error)
