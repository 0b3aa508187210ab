"""Putting off Ctrl+C until a short step that must not be cut in two has ended."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Run a block to its end. A Ctrl+C that is pressed meanwhile takes effect after the block."""
    usual_handler = signal.getsignal(signal.SIGINT)
    # Python interrupts only the main thread, and only through a handler of its own.
    if threading.current_thread() is not threading.main_thread() or not callable(usual_handler):
        yield
        return
    presses = []
    signal.signal(signal.SIGINT, lambda number, _: presses.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual_handler)
        if presses:
            usual_handler(signal.SIGINT, None)
