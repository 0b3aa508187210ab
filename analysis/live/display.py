"""What a monitor has to tell its user, beside the page."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Protocol

from ..results import Result
from .monitor import Status

if TYPE_CHECKING:
    from ..neural import Decoded


class LiveOutput(Protocol):
    """Shows a monitor's course. `howsure live` passes one that writes to the terminal."""

    def say(self, message: str) -> None:
        """Show a sentence or two. It may be called from another thread."""

    def show_running(self, statuses: Iterable[Status]) -> None:
        """Show each status as it comes. It must take them all, as that is what drives the monitor."""

    def show_result(self, result: Result) -> None:
        """Show the final fit."""

    def show_decoded(self, result: "Decoded") -> None:
        """Show the final decoding."""
