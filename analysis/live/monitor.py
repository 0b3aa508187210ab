"""The running result of a session."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...model.parallel import on_this_thread
from ...trials import Header, Session, Trial
from ...trials.dataset import TRIAL_COLUMNS, trial_table
from ..families import FAMILIES, FamilyFits, Sample, Study, choose_models
from ..inputs.counts import Tally, counts_of, reason_unfittable
from ..inputs.settings import Settings
from ..pipeline.model_fits import fit_models
from ..sdt.sensitivity import sensitivity_of
from ..stats.comparison import compare
from ..verdicts.behaviour import headlines

REFIT_EVERY = 20  # trials, for the whole fit and the verdicts
# The table is built anew after every trial, so it has only the columns that are shown or fitted.
_COLUMNS = ("difficulty", "instruction", "level", "image", "stimulus", "response", "correct", "rt", "confidence")


@dataclass(frozen=True)
class Status:
    """A session as it stands.

    Attributes:
        session: Its records so far.
        trials: Those of the main phase.
        reason_unfittable: Why there is no fit, or "".
        comparisons: One table for each family.
        measures: d', meta-d' and the like, for a task with two choices.
        verdicts: One answer for each question.
        n_judged: The number of trials behind the verdicts.
    """

    session: Session
    trials: pd.DataFrame
    reason_unfittable: str = ""
    comparisons: Sequence[pd.DataFrame] = ()
    measures: dict[Any, Any] = field(default_factory=dict)
    verdicts: Sequence[str] = ()
    n_judged: int = 0


@dataclass(frozen=True)
class _WholeFit:
    """What `fit` makes of the first `n_trials`. The fits and comparisons are by family."""

    n_trials: int = 0
    fits: dict[str, FamilyFits] = field(default_factory=dict)
    comparisons: dict[str, pd.DataFrame] = field(default_factory=dict)
    verdicts: Sequence[str] = ()


class Monitor:
    """Keeps a session's fits up to date.

    The whole fit, with every family and the verdicts, runs in the background every `REFIT_EVERY` trials. In between,
    each `quick` family refines its latest fit at every update.

    Args:
        header: The session's.
        settings: As for an offline fit. There is no cross-validation.
    """

    def __init__(self, header: Header, settings: Settings) -> None:
        protocol = header.settings
        self._header = header
        self._families = choose_models(settings, protocol.task, protocol.n_choices, protocol.facts.shows_mnist)
        self._study = Study(settings.changed(folds=0), self._families, header.images, header.practice_images)
        needed = [role for name in self._families for role in FAMILIES[name].needs if role in TRIAL_COLUMNS]
        self._columns = list(dict.fromkeys([*_COLUMNS, *needed]))

        self._latest_fits: dict[str, FamilyFits] = {}
        self._whole_fit = _WholeFit()  # the last that has ended
        self._job: Future[_WholeFit] | None = None  # the one that is running, until its result is taken
        self._n_trials_of_last_job = 0
        self._worker = ThreadPoolExecutor(1)
        # With an empty cache, preparing can take a while, and progress and alerts must not wait for it.
        self._preparations = {}
        for name in self._families:
            if FAMILIES[name].preparation:
                self._preparations[name] = self._worker.submit(FAMILIES[name].prepare, self._study)

    @property
    def ready(self) -> bool:
        """Whether every family has been prepared."""
        return all(preparation.done() for preparation in self._preparations.values())

    @property
    def refitting(self) -> bool:
        """Whether a whole fit is running."""
        return self._job is not None and not self._job.done()

    def update(self, session: Session, wait: bool = False) -> Status:
        """Return the session's status, with every trial that has arrived.

        Args:
            session: The records so far.
            wait: Whether to hold out for the preparations, and for a whole fit of every trial.
        """
        protocol = self._header.settings
        records = [trial for trial in session.trials if trial.phase == "main"]
        trials = trial_table(records, self._columns)
        measures = sensitivity_of(trials, protocol.n_ratings) if protocol.n_choices == 2 else {}
        if not (self._families or measures):
            return Status(session, trials, "no model was asked for")

        reason = reason_unfittable(counts_of(trials, protocol.n_choices, protocol.n_ratings))
        for name, preparation in self._preparations.items():
            if not (wait or preparation.done()):
                return Status(session, trials, reason or FAMILIES[name].preparation)
            preparation.result()  # raises any error of the background's
        if reason:
            return Status(session, trials, reason, measures=measures)

        self._take_finished_whole_fit()
        quick = {} if wait else self._quick_comparisons(trials)
        self._start_whole_fit_if_due(records, wait)
        whole = self._whole_fit
        latest = whole.comparisons | quick
        comparisons = [latest[name] for name in self._families if name in latest]
        if not (comparisons or measures or whole.verdicts):
            return Status(session, trials, f"the first {next(iter(self._families))} fit is running")
        return Status(session, trials, "", comparisons, measures, whole.verdicts, whole.n_trials)

    def _quick_comparisons(self, trials: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Refine the fits of each quick family, and compare its models."""
        quick = [name for name in self._families if FAMILIES[name].quick]
        if not quick:
            return {}
        protocol = self._header.settings
        trials = trials.assign(participant=self._header.participant)
        sample = Sample.of_trials(trials, protocol.n_choices, protocol.n_ratings)
        comparisons = {}
        for name in quick:
            fits = FAMILIES[name].fit(sample, self._families[name], self._study, self._latest_fits.get(name))
            self._latest_fits[name] = fits
            comparisons[name] = compare(fits, self._study.settings.seed)
        return comparisons

    def _take_finished_whole_fit(self, wait: bool = False) -> None:
        """Show its verdicts from now on, and let the quick families go on from its fits."""
        if self._job is None or not (wait or self._job.done()):
            return
        self._whole_fit = self._job.result()
        self._latest_fits |= self._whole_fit.fits
        self._job = None

    def _start_whole_fit_if_due(self, records: list[Trial], wait: bool) -> None:
        n_new = len(records) - self._n_trials_of_last_job
        due = self._job is None and n_new >= REFIT_EVERY
        needed_now = wait and n_new > 0
        if self._families and (due or needed_now):
            self._job = self._worker.submit(self._fit_whole, records)
            self._n_trials_of_last_job = len(records)
        if wait:
            self._take_finished_whole_fit(wait=True)

    @on_this_thread()  # which leaves a core for the page
    def _fit_whole(self, records: list[Trial]) -> _WholeFit:
        protocol = self._header.settings
        trials = trial_table(records).assign(participant=self._header.participant)
        tally = Tally.of(trials, protocol.n_choices, protocol.n_ratings)
        everyone = np.ones(1, bool)
        sample = Sample.of_tally(trials, tally, everyone)
        for name in self._families:
            FAMILIES[name].check_session(sample, self._study)

        fitted = fit_models(trials, tally, everyone, self._families, self._study)
        comparisons = {}
        if "comparison" in fitted.tables:
            for name, table in fitted.tables["comparison"].groupby("family"):
                comparisons[str(name)] = table.reset_index(drop=True)
        return _WholeFit(len(trials), fitted.by_family, comparisons, headlines(fitted.tables["verdicts"]))
