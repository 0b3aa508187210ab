"""The running result of a session."""

from dataclasses import dataclass

import pandas as pd
from threadpoolctl import ThreadpoolController

from ..trials import Header, Session
from ..trials.dataset import main_trials
from .settings import Settings
from .strategies.comparison import compare
from .strategies.fitting import Fitter, GroupModel, counts_of, obstacle

_NEEDED = ("difficulty", "instruction", "image", "stimulus", "response", "confidence")


@dataclass(frozen=True)
class Status:
    trials: pd.DataFrame
    comparison: pd.DataFrame | None
    obstacle: str  # why there is no comparison yet


class Monitor:
    """Refits the criteria at every update, and matches noise and thresholds again after each block."""

    def __init__(self, header: Header, settings: Settings) -> None:
        self._header, self._settings = header, settings
        self._fitter = Fitter(header.images, header.practice_images, settings)
        self._group: GroupModel | None = None
        self._matched_at = 0
        self._threads = ThreadpoolController()

    def update(self, session: Session) -> Status:
        trials = main_trials(session, _NEEDED)
        counts = counts_of(trials)
        if reason := obstacle(counts):
            return Status(trials, None, reason)
        # The task may be running on the same machine, and BLAS threads that wait for a busy core are slow.
        with self._threads.limit(limits=1, user_api="blas"):
            blocks_done = len(trials) // self._header.block_length
            if self._group is None or blocks_done != self._matched_at:
                self._group, self._matched_at = GroupModel(self._fitter, trials), blocks_done
            person = self._header.participant
            comparison = compare({person: counts}, {person: self._group.fit(counts)}, self._settings.seed)
        return Status(trials, comparison, "")
