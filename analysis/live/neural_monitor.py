"""The neural part of `howsure live`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from ...core.advice import option
from ...core.errors import InputError
from ...core.interrupts import StopRequest
from ...model.parallel import MAX_THREADS, cores, workers
from ..neural import DecodeSettings, decode, write_decoded
from ..neural.live import LiveDecoder
from ..neural.panel import Panel
from ..neural.report import LAYOUT
from .board import Board
from .display import LiveOutput
from .page import Page
from .saving import Destination


class NeuralMonitor(LiveDecoder):
    """Shows the decoding of a stream as it goes, and at the end writes what `howsure decode` writes.

    Args:
        name: The stream's name or source ID.
        settings: How it is decoded, or None for the defaults.
        page: Shows each panel.
        destination: Where the result is written, if anywhere.
        display: Is told of each new alert, and of the result.
    """

    def __init__(
        self,
        name: str,
        settings: DecodeSettings | None,
        page: Page,
        destination: Destination | None,
        display: LiveOutput,
    ) -> None:
        settings = settings or DecodeSettings()
        super().__init__(name, settings, self._show, settings.markers)
        self._page = page
        self._destination = destination
        self._display = display
        page.panel = Panel(name)
        if destination and settings.markers:
            destination.prepare(LAYOUT)

    @contextmanager
    def decoding(self) -> Iterator[None]:
        """Decode during a block, and conclude after it, even if it fails: the monitor keeps the signal nowhere else."""
        with self:
            try:
                yield
            except Exception:
                with suppress(InputError):
                    self.conclude()
                raise
            self.conclude()

    def _show(self, panel: Panel) -> None:
        for alert in panel.alerts:
            if alert not in self._page.panel.alerts:
                self._display.say(f"Alert: {alert}")
        self._page.panel = panel

    def watch(self, exit_at_end: bool, stop: StopRequest) -> None:
        """Wait during another task, until Ctrl+C or, with `exit_at_end`, until the stream ends."""
        self._page.board = Board("markers")
        self._display.say("Decoding. Press Ctrl+C to finish.")
        while not stop.made and not (exit_at_end and self.lost):
            time.sleep(0.1)

    def conclude(self) -> None:
        """Decode the trials that have samples, and show and write the result."""
        self.finish()
        recording = self.recording()
        if not recording and self.clock_fault:
            raise InputError(self.clock_fault)
        if not recording:
            raise InputError(
                f"No trial had neural samples to go with it. Check the stream's time stamps and {option('events')}."
            )
        # More workers than this would be processes, which a Ctrl+C in the terminal would end.
        with workers(min(cores(), MAX_THREADS)):
            result = decode([recording], self._settings)
        self.show_final(result.neural_rule)
        self._display.show_decoded(result)
        if self._destination:
            report = self._destination.write_decoding(partial(write_decoded, result))
            self._display.say(f"Decoding report: {report}")
