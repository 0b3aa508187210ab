"""The running result of a session."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
from threadpoolctl import ThreadpoolController

from ...trials import Header, Session
from ...trials.dataset import trial_table
from ..counts import counts_of, obstacle
from ..sensitivity import sensitivity
from ..settings import Settings
from ..strategies.comparison import compare
from ..strategies.fitting import Fitter, GroupModel

_NEEDED = ("difficulty", "instruction", "level", "image", "stimulus", "response", "correct", "rt", "confidence")


@dataclass(frozen=True)
class Status:
    session: Session
    trials: pd.DataFrame  # of the main phase
    obstacle: str = ""  # why there is no fit
    comparison: pd.DataFrame | None = None
    measures: dict[str, Any] = field(default_factory=dict)  # of a two-choice task


class Monitor:
    """Refits at every update. For the strategies, noise and thresholds are matched again after each block."""

    def __init__(self, header: Header, settings: Settings) -> None:
        self._header, self._settings = header, settings
        self._group: GroupModel | None = None
        self._matched_at = 0
        self._threads = ThreadpoolController()
        self._fitter = None
        if settings.models_for(header.settings.task):
            # With an empty cache this takes a while, and progress and alerts must not wait for it.
            self._fitter = ThreadPoolExecutor(1).submit(Fitter, header.images, header.practice_images, settings)

    @property
    def ready(self) -> bool:
        return self._fitter is None or self._fitter.done()

    def update(self, session: Session, wait: bool = False) -> Status:
        """`wait` holds out for RTNet's evidence bank, if that is still being made."""
        protocol = self._header.settings
        trials = trial_table([trial for trial in session.trials if trial.phase == "main"], _NEEDED)
        counts = counts_of(trials, protocol.n_choices, protocol.n_ratings)
        if protocol.n_choices == 2:
            measures = {name: column[0] for name, column in sensitivity(counts[None]).items()}
            return Status(session, trials, obstacle(counts), measures=measures)
        if self._fitter is None:
            return Status(session, trials, "no model was asked for")
        if not (wait or self.ready):
            return Status(session, trials, obstacle(counts) or "RTNet is still being simulated")
        fitter = self._fitter.result()
        if reason := obstacle(counts):
            return Status(session, trials, reason)
        # The task may be running on the same machine, and BLAS threads that wait for a busy core are slow.
        with self._threads.limit(limits=1, user_api="blas"):
            blocks_done = len(trials) // self._header.block_length
            if self._group is None or blocks_done != self._matched_at:
                self._group, self._matched_at = GroupModel(fitter, trials, protocol.n_ratings), blocks_done
            person = self._header.participant
            comparison = compare({person: counts}, {person: self._group.fit(counts)}, self._settings.seed)
        return Status(session, trials, comparison=comparison)
