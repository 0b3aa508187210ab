"""Simulated studies of a task that shows MNIST's digits, fitted by the paper's procedure."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...model import Ensemble, Grid, cached_bank
from ...trials import N_DIGITS, PlannedTrial, Protocol
from ..families import Sample, Study
from ..inputs.counts import Tally
from ..inputs.settings import Settings
from ..observers.traits import Traits, usual_sample
from ..rtnet.family import PapersProcedure, preparation_of
from ..rtnet.matching import Conditions
from ..strategies import STRATEGIES, Strategy
from .parts import Arrays
from .pilot import Pilot
from .population import Population, first_of_each, fittable

RUNS = 64  # of each image, from which simulated people's trials are drawn


class _StudyKey(NamedTuple):
    """What a worker needs to prepare the fits. The rules travel too, as it has not seen those of a user's notebook."""

    images: tuple[int, ...]
    practice_images: tuple[int, ...]
    rules: tuple[tuple[str, Strategy], ...]
    lapse: float
    evidence: str


@lru_cache(1)  # once for each worker
def _study(key: _StudyKey) -> Study:
    families = {PapersProcedure.name: [name for name, _ in key.rules]}
    return Study(Settings(lapse=key.lapse, evidence=key.evidence), families, key.images, key.practice_images)


@dataclass(frozen=True)
class DigitPopulation(Population):
    """RTNet's runs on each image, which no fit has seen, and the criteria that people may have.

    Attributes:
        trials: The main trials of a session, in order.
        choice: RTNet's, [image, run].
        confidence: Each strategy's value before it is rated, [truth, image, run].
        criteria: For each truth, [kind of person, criterion].
    """

    family = PapersProcedure.name
    batch_size = 20  # people who share one match of RTNet's noise and thresholds

    key: _StudyKey
    trials: pd.DataFrame
    choice: np.ndarray
    confidence: np.ndarray
    criteria: list[np.ndarray]

    @classmethod
    def of(
        cls, protocol: Protocol, planned: Sequence[PlannedTrial], models: tuple[str, ...], pilot: Pilot | None
    ) -> Self:
        """The usual observer under each strategy, or the people of a pilot. `planned` is one session's trials."""
        if not planned:
            raise InputError("Give a session's trials too, from howsure.experiment.schedule.plan_digits(protocol, 0).")
        ensemble = Ensemble.load()
        if pilot:
            _check_network(pilot, ensemble)
            pilot.check_scale(protocol)
        session = pd.DataFrame([vars(trial) for trial in planned])
        trials = session.loc[session["phase"] == "main", ["difficulty", "instruction", "image", "stimulus"]]
        used = pilot.provenance["settings"] if pilot else Settings().model_dump()
        key = _StudyKey(
            images=_images(session, "main"),
            practice_images=_images(session, "practice"),
            rules=tuple((name, STRATEGIES[name]) for name in models),
            lapse=used["lapse"],
            evidence=used["evidence"],
        )
        truths = first_of_each(models, [STRATEGIES[name] for name in models])
        criteria = [_pilot_criteria(pilot, name) for name in truths] if pilot else []

        traits = _traits(protocol, trials, _study(key), pilot)
        runs = usual_sample(ensemble, trials, traits, RUNS, 0, cached_bank)[0]
        by_image = runs.image.argsort(kind="stable").reshape(len(key.images), -1)  # [image, run]
        confidence = np.array([STRATEGIES[name](runs.readout) for name in truths])
        if not pilot:
            criteria = [traits.criteria_for(values)[None] for values in confidence]
        about = {
            "noise": traits.noise,
            "thresholds": traits.thresholds,
            "lapse": traits.lapse,
            "rating_shares": None if pilot else traits.rating_shares,
            "rtnet": preparation_of(_study(key)).describe(),
        }
        return cls(models, truths, about, key, trials, runs.choice[by_image], confidence[:, by_image], criteria)

    @property
    def n_ratings(self) -> int:
        return self.criteria[0].shape[1] + 1

    def same(self, first: str, second: str) -> bool:
        return STRATEGIES[first] == STRATEGIES[second]

    def simulate_and_fit(self, n_trials: int, seed: Sequence[int]) -> Arrays:
        for name, rule in self.key.rules:
            STRATEGIES.add(name, rule)
        trials_by_truth, true_criteria = self._simulate(n_trials, np.random.default_rng(seed))
        tallies = [Tally.of(trials, N_DIGITS, self.n_ratings) for trials in trials_by_truth]
        can_be_fitted = np.array([fittable(tally.counts()) for tally in tallies])  # [truth, person]

        arrays = self.blank_scores()
        found_criteria = np.full(true_criteria.shape, np.nan)
        fits = None
        # A person's choices are the same under every strategy, so the match of the fullest sample serves all.
        for truth in np.argsort(-can_be_fitted.sum(axis=1), kind="stable"):
            people = can_be_fitted[truth]
            if not people.any():
                continue
            # Each truth's people are one group, whose strategies choose their settings together.
            sample = Sample.of_tally(trials_by_truth[truth], tallies[truth], people)
            fits, scores = self.fit_and_score(sample, _study(self.key), earlier=fits)
            for name, values in scores.items():
                arrays[name][truth, people] = values
            found_criteria[truth, people] = fits.fits[self.truths[truth]].vector
        for name, true, found in zip(self.truths, true_criteria, found_criteria, strict=True):
            for number in range(self.n_ratings - 1):
                arrays[f"{name}/criterion_{number + 1}"] = np.array([true[:, number], found[:, number]])
        return arrays

    def _simulate(self, n_trials: int, rng: np.random.Generator) -> tuple[list[pd.DataFrame], np.ndarray]:
        """A batch's trials as rated under each truth, and the people's criteria, [truth, person, criterion].

        A shorter session is the start of the protocol's, and a longer one shows its images again.
        """
        one_session = np.arange(n_trials) % len(self.trials)
        trials = self.trials.iloc[np.tile(one_session, self.batch_size)]
        person = np.arange(self.batch_size).repeat(n_trials)
        image = np.searchsorted(self.key.images, trials["image"])
        run = rng.integers(RUNS, size=len(trials))
        lapsed = rng.random(len(trials)) < self.key.lapse
        random_response = rng.integers(N_DIGITS, size=len(trials)) + 1
        random_rating = rng.integers(self.n_ratings, size=len(trials)) + 1
        response = np.where(lapsed, random_response, self.choice[image, run])
        correct = response == trials["stimulus"]
        trials = trials.assign(participant=person.astype(str), response=response, correct=correct)

        criteria = np.array([kinds[rng.integers(len(kinds), size=self.batch_size)] for kinds in self.criteria])
        trials_by_truth = []
        for confidence, own_criteria in zip(self.confidence, criteria, strict=True):
            n_passed = (confidence[image, run][:, None] >= own_criteria[person]).sum(axis=1)
            trials_by_truth.append(trials.assign(confidence=np.where(lapsed, random_rating, 1 + n_passed)))
        return trials_by_truth, criteria


