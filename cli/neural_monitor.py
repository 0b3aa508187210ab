"""The neural part of `howsure live`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from ..analysis.live.board import Board
from ..analysis.live.page import Page
from ..analysis.live.saving import Destination
from ..analysis.neural import DecodeSettings, decode, write_decoded
from ..analysis.neural.live import LiveDecoder, Panel
from ..analysis.neural.result import LAYOUT
from ..core.errors import InputError
from ..core.interrupts import StopRequest
from ..model.parallel import MAX_THREADS, cores, workers
from .decode import print_decoded


class NeuralMonitor(LiveDecoder):
    """Shows each panel on the page and its new alerts in the terminal, and at the end writes what `decode` writes."""

    def __init__(
        self, name: str, settings: DecodeSettings, markers: str | None, page: Page, destination: Destination | None
    ) -> None:
        super().__init__(name, settings, self._show, markers)
        self._page = page
        self._destination = destination
        page.panel = Panel(name)
        if destination and markers:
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
        for alert in set(panel.alerts) - set(self._page.panel.alerts if self._page.panel else ()):
            print(f"Alert: {alert}")
        self._page.panel = panel

    def watch(self, exit_at_end: bool, stop: StopRequest) -> None:
        """Without a session of howsure's, it is the stream that ends."""
        self._page.board = Board("markers")
        print("Decoding. Press Ctrl+C to finish.")
        while not stop.made and not (exit_at_end and self.lost):
            time.sleep(0.1)

    def conclude(self) -> None:
        """Decode the trials that have samples, and show, print and write the result."""
        self.finish()
        recording = self.recording()
        if not recording and self.clock_fault:
            raise InputError(self.clock_fault)
        if not recording:
            raise InputError("No trial had neural samples to go with it. Check the stream's time stamps and --events.")
        # More workers than this would be processes, which a Ctrl+C in the terminal would end.
        with workers(min(cores(), MAX_THREADS)):
            result = decode([recording], self._settings)
        self.show_final(result.neural_rule)
        print_decoded(result)
        if self._destination:
            print(f"Decoding report: {self._destination.write_decoding(partial(write_decoded, result))}")
