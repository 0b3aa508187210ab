"""Simulated studies of the digit task, fitted by the paper's procedure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...model import Ensemble, Grid, cached_bank
from ...trials import N_DIGITS, DigitProtocol, PlannedTrial
from ..inputs.counts import Tally, reason_unfittable
from ..inputs.settings import Settings
from ..observers.traits import Traits, usual_sample
from ..rtnet.allowances import Allowances, strategy_outcomes
from ..rtnet.family import fit_strategies
from ..rtnet.fitting import GroupModel
from ..rtnet.matching import Conditions
from ..rtnet.preparation import Preparation
from ..strategies import STRATEGIES, Strategy
from ..verdicts.checks import SCORES, person_scores
from .settings import Pilot
from .tasks import Arrays

RUNS = 64  # of each image, from which simulated people's trials are drawn
STUDY_SIZE = 20  # people who share one match of RTNet's noise and thresholds


@lru_cache(1)  # once for each worker
def _fitter(images: tuple[int, ...], practice: tuple[int, ...], settings: tuple[tuple[str, Any], ...]) -> Preparation:
    return Preparation(images, practice, Settings(**dict(settings)))


@dataclass(frozen=True)
class DigitPopulation:
    """RTNet's runs on each image, which no fit has seen, and the criteria that people may have."""

    family = "strategies"
    rules: dict[str, Strategy]  # by name. A worker has not seen a user's own
    truths: tuple[str, ...]  # one name for each distinct model
    trials: pd.DataFrame  # a session's, in order
    choice: np.ndarray  # [image, run]
    values: np.ndarray  # [truth, image, run]
    criteria: list[np.ndarray]  # for each truth, [kind of person, criterion]
    lapse: float
    fitting: tuple[Any, ...]
    about: dict[str, Any]

    @classmethod
    def of(
        cls, protocol: DigitProtocol, planned: Sequence[PlannedTrial], models: tuple[str, ...], pilot: Pilot | None
    ) -> Self:
        table = pd.DataFrame([vars(trial) for trial in planned])
        trials = table.loc[table["phase"] == "main", ["difficulty", "instruction", "image", "stimulus"]]
        images, practice = (
            tuple(np.unique(table["image"][table["phase"] == p]).tolist()) for p in ("main", "practice")
        )
        used = pilot.provenance["settings"] if pilot else {}
        if used.get("ensemble") or (
            pilot and (pilot.provenance["rtnet"] or {}).get("ensemble_sha256") != Ensemble.load().sha256
        ):
            raise InputError(
                "A plan uses the shipped RTNet, and the pilot was not fitted with it. Fit the pilot again."
            )
        settings = {"models": models} | {name: used[name] for name in ("lapse", "evidence") if name in used}
        fitter = _fitter(*(fitting := (images, practice, tuple(settings.items()))))
        truths = tuple({STRATEGIES[name]: name for name in reversed(models)}.values())[::-1]
        pilots = (
            [pilot.fits(name).filter(regex=r"^criterion_\d+$").dropna(axis=1).to_numpy() for name in truths]
            if pilot
            else []
        )
        traits = _traits(protocol, trials, fitter, pilot)
        sample = usual_sample(fitter.network, trials, traits, RUNS, 0, cached_bank)[0]
        order = sample.image.argsort(kind="stable").reshape(len(images), -1)
        values = np.array([STRATEGIES[name](sample.readout) for name in truths])
        criteria = pilots or [np.quantile(row, np.cumsum(traits.rating_shares)[:-1])[None] for row in values]
        if criteria[0].shape[1] + 1 != protocol.n_ratings:
            raise InputError(f"The pilot has {criteria[0].shape[1] + 1} ratings. Plan for a protocol with as many.")
        about = {"noise": traits.noise, "thresholds": traits.thresholds, "lapse": traits.lapse}
        about |= {"rating_shares": None if pilot else traits.rating_shares, "rtnet": fitter.describe()}
        return cls(
            {name: STRATEGIES[name] for name in models},
            truths,
            trials,
            sample.choice[order],
            values[:, order],
            criteria,
            traits.lapse,
            fitting,
            about,
        )

    @property
    def models(self) -> tuple[str, ...]:
        return tuple(self.rules)

    @property
    def n_trials(self) -> int:
        return len(self.trials)

    def study(self, n_trials: int, seed: Sequence[int]) -> Arrays:
        """A shorter session is the start of the protocol's, and a longer one shows its images again.

        A person's choices are the same under every strategy, so one match serves all.
        """
        for name, rule in self.rules.items():
            STRATEGIES.add(name, rule)
        rng, n_ratings = np.random.default_rng(seed), self.criteria[0].shape[1] + 1
        trials = self.trials.iloc[np.tile(np.arange(n_trials) % len(self.trials), STUDY_SIZE)]
        person, n = np.arange(STUDY_SIZE).repeat(n_trials), len(trials)
        run, lapsed = (
            (np.searchsorted(self.fitting[0], trials["image"]), rng.integers(RUNS, size=n)),
            rng.random(n) < self.lapse,
        )
        response, guess = (
            np.where(lapsed, rng.integers(N_DIGITS, size=n) + 1, self.choice[run]),
            rng.integers(n_ratings, size=n),
        )
        trials = trials.assign(
            participant=person.astype(str), response=response, correct=response == trials["stimulus"]
        )
        true = np.array([kinds[rng.integers(len(kinds), size=STUDY_SIZE)] for kinds in self.criteria])
        rated = []
        for values, criteria in zip(self.values, true, strict=True):
            rating = np.where(lapsed, guess, (values[run][:, None] >= criteria[person]).sum(axis=1))
            rated.append(trials.assign(confidence=rating + 1))
        counts = np.array([Tally.of(table, N_DIGITS, n_ratings).counts() for table in rated])
        able = np.array([[not reason_unfittable(table.sum(axis=0)) for table in own] for own in counts])
        arrays = {name: np.full((*able.shape, len(self.models)), np.nan) for name in SCORES}
        found = np.full(true.shape, np.nan)
        if able.any():
            group = GroupModel(_fitter(*self.fitting), trials[able.sum(axis=0)[person] > 0], n_ratings)
            allowances = Allowances(group)
            # Each truth's people are one group, whose strategies choose their settings together.
            for k in np.flatnonzero(able.any(axis=1)):
                family = fit_strategies(group, counts[k, able[k]], self.models)
                criteria = {name: fit.vector for name, fit in family.fits.items()}
                people = np.flatnonzero(able[k]).astype(str).tolist()
                cells = group.outcome_counts(rated[k][able[k, person]], people)
                outcomes = strategy_outcomes(group, cells, criteria)
                for name, scores in person_scores(family, allowances.refit(cells), outcomes, self.models).items():
                    arrays[name][k, able[k]] = scores
                found[k, able[k]] = criteria[self.truths[k]]
        for name, given, fitted in zip(self.truths, true, found, strict=True):
            arrays |= {f"{name}/criterion_{k + 1}": np.array([given[:, k], fitted[:, k]]) for k in range(n_ratings - 1)}
        return arrays

    def same(self, first: str, second: str) -> bool:
        return STRATEGIES[first] == STRATEGIES[second]