def _images(session: pd.DataFrame, phase: str) -> tuple[int, ...]:
    """The numbers of the images that a phase shows, in rising order."""
    return tuple(np.unique(session.loc[session["phase"] == phase, "image"]).tolist())


def _check_network(pilot: Pilot, shipped: Ensemble) -> None:
    network = pilot.provenance.get("rtnet") or {}
    if pilot.provenance["settings"].get("ensemble") or network.get("ensemble_sha256") != shipped.sha256:
        raise InputError("A plan uses the shipped RTNet, and the pilot was not fitted with it. Fit the pilot again.")


def _pilot_criteria(pilot: Pilot, strategy: str) -> np.ndarray:
    """[person, criterion]."""
    return pilot.fits(strategy).filter(regex=r"^criterion_\d+$").dropna(axis=1).to_numpy()


def _traits(protocol: Protocol, trials: pd.DataFrame, study: Study, pilot: Pilot | None) -> Traits:
    """The pilot's match; or the usual observer, at the accuracy that thresholding aims for or at the fixed levels."""
    traits = Traits(evidence=study.settings.evidence, lapse=study.settings.lapse).rating(protocol.n_ratings)
    if pilot:
        matched = pilot.result.tables["matching"]
        noise = dict(zip(matched["difficulty"], matched["noise"], strict=True))
        thresholds = dict(zip(matched["instruction"], matched["threshold"], strict=True))
        if not (set(trials["difficulty"]) <= set(noise) and set(trials["instruction"]) <= set(thresholds)):
            raise InputError("The pilot lacks some of the protocol's difficulties or instructions. Plan for its own.")
        return traits.at(noise, thresholds)
    if not protocol.thresholding.enabled:
        noise = {difficulty: traits.noise_at(level) for difficulty, level in protocol.levels.items()}
        return traits.at(noise, traits.thresholds)

    # Match RTNet to trials whose accuracy is just what thresholding aims for.
    preparation = preparation_of(study)
    aims = {"easy": protocol.thresholding.easy, "difficult": protocol.thresholding.difficult}
    conditions = Conditions.of(trials.assign(correct=trials["difficulty"].map(aims)), preparation.bank.images)
    shares = preparation.matcher.match(conditions).noise_shares  # [difficulty, noise of the grid]
    mean_noise = (shares @ Grid.noise).round(2).tolist()
    return traits.at(dict(zip(conditions.difficulties, mean_noise, strict=True)), traits.thresholds)
