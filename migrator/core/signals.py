"""The signals that ask a run to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_STOP_SIGNALS = [sig for sig in signal.Signals if sig.name in {"SIGINT", "SIGTERM", "SIGHUP"}]


@contextmanager
def on_stop_signal(handler: Callable[[int, Any], Any] | signal.Handlers) -> Iterator[None]:
    """One that is ignored stays so. Only the main thread can set a handler."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    previous = {
        number: signal.signal(number, handler)
        for number in _STOP_SIGNALS
        if in_main_thread and signal.getsignal(number) not in (signal.SIG_IGN, None)
    }
    try:
        yield
    finally:
        for number, old in previous.items():
            signal.signal(number, old)
