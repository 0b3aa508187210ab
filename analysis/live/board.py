"""What the live page shows at one moment, and its HTML."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ...trials import Header
from ..report.templates import template
from .alerts import alerts
from .details import describe_candidate, session_details
from .monitor import Status

State = Literal["searching", "running", "lost", "stopped", "finished", "markers"]
_STATE_WORDS = {
    "running": "Running",
    "lost": "Stream lost",
    "stopped": "Stopped early; it can be resumed",
    "finished": "Finished",
}


@dataclass(frozen=True, eq=False)
class Board:
    """The page's part for the session.

    Attributes:
        state: Where the monitor stands. With "markers" the trials are another task's, so there is no session.
        status: The session's latest, once one is followed.
        candidates: The sessions to choose from, if several are running.
    """

    state: State = "searching"
    status: Status | None = None
    candidates: tuple[Header, ...] = ()

    @property
    def alerts(self) -> list[str]:
        """What the experimenter should act on now."""
        if self.status is None or self.state in ("stopped", "finished"):
            return []
        if self.state == "lost":
            return [
                "Stream lost. If the task is still on its screen, let it run, as every trial is saved there. "
                "If it has closed, run it again with --resume. This monitor then catches up by itself."
            ]
        return alerts(self.status.session)

    @cached_property
    def html(self) -> str:
        """The board as part of the page. It is made only when a browser asks for it."""
        if self.status is None:
            candidates = [(header, describe_candidate(header)) for header in self.candidates]
            return template("searching.html").render(candidates=candidates, hidden=self.state == "markers")
        return template("board.html").render(
            state=self.state, state_words=_STATE_WORDS[self.state], alerts=self.alerts, **session_details(self.status)
        )
