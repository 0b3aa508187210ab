"""The running result of a session."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from ...model.parallel import on_this_thread
from ...trials import Header, Session
from ...trials.dataset import trial_table
from ..comparison import compare
from ..counts import Tally, counts_of, obstacle
from ..families import Family, fit_ratings, fit_strategies
from ..individual.fitting import fit_better_readout
from ..individual.person import Variant
from ..individual.pictures import picture_numbers
from ..sensitivity import sensitivity_of
from ..settings import Settings
from ..strategies.fitting import Fitter, GroupModel

REFIT_EVERY = 20  # trials, for the individual fit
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
        self._rematch: Future[GroupModel] | None = None  # in the background, so that no trial waits for it
        self._fits: dict[str, Family] = {}
        self._blocks_done = 0
        self._fitter = None
        self._worker = ThreadPoolExecutor(1)
        self._job: Future[pd.DataFrame] | None = None  # the individual fit that is running, or ran last
        self._job_trials = 0
        self._individual: pd.DataFrame | None = None
        if {"strategies", "individual"} & set(self._families):
            # With an empty cache this takes a while, and progress and alerts must not wait for it.
            self._fitter = self._worker.submit(Fitter, header.images, header.practice_images, settings)

    @property
    def ready(self) -> bool:
        return self._fitter is None or self._fitter.done()

    @property
    def refitting(self) -> bool:
        return self._job is not None and not self._job.done()

    def _individual_comparison(self, fitter: Fitter, trials: pd.DataFrame, wait: bool) -> pd.DataFrame | None:
        """The latest, which is refitted in the background so that no trial waits for it."""

        @on_this_thread()  # which leaves a core for the page
        def fit(models: tuple[str, ...], n_ratings: int) -> pd.DataFrame:
            if pictures := fitter.ensemble.own:
                picture_numbers(trials, pictures, self._header.settings.n_choices)
            variant = Variant(self._settings.thresholds, seed=self._settings.seed)
            fitted = fit_better_readout(fitter.bank, trials.assign(participant=""), models, n_ratings, variant)
            return compare(fitted.family(), self._settings.seed)

        if self._job and self._job.done():
            self._individual = self._job.result()
        if len(trials) >= self._job_trials + (1 if wait else REFIT_EVERY) and (wait or not self.refitting):
            self._job = self._worker.submit(fit, self._families["individual"], self._header.settings.n_ratings)
            self._job_trials = len(trials)
        return self._job.result() if wait and self._job else self._individual

    def update(self, session: Session, wait: bool = False) -> Status:
        """`wait` holds out for RTNet's evidence bank, and for an individual fit of every trial."""
        protocol = self._header.settings
        trials = trial_table([trial for trial in session.trials if trial.phase == "main"], _NEEDED)
        counts = counts_of(trials, protocol.n_choices, protocol.n_ratings)
        measures = sensitivity_of(trials, protocol.n_ratings) if protocol.n_choices == 2 else {}
        if not (self._families or measures):
            return Status(session, trials, "no model was asked for")
        if not (wait or self.ready):
            return Status(session, trials, obstacle(counts) or "RTNet is still being simulated")
        fitter = self._fitter and self._fitter.result()
        if reason := obstacle(counts):
            return Status(session, trials, reason, measures=measures)
        by_level = counts[None, None]
        if {"sdt", "nchoice"} & set(self._families):
            by_level = Tally.of(trials.assign(participant=""), protocol.n_choices, protocol.n_ratings).counts()
        if self._rematch and (wait or self._rematch.done()):
            self._group, self._rematch = self._rematch.result(), None
        block_ended = self._blocks_done != (blocks_done := len(trials) // self._header.block_length)
        self._blocks_done, self._group = blocks_done, None if wait and block_ended else self._group
        stale = block_ended and self._group is not None
        for family, models in self._families.items():
            if fitter and family == "strategies":
                self._group = self._group or GroupModel(fitter, trials, protocol.n_ratings)
                self._fits[family] = fit_strategies(self._group, by_level)
            elif family != "individual":
                last = self._fits.get(family)
                earlier = dict(last.fits) if last and last.counts.shape == by_level.shape else {}
                earlier.pop(models[len(trials) % len(models)], None)
                self._fits[family] = fit_ratings(models, by_level, self._settings, earlier)
        comparisons = [compare(family, self._settings.seed) for family in self._fits.values()]
        if fitter and stale:
            self._rematch = self._worker.submit(GroupModel, fitter, trials, protocol.n_ratings)
        if fitter and "individual" in self._families:
            if (latest := self._individual_comparison(fitter, trials, wait)) is not None:
                comparisons.insert(0, latest)
            elif not (comparisons or measures):
                return Status(session, trials, "the first individual fit is running")
        return Status(session, trials, comparisons=comparisons, measures=measures)
