"""The running result of a session."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from ...model.parallel import on_this_thread
from ...trials import Header, Session
from ...trials.dataset import trial_table
from ..families.fits import Family, fit_ratings, fit_strategies
from ..individual.pictures import check_numbers
from ..inputs.counts import Tally, counts_of, reason_unfittable
from ..inputs.settings import Settings
from ..pipeline.model_fits import fit_models
from ..rtnet.fitting import Fitter, GroupModel
from ..sdt.sensitivity import sensitivity_of
from ..stats.comparison import compare
from ..verdicts.behaviour import headlines

REFIT_EVERY = 20  # trials, for the individual fit and the verdicts
_NEEDED = ("difficulty", "instruction", "level", "image", "stimulus", "response", "correct", "rt", "confidence")


@dataclass(frozen=True)
class Status:
    session: Session
    trials: pd.DataFrame  # of the main phase
    reason_unfittable: str = ""  # why there is no fit
    comparisons: Sequence[pd.DataFrame] = ()  # one for each family
    measures: dict[Any, Any] = field(default_factory=dict)  # of a two-choice task
    verdicts: Sequence[str] = ()  # one answer for each question
    n_judged: int = 0  # the trials behind the verdicts


@dataclass(frozen=True)
class _WholeFit:
    """What `fit` makes of the first `n_trials`."""

    n_trials: int = 0
    comparisons: dict[str, pd.DataFrame] = field(default_factory=dict)  # by family
    verdicts: Sequence[str] = ()


class Monitor:
    """Keeps a session's fits up to date.

    The quick families are refitted at every update: RTNet is matched again after each block, and the rating models take
    turns at a new search. The whole fit, with the individual family and the verdicts, runs in the background.
    """

    def __init__(self, header: Header, settings: Settings) -> None:
        self._header = header
        self._settings = replace(settings, folds=0)
        self._families = settings.families_for(header.settings.task, header.settings.n_choices)
        self._group: GroupModel | None = None
        self._rematch: Future[GroupModel] | None = None  # in the background, so that no trial waits for it
        self._fits: dict[str, Family] = {}
        self._blocks_done = 0
        self._fitter = None
        self._worker = ThreadPoolExecutor(1)
        self._job: Future[_WholeFit] | None = None  # the whole fit that is running, or ran last
        self._job_trials = 0
        self._whole_fit = _WholeFit()
        if {"strategies", "individual"} & set(self._families):
            # With an empty cache this takes a while, and progress and alerts must not wait for it.
            self._fitter = self._worker.submit(Fitter, header.images, header.practice_images, settings)

    @property
    def ready(self) -> bool:
        return self._fitter is None or self._fitter.done()

    @property
    def refitting(self) -> bool:
        return self._job is not None and not self._job.done()

    def update(self, session: Session, wait: bool = False) -> Status:
        """`wait` holds out for RTNet's evidence bank, and for a whole fit of every trial."""
        protocol = self._header.settings
        trials = trial_table([trial for trial in session.trials if trial.phase == "main"], _NEEDED)
        counts = counts_of(trials, protocol.n_choices, protocol.n_ratings)
        measures = sensitivity_of(trials, protocol.n_ratings) if protocol.n_choices == 2 else {}
        if not (self._families or measures):
            return Status(session, trials, "no model was asked for")
        if not (wait or self.ready):
            return Status(session, trials, reason_unfittable(counts) or "RTNet is still being simulated")
        fitter = self._fitter.result() if self._fitter else None
        if reason := reason_unfittable(counts):
            return Status(session, trials, reason, measures=measures)

        quick = {} if wait else self._quick_comparisons(trials, counts, fitter)
        whole = self._latest_whole_fit(trials, wait)
        latest = whole.comparisons | quick
        comparisons = [latest[family] for family in self._families if family in latest]
        if not (comparisons or measures or whole.verdicts):
            return Status(session, trials, "the first individual fit is running")
        return Status(session, trials, "", comparisons, measures, whole.verdicts, whole.n_trials)

    def _quick_comparisons(
        self, trials: pd.DataFrame, counts: np.ndarray, fitter: Fitter | None
    ) -> dict[str, pd.DataFrame]:
        """Refit every family but the individual one. `counts` is [stimulus, response, rating]."""
        protocol = self._header.settings
        by_level = counts[None, None]
        if {"sdt", "nchoice"} & set(self._families):
            by_level = Tally.of(trials.assign(participant=""), protocol.n_choices, protocol.n_ratings).counts()
        for family, models in self._families.items():
            if fitter and family == "strategies":
                self._fits[family] = fit_strategies(self._matched(fitter, trials), by_level)
            elif family != "individual":
                last = self._fits.get(family)
                earlier = dict(last.fits) if last and last.counts.shape == by_level.shape else {}
                earlier.pop(models[len(trials) % len(models)], None)
                self._fits[family] = fit_ratings(models, by_level, self._settings, earlier)
        return {name: compare(family, self._settings.seed) for name, family in self._fits.items()}

    def _matched(self, fitter: Fitter, trials: pd.DataFrame) -> GroupModel:
        """RTNet as it was last matched. The end of a block starts a new match."""
        n_ratings = self._header.settings.n_ratings
        blocks_done = len(trials) // self._header.block_length
        if self._rematch and self._rematch.done():
            self._group = self._rematch.result()
            self._rematch = None
        if self._group is None:
            self._group = GroupModel(fitter, trials, n_ratings)
        elif blocks_done != self._blocks_done:
            self._rematch = self._worker.submit(GroupModel, fitter, trials, n_ratings)
        self._blocks_done = blocks_done
        return self._group

    def _latest_whole_fit(self, trials: pd.DataFrame, wait: bool) -> _WholeFit:
        """Start a whole fit if one is due, and return the last that has ended."""
        if self._job and self._job.done():
            self._whole_fit = self._job.result()
        n_new = len(trials) - self._job_trials
        due = n_new > 0 if wait else n_new >= REFIT_EVERY and not self.refitting
        if due and self._families:
            self._job = self._worker.submit(self._fit_whole, trials)
            self._job_trials = len(trials)
        return self._job.result() if wait and self._job else self._whole_fit

    @on_this_thread()  # which leaves a core for the page
    def _fit_whole(self, trials: pd.DataFrame) -> _WholeFit:
        protocol = self._header.settings
        fitter = self._fitter.result() if self._fitter else None
        if fitter and fitter.ensemble.own:
            check_numbers(trials["image"].to_numpy(), trials["stimulus"], fitter.ensemble.own, protocol.n_choices)
        trials = trials.assign(participant=self._header.participant)
        tally = Tally.of(trials, protocol.n_choices, protocol.n_ratings)
        kept = np.ones(len(trials), bool)
        included = np.ones(1, bool)
        tables = fit_models(
            trials, kept, tally, included, self._families, self._settings, lambda: cast(Fitter, fitter)
        ).tables
        by_family = tables["comparison"].groupby("family") if "comparison" in tables else []
        comparisons = {str(family): table.reset_index(drop=True) for family, table in by_family}
        return _WholeFit(len(trials), comparisons, headlines(tables["verdicts"]))
