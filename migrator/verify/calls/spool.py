"""Makes one recording of what the command's processes left; see child/recorder_spool.py."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

from migrator.verify.calls import recording
from migrator.verify.calls.recording_form import Damaged, Json, check_call, digests_in

_Key = tuple[str, str, str]


class Spool:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        for part in ("binaries", "counts", "calls", "data"):
            (folder / part).mkdir(parents=True)

    @property
    def loads(self) -> list[Json]:
        """One for each time that a binary was loaded, in order."""
        return self._read("binaries")

    @property
    def calls_seen(self) -> int:
        return sum(number for number, (*_, reason) in self._read("counts") if not reason)

    def pack(self, file: Path, command: str, status: int) -> None:
        loads = self.loads
        counts: dict[_Key, Counter[str]] = defaultdict(Counter)
        for number, (binary, name, kind, reason) in self._read("counts"):
            counts[binary, name, kind][reason] += number
        # Builds for the CPU and for CUDA may both register an operator.
        operators = {name for _, name, kind in counts if kind == "operator"}
        for load in loads:
            for name, kind in load["exports"]:
                if name not in operators:
                    counts.setdefault((load["binary"]["name"], name, kind), Counter())
                if kind == "operator":
                    operators.add(name)
        calls = self._chosen(counts)
        functions = [
            {"binary": binary, "name": name, "kind": kind}
            | {"seen": reasons.pop("", 0), "skipped": reasons}
            for (binary, name, kind), reasons in sorted(counts.items())
        ]
        versions = {
            part: next(filter(None, (load[part] for load in loads)), "")
            for part in ("python", "torch")
        }
        manifest = {"command": command, "status": status, "functions": functions, "calls": calls}
        recording.write_recording(file, manifest | versions, self.folder / "data")

    def _chosen(self, counts: dict[_Key, Counter[str]]) -> list[Json]:
        """The functions take turns, so that none fills the file alone."""
        sizes = {path.name: path.stat().st_size for path in (self.folder / "data").iterdir()}
        calls = self._read("calls")
        candidates: dict[_Key, list[int]] = defaultdict(list)
        for index, call in enumerate(calls):
            try:
                check_call(call, sizes)
                candidates[_key(call)].append(index)
            except Damaged as error:
                counts[_key(call)][f"the format cannot hold it ({error})"] += 1
        ranked = (_most_varied(indices, calls) for indices in candidates.values())
        kept: list[int] = []
        digests: set[str] = set()
        data, text = 0, len(repr(counts)) * 4
        for index in (
            index for turn in zip_longest(*ranked) for index in turn if index is not None
        ):
            new = digests_in(calls[index]) - digests
            more_data = data + sum(sizes[digest] for digest in new)
            more_text = text + len(json.dumps([calls[index]]))
            if (
                more_data > recording.MAX_DATA_BYTES
                or more_text > recording.MAX_MANIFEST_BYTES * 0.9
            ):
                counts[_key(calls[index])]["the recording is full"] += 1
            else:
                kept.append(index)
                digests |= new
                data, text = more_data, more_text
        return [calls[index] for index in sorted(kept)]

    def _read(self, part: str) -> list[Any]:
        found = []
        for path in sorted((self.folder / part).iterdir()):
            # A count may be read while it is written.
            with suppress(OSError, ValueError):
                found.append(json.loads(path.read_bytes()))
        return found


def _key(call: Json) -> _Key:
    return call["binary"], call["name"], call["kind"]


def _most_varied(indices: list[int], calls: list[Json]) -> Iterator[int]:
    """Each time, the call whose traits have been taken least often. An exact repeat never."""
    distinct: dict[str, int] = {}
    for index in sorted(indices, key=lambda index: calls[index]["backward"] is None):
        call = calls[index]
        parts = ("before", "overload", "outcome", "grad_enabled", "autocast", "default_dtype")
        distinct.setdefault(json.dumps([call[part] for part in parts]), index)
    waiting = {index: _traits(calls[index]) for index in distinct.values()}
    taken: Counter[str] = Counter()
    for _ in range(min(len(waiting), recording.MAX_CALLS)):
        index = min(
            waiting, key=lambda i: [t in taken for t in waiting[i]] + [taken[waiting[i][1]]]
        )
        taken.update(waiting.pop(index))
        yield index


def _traits(call: Json) -> list[str]:
    """Each includes those before it."""
    state = call["before"]
    tensors = state["tensors"]
    traits = [
        (call["outcome"], sorted({storage["device"] for storage in state["storages"]})),
        sorted({tensor["dtype"] for tensor in tensors}),
        [(tensor["shape"], tensor["strides"]) for tensor in tensors],
        (state["args"], state["kwargs"], call["backward"] is None),
    ]
    return [repr(traits[: number + 1]) for number in range(len(traits))]
