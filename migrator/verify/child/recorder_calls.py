"""Chooses the calls to keep, and writes each one down. Runs on Python 3.6."""

import os
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Callable, Dict, Iterator, List, NamedTuple, Optional, Tuple

from .recorder_spool import Spool
from .recorder_values import Json, Snapshot, Unrecordable, bytes_of, is_tensor, name_of, traits
from .recording_binaries import leaves

# What one process keeps of one function. The tool chooses among the calls of all of them.
_MAX_KINDS = 32
_MAX_OF_ONE_KIND = 8
_MAX_OF_ONE_SIZE = 2
_MAX_REFUSALS = 256
_MAX_MESSAGE = 2000


class Function(NamedTuple):
    binary: str
    name: str
    kind: str


class _Tally:
    def __init__(self) -> None:
        self.kinds: Counter[Any] = Counter()
        self.sizes: Counter[Any] = Counter()
        self.refusals: Dict[Any, str] = {}
        self.bytes = 0


class Calls:
    def __init__(self, job: Json) -> None:
        self.job = job
        self.enums: Dict[type, Tuple[str, str]] = {}
        self.loaded: List[str] = []
        self._spool = Spool(Path(job["spool"]))
        self._tallies: Dict[Function, _Tally] = {}

    @property
    def spool(self) -> Spool:
        if self._spool.pid != os.getpid():
            self._spool = Spool(Path(self.job["spool"]))
        return self._spool

    def begin(self, function: Function, overload: str, args: Any, kwargs: Any) -> Optional["Call"]:
        """None for a call that is only counted."""
        call = Call(self, function, self._tallies.setdefault(function, _Tally()))
        with call.never_fatal():
            self.spool.count(*function, "")
            if call.is_wanted(args, kwargs):
                call.begin(overload, args, kwargs)
                return call
        return None

    def snapshot(self, spent: int) -> Snapshot:
        return Snapshot(self.spool.store, self.enums, spent=spent, limit=self.job["call_bytes"])


