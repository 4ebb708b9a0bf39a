"""Does work in a fork, so that a crash or a hang ends only that work. Runs on Python 3.6.

The parent imports PyTorch and does nothing else with it: neither CUDA nor OpenMP survives a fork.
"""

import json
import os
import resource
import select
import signal
import sys
import tempfile
import traceback
from typing import Any, Callable, Dict, List, NamedTuple, Optional

Json = Dict[str, Any]
Send = Callable[[Json], None]
_OUTPUT_BYTES = 2000


class DeviceFault(Exception):
    """CUDA is of no more use in this process."""


class Failure(NamedTuple):
    kind: str
    """`crash`, `fault` or `hang`; `error` for an exception that the work let through."""
    text: str
    output: str = ""


class Ending(NamedTuple):
    messages: List[Json]
    failure: Optional[Failure]


def in_child(work: Callable[[Send], None], seconds: float) -> Ending:
    """`work` may be silent for `seconds`, or for the `seconds` that its last message gives."""
    reading, writing = os.pipe()
    sys.stdout.flush()
    with tempfile.TemporaryFile() as output:
        child = os.fork()
        if child == 0:
            try:
                os.close(reading)
                _work(work, writing, output.fileno())
            finally:
                # The extension's static destructors are no part of a call.
                os._exit(0)
        os.close(writing)
        try:
            messages, failure = _listen(reading, seconds)
        finally:
            os.close(reading)
            os.kill(child, signal.SIGKILL)
            status = os.waitpid(child, 0)[1]
        if messages and "ended" in messages[-1]:
            ended = messages.pop()["ended"]
            return Ending(messages, Failure(*ended) if ended else None)
        output.seek(max(0, output.seek(0, os.SEEK_END) - _OUTPUT_BYTES))
        failure = failure or Failure("crash", _cause(status))
        return Ending(messages, failure._replace(output=output.read().decode(errors="replace")))


def _work(work: Callable[[Send], None], pipe: int, output: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.dup2(output, 1)
    os.dup2(output, 2)
    # Never closed: the end of the pipe tells the parent that the process has ended.
    stream = os.fdopen(pipe, "w", closefd=False)

    def send(message: Json) -> None:
        print(json.dumps(message), file=stream, flush=True)

    try:
        work(send)
    except DeviceFault as fault:
        send({"ended": Failure("fault", str(fault))})
    except Exception as error:
        send({"ended": Failure("error", summary_of(error), traceback.format_exc())})
    else:
        send({"ended": None})


def _listen(pipe: int, seconds: float) -> Ending:
    messages: List[Json] = []
    pending = b""
    while not (messages and "ended" in messages[-1]):
        limit = messages[-1].get("seconds", seconds) if messages else seconds
        if not select.select([pipe], [], [], limit)[0]:
            return Ending(messages, Failure("hang", f"no answer in {limit:.0f} seconds"))
        data = os.read(pipe, 1 << 16)
        if not data:
            break
        *lines, pending = (pending + data).split(b"\n")
        messages += [json.loads(line.decode()) for line in lines]
    return Ending(messages, None)


def _cause(status: int) -> str:
    if os.WIFSIGNALED(status):
        return signal.Signals(os.WTERMSIG(status)).name
    return f"exit status {os.WEXITSTATUS(status)}"


def summary_of(error: BaseException) -> str:
    first = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first}"[:300]
