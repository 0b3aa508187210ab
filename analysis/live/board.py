"""What the live page shows at one moment, and its HTML."""

import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from ...trials import Header, Session, Trial
from ..report.figures.frame import as_svg
from ..report.figures.models import aic_figure
from ..report.figures.staircase import staircase_figure
from ..report.templates import FAMILY_TITLES, template
from ..stats.behaviour import condition_means
from .alerts import alerts
from .monitor import Status

State = Literal["searching", "running", "lost", "stopped", "finished", "markers"]  # the last, for another task


@dataclass(frozen=True, eq=False)
class Board:
    state: State = "searching"
    status: Status | None = None
    candidates: tuple[Header, ...] = ()  # sessions to choose from

    @property
    def alerts(self) -> list[str]:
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
        """Made only when a browser asks for it."""
        details = _details(self.status) if self.status else {}
        return template("board.html").render(board=self, **details)


def _details(status: Status) -> dict[str, Any]:
    session = status.session
    protocol, trials, run = session.header.settings, session.trials, session.latest_run
    return {
        "session": session,
        "header": session.header,
        "protocol": protocol,
        "latest": trials[-1] if trials else None,
        "n_practice": sum(trial.phase == "practice" for trial in trials),
        "run": run,
        "staircase": _staircase(tuple(run), protocol.level_name) if run else "",
        "conditions": condition_means(status.trials),
        "comparisons": [
            (FAMILY_TITLES[table["family"].iloc[0]], _aic(table.to_json())) for table in status.comparisons
        ],
        "timing": _timing(session, trials),
    }


@lru_cache(1)  # a finished staircase is drawn only once
def _staircase(run: tuple[Trial, ...], level_name: str) -> str:
    return as_svg(staircase_figure(run, level_name))


@lru_cache(4)  # the individual fit changes only now and then
def _aic(comparison: str) -> str:
    return as_svg(aic_figure(pd.DataFrame(json.loads(comparison))))


def _timing(session: Session, trials: list[Trial]) -> dict[str, Any]:
    timed = [trial for trial in trials if trial.dropped_frames is not None]
    durations = 1000 * np.array([trial.duration for trial in timed])
    return {
        "screen": session.screen,
        "n_timed": len(timed),
        "durations": np.percentile(durations, [0, 50, 100]) if timed else None,
        "n_dropping": sum(bool(trial.dropped_frames) for trial in timed),
        "n_gaps": sum(trial.after_gap for trial in trials),
    }
