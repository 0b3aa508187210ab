"""The neural part of `howsure live`."""

import time
from contextlib import suppress
from pathlib import Path

from ..analysis.live.board import Board
from ..analysis.live.page import Page
from ..analysis.neural import DecodeSettings, decode, write_decoded
from ..analysis.neural.live import LiveDecoder, Panel
from ..analysis.neural.result import LAYOUT
from ..trials import InputError
from .decode import print_decoded


class NeuralMonitor(LiveDecoder):
    """Shows each panel on the page and its new alerts in the terminal, and at the end writes what `decode` writes."""

    def __init__(self, name: str, settings: DecodeSettings, markers: str | None, page: Page, out: Path | None) -> None:
        super().__init__(name, settings, self._show, markers)
        self._page, self._out = page, out
        page.panel = Panel(name)
        if out:
            LAYOUT.prepare(out)

    def _show(self, panel: Panel) -> None:
        for alert in set(panel.alerts) - set(self._page.panel.alerts if self._page.panel else ()):
            print(f"Alert: {alert}")
        self._page.panel = panel

    def watch(self, exit_at_end: bool) -> None:
        """Without a session of howsure's, it is the stream that ends."""
        self._page.board = Board("markers")
        print("Decoding. Press Ctrl+C to finish.")
        with suppress(KeyboardInterrupt):
            while not (exit_at_end and self.lost):
                time.sleep(0.1)

    def conclude(self) -> None:
        self.finish()
        if not (recording := self.recording()):
            raise InputError("No trial had neural samples to go with it. Check the stream's time stamps and --events.")
        result = decode([recording], self._settings)
        self.show_final(result.neural_rule)
        print_decoded(result)
        if self._out:
            print(f"Decoding report: {write_decoded(result, self._out)}")
