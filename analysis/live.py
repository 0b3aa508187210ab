"""The running result of a session."""

from dataclasses import dataclass

import pandas as pd

from ..trials import Header, Session
from ..trials.dataset import Dataset, session_dataset
from .settings import Settings
from .strategies.comparison import compare
from .strategies.fitting import Fitter, GroupModel, counts_of, obstacle


@dataclass(frozen=True)
class Status:
    trials: pd.DataFrame
    comparison: pd.DataFrame | None
    obstacle: str  # why there is no comparison yet


def streamed_dataset(session: Session) -> Dataset:
    return session_dataset(session, {"stream": "LSL"})


class Monitor:
    """Refits the criteria at every update, and matches noise and thresholds again after each block."""

    def __init__(self, header: Header, settings: Settings) -> None:
        self._header, self._settings = header, settings
        self._fitter = Fitter(header.images, header.practice_images, settings)
        self._group: GroupModel | None = None
        self._matched_at = 0

    def update(self, session: Session) -> Status:
        trials = streamed_dataset(session).trials
        counts = counts_of(trials)
        if reason := obstacle(counts):
            return Status(trials, None, reason)
        blocks_done = len(trials) // self._header.block_length
        if self._group is None or blocks_done != self._matched_at:
            self._group, self._matched_at = GroupModel(self._fitter, trials), blocks_done
        person = self._header.participant
        return Status(trials, compare({person: counts}, {person: self._group.fit(counts)}, self._settings.seed), "")