def _traits(protocol: DigitProtocol, trials: pd.DataFrame, fitter: Preparation, pilot: Pilot | None) -> Traits:
    """The pilot's match; or the usual observer, at the accuracy that thresholding aims for or at the fixed levels."""
    traits = Traits(evidence=fitter.settings.evidence, lapse=fitter.settings.lapse).rating(protocol.n_ratings)
    if pilot:
        matched = pilot.table("matching")
        noise, thresholds = (
            dict(zip(matched[by], matched[name], strict=True))
            for by, name in (("difficulty", "noise"), ("instruction", "threshold"))
        )
        if not (set(trials["difficulty"]) <= set(noise) and set(trials["instruction"]) <= set(thresholds)):
            raise InputError("The pilot lacks some of the protocol's difficulties or instructions. Plan for its own.")
        return traits.at(noise, thresholds)
    noise: Mapping[str, float] = {name: traits.noise_at(level) for name, level in protocol.levels.items()}
    if protocol.thresholding.enabled:
        aims = {name: getattr(protocol.thresholding, name) for name in noise}
        conditions = Conditions.of(trials.assign(correct=trials["difficulty"].map(aims)), fitter.bank.images)
        shares = fitter.matcher.match(conditions).noise_shares
        noise = dict(zip(conditions.difficulties, (shares @ Grid.noise).round(2).tolist(), strict=True))
    return traits.at(noise, traits.thresholds)
