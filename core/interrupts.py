"""Putting off Ctrl+C until it can do no harm."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self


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


class StopRequest:
    """As a context manager, turns Ctrl+C into a flag, so that work can stop at a safe point and save what it has.

    People often press it twice, so only the third press raises KeyboardInterrupt. Use it in the main thread.
    """

    def __init__(self) -> None:
        self._presses = 0

    @property
    def made(self) -> bool:
        """Whether Ctrl+C has been pressed."""
        return self._presses > 0

    def __enter__(self) -> Self:
        self._usual_handler = signal.signal(signal.SIGINT, self._on_press)
        return self

    def __exit__(self, *_: object) -> None:
        signal.signal(signal.SIGINT, self._usual_handler)

    def _on_press(self, *_: object) -> None:
        self._presses += 1
        if self._presses == 2:
            # Not `print`, which fails if it is the very thing that was interrupted.
            os.write(2, b"\nThe results are being saved. To leave without them, press Ctrl+C once more.\n")
        elif self._presses > 2:
            raise KeyboardInterrupt