class Call:
    """Holds no tensor, so that each is freed when it would have been."""

    def __init__(self, calls: Calls, function: Function, tally: _Tally) -> None:
        self._calls, self._function, self._tally = calls, function, tally
        self._traits: Any = None
        self._name = ""
        self._entry: Json = {}
        self._spent = 0

    @contextmanager
    def never_fatal(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            reason = str(error)
            if not isinstance(error, Unrecordable):
                said = reason.strip().partition("\n")[0][:200]
                reason = f"recording it failed ({type(error).__name__}: {said})"
            with suppress(Exception):
                # A fault on the GPU shows only when the results are read, and its call is wanted.
                if not (self._entry.get("outcome") and "CUDA error" in str(error)):
                    self._refuse(reason)

    def is_wanted(self, args: Any, kwargs: Any) -> bool:
        _refuse_a_rehearsal()
        tally, job = self._tally, self._calls.job
        kind, size = both = traits((args, kwargs))
        with self._calls.spool.lock:
            if both in tally.refusals:
                raise Unrecordable(tally.refusals[both])
            if tally.kinds[kind] >= _MAX_OF_ONE_KIND or tally.sizes[both] >= _MAX_OF_ONE_SIZE:
                return False
            is_new = kind not in tally.kinds
            if len(tally.kinds) >= _MAX_KINDS if is_new else tally.bytes > job["call_bytes"]:
                return False
            if len(tally.refusals) >= _MAX_REFUSALS and not is_new:
                return False
            tally.kinds[kind] += 1
            tally.sizes[both] += 1
        self._traits = kind, size
        if self._calls.spool.stored_bytes() > job["spool_bytes"]:
            raise Unrecordable("the recording is full")
        return True

    def begin(self, overload: str, args: Any, kwargs: Any) -> None:
        snapshot = self._calls.snapshot(0)
        before = snapshot.state(list(args), kwargs, None)
        self._spent = snapshot.spent
        self._name = self._calls.spool.new_name()
        has_gpu = any(storage["device"] != "cpu" for storage in before["storages"])
        self._entry = {
            **self._function._asdict(),
            **_conditions(self._calls.spool.store, has_gpu),
            "overload": overload,
            "loaded": list(self._calls.loaded),
            "caller": _caller(self._calls.job["root"]),
            "before": before,
            "after": None,
            "backward": None,
            "mutates": False,
        }
        self._write(outcome="unfinished", error="")

    def raised(self, error: BaseException) -> None:
        with self.never_fatal():
            self._write(outcome="raised", error=f"{type(error).__name__}: {error}"[:_MAX_MESSAGE])

    def returned(self, args: Any, kwargs: Any, result: Any) -> None:
        with self.never_fatal():
            # An argument that is left as it was is stored once.
            snapshot = self._calls.snapshot(0)
            after, before = snapshot.state(list(args), kwargs, result), self._entry["before"]
            mutates = before["storages"] != after["storages"][: len(before["storages"])]
            self._tally.bytes += max(self._spent, snapshot.spent)
            self._write(outcome="returned", after=after, mutates=mutates)
            with suppress(Exception):
                self._await_gradients(args, kwargs, result)

    def _await_gradients(self, args: Any, kwargs: Any, result: Any) -> None:
        nodes: Dict[Any, Dict[int, str]] = {}
        for path, value in leaves(result, "result"):
            if is_tensor(value) and value.grad_fn is not None:
                nodes.setdefault(value.grad_fn, {}).setdefault(value.output_nr, path)
        arguments = [*leaves(args, "args"), *leaves(kwargs, "kwargs")]
        snapshot = self._calls.snapshot(0)
        incoming: List[Any] = []
        for node, results in nodes.items():
            edges = _edges(node, arguments) if len(nodes) == 1 else {}
            node.register_hook(self._hook(snapshot, incoming, results, edges))

    def _hook(
        self,
        snapshot: Snapshot,
        incoming: List[Any],
        results: Dict[int, str],
        edges: Dict[int, str],
    ) -> Callable[[Any, Any], None]:
        def on_backward(given: Any, taken: Any) -> None:
            # Only the first pass is kept, and a call is of use without its gradients.
            with suppress(Exception), self._calls.spool.lock:
                reached = {path: taken[n] for n, path in results.items() if taken[n] is not None}
                if reached:
                    results.clear()
                    _refuse_a_rehearsal()
                    passed = {path: given[n] for n, path in edges.items() if given[n] is not None}
                    first, second = snapshot.take([reached, passed])
                    incoming.extend(first["dict"])
                    if all("storage" in tensor for tensor in snapshot.tensors):
                        self._write(backward=snapshot.state_of([], second, {"dict": incoming}))

        return on_backward

    def _write(self, **news: Any) -> None:
        self._entry.update(news)
        self._calls.spool.write("calls", self._name, self._entry)

    def _refuse(self, reason: str) -> None:
        """It gives its place back, and a call like it is not tried again."""
        spool, tally = self._calls.spool, self._tally
        if self._traits:
            with spool.lock:
                tally.refusals[self._traits] = reason
                tally.kinds[self._traits[0]] -= 1
        if self._name:
            spool.remove("calls", self._name)
        spool.count(*self._function, reason)


def _refuse_a_rehearsal() -> None:
    """A trace or a graph would take in what the recorder does."""
    torch = sys.modules.get("torch")
    if torch and torch._C._get_tracing_state():
        raise Unrecordable("it was traced")
    # False in a fork too, such as a DataLoader's worker, where CUDA must not be asked anything.
    if torch and getattr(torch.cuda, "is_initialized", bool)():
        if getattr(torch.cuda, "is_current_stream_capturing", bool)():
            raise Unrecordable("it was captured in a CUDA graph")


def _conditions(store: Callable[[bytes], str], has_gpu: bool) -> Json:
    torch = sys.modules.get("torch")
    if torch is None:
        return {"grad_enabled": True, "default_dtype": "float32", "autocast": {}, "random": {}}
    generators = {"cpu": torch, "cuda": torch.cuda} if has_gpu else {"cpu": torch}
    autocast = {}
    if hasattr(torch, "get_autocast_dtype"):
        enabled = filter(torch.is_autocast_enabled, ("cpu", "cuda"))
        autocast = {device: name_of(torch.get_autocast_dtype(device)) for device in enabled}
    elif getattr(torch, "is_autocast_enabled", bool)():
        autocast = {"cuda": name_of(getattr(torch, "get_autocast_gpu_dtype", lambda: "float16")())}
    return {
        "grad_enabled": torch.is_grad_enabled(),
        "default_dtype": name_of(torch.get_default_dtype()),
        "autocast": autocast,
        "random": {name: store(bytes_of(g.get_rng_state())) for name, g in generators.items()},
    }


def _edges(node: Any, arguments: List[Tuple[str, Any]]) -> Dict[int, str]:
    """The argument that gets each gradient of the node; nothing if other nodes lie between."""
    edges: Dict[int, str] = {}
    for index, (following, number) in enumerate(node.next_functions):
        if following is not None:
            paths = [
                path
                for path, value in arguments
                if is_tensor(value)
                and (
                    getattr(following, "variable", None) is value
                    or (value.grad_fn is following and value.output_nr == number)
                )
            ]
            if len(paths) != 1 or paths[0] in edges.values():
                return {}
            edges[index] = paths[0]
    return edges


def _caller(root: str) -> str:
    """The nearest line of the project. Autograd's threads may have none."""
    frame: Any = sys._getframe()
    while frame:
        path = Path(frame.f_code.co_filename)
        with suppress(OSError, ValueError):
            if path.is_file():
                return f"{path.resolve().relative_to(root)}:{frame.f_lineno}"
        frame = frame.f_back
    return ""
