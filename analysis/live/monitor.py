"""The running result of a session."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd
from threadpoolctl import ThreadpoolController

from ...trials import Header, Session
from ...trials.dataset import trial_table
from ..comparison import compare
from ..counts import Tally, counts_of, obstacle
from ..families import Family, fit_ratings, fit_strategies
from ..sensitivity import sensitivity
from ..settings import Settings
from ..strategies.fitting import Fitter, GroupModel

_NEEDED = ("difficulty", "instruction", "level", "image", "stimulus", "response", "correct", "rt", "confidence")


@dataclass(frozen=True)
class Status:
    session: Session
    trials: pd.DataFrame  # of the main phase
    obstacle: str = ""  # why there is no fit
    comparisons: Sequence[pd.DataFrame] = ()  # one for each family
    measures: dict[Any, Any] = field(default_factory=dict)  # of a two-choice task


class Monitor:
    """Refits at every update. RTNet is matched again after each block, and rating models take turns at a new search."""

    def __init__(self, header: Header, settings: Settings) -> None:
        self._header, self._settings = header, replace(settings, folds=0)
        self._families = settings.families_for(header.settings.task, header.settings.n_choices)
        self._group: GroupModel | None = None
        self._fits: dict[str, Family] = {}
        self._blocks_done = 0
        self._threads = ThreadpoolController()
        self._fitter = None
        if "strategies" in self._families:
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
        measures = sensitivity(counts[None]).iloc[0].to_dict() if protocol.n_choices == 2 else {}
        if not (self._families or measures):
            return Status(session, trials, "no model was asked for")
        if not (wait or self.ready):
            return Status(session, trials, obstacle(counts) or "RTNet is still being simulated")
        fitter = self._fitter and self._fitter.result()
        if reason := obstacle(counts):
            return Status(session, trials, reason, measures=measures)
        by_level = Tally.of(trials.assign(participant=""), protocol.n_choices, protocol.n_ratings).counts()
        if self._blocks_done != (blocks_done := len(trials) // self._header.block_length):
            self._blocks_done, self._group = blocks_done, None
        # The task may be running on the same machine, and BLAS threads that wait for a busy core are slow.
        with self._threads.limit(limits=1, user_api="blas"):
            for family, models in self._families.items():
                if fitter and family == "strategies":
                    self._group = self._group or GroupModel(fitter, trials, protocol.n_ratings)
                    self._fits[family] = fit_strategies(self._group, by_level)
                else:
                    last = self._fits.get(family)
                    earlier = dict(last.fits) if last and last.counts.shape == by_level.shape else {}
                    earlier.pop(models[len(trials) % len(models)], None)
                    self._fits[family] = fit_ratings(models, by_level, self._settings, earlier)
            comparisons = [compare(family, self._settings.seed) for family in self._fits.values()]
        return Status(session, trials, comparisons=comparisons, measures=measures)
