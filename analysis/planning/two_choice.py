"""Simulated studies of a task with two choices, such as faces and houses: its rating models, and its M-ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ...core.advice import option
from ...core.errors import InputError
from ...trials import Protocol
from ..families import Sample, Study
from ..inputs.settings import Settings
from ..observers import OBSERVERS
from ..sdt import RATING_MODELS, fit_model, identity, meta_d_within_levels, parameters_in, predict, properties_of
from ..sdt.family import RatingModels
from ..sdt.metad import GROUP_PAD
from ..sdt.model import RatingModel
from ..sdt.sensitivity import sensitivity
from ..stats.groups import HIERARCHICAL
from ..stats.sample import ratio_values
from .parts import Arrays
from .pilot import Pilot
from .population import Population, first_of_each, fittable
from .settings import PlanSettings

STUDIES_AT_ONCE = 50  # of the M-ratio
N_KINDS = 41  # of people, at even quantiles of M-ratio
ALPHA = 0.05
MIN_PILOT_M_RATIO = 0.1
M_RATIO_RANGE = (0.02, 6)  # that can be simulated
MAX_D_PRIME = 6
META_D = "ITGcm"  # the model whose m is Maniscalco and Lau's M-ratio
MANY_TRIALS = 1e4  # of each stimulus at each level: a fit to that many expected trials has no sampling noise


class TypicalPerson(NamedTuple):
    """An unbiased person, and how people's M-ratios spread around theirs, which is the median."""

    parameters: dict[str, float]  # under `META_D`, all but m
    m_ratio: float
    log_sd: float


class ModelPeople(NamedTuple):
    """The kinds of people who follow one model."""

    parameters: pd.DataFrame  # a row for each kind
    probabilities: np.ndarray  # [kind, level, stimulus, response, rating]


@dataclass(frozen=True)
class TwoChoicePopulation(Population):
    """People under each rating model, and people with each M-ratio in two conditions.

    Attributes:
        definitions: The models themselves, by name, as a worker has not seen those of a user's notebook.
        kinds: For each truth.
        m_ratios: [condition, kind].
        m_ratio_probabilities: Theirs under `META_D`, [condition, kind, level, stimulus, response, rating].
    """

    family = RatingModels.name
    batch_size = 50

    definitions: dict[str, RatingModel]
    kinds: list[ModelPeople]
    m_ratios: np.ndarray
    m_ratio_probabilities: np.ndarray

    @classmethod
    def of(cls, protocol: Protocol, models: tuple[str, ...], pilot: Pilot | None, settings: PlanSettings) -> Self:
        """The people of a pilot. Without one, each model's truth is its own best fit to the typical person."""
        if pilot:
            pilot.check_scale(protocol)
        typical = _typical_of_pilot(pilot, settings) if pilot else _typical_of_protocol(protocol, settings)
        m_ratios = _m_ratios(typical, settings.difference)
        probabilities = np.array([[predict(META_D, typical.parameters | {"m": m}) for m in row] for row in m_ratios])
        median_person = probabilities[0, N_KINDS // 2]
        truths = first_of_each(models, [_identity(name) for name in models])
        return cls(
            models=models,
            truths=truths,
            about={"typical": typical.parameters, "m_ratio": typical.m_ratio, "m_ratio_sd": typical.log_sd},
            definitions={name: RATING_MODELS[name] for name in models},
            kinds=[_kinds(name, pilot, median_person) for name in truths],
            m_ratios=m_ratios,
            m_ratio_probabilities=probabilities,
        )

    def same(self, first: str, second: str) -> bool:
        return _identity(first) == _identity(second)

    def simulate_and_fit(self, n_trials: int, seed: Sequence[int]) -> Arrays:
        # A worker outlives a plan, so it may still hold a notebook's earlier model of the same name.
        for name, model in self.definitions.items():
            RATING_MODELS.add(name, model)
        rng = np.random.default_rng(seed)
        drawn = [rng.integers(len(kinds.parameters), size=self.batch_size) for kinds in self.kinds]
        probabilities = np.array([kinds.probabilities[own] for kinds, own in zip(self.kinds, drawn, strict=True)])
        counts = _draw_counts(probabilities, n_trials, rng)  # [truth, person, level, stimulus, response, rating]
        can_be_fitted = np.array([fittable(own) for own in counts])

        arrays = self.blank_scores()
        fits = None
        if can_be_fitted.any():
            study = Study(Settings(folds=0), {self.family: self.models})
            fits, scores = self.fit_and_score(Sample.of_counts(counts[can_be_fitted]), study)
            for name, values in scores.items():
                arrays[name][can_be_fitted] = values
        for truth, name in enumerate(self.truths):
            true_parameters = self.kinds[truth].parameters.iloc[drawn[truth]]
            for parameter, true in true_parameters.items():
                found = np.full(can_be_fitted.shape, np.nan)
                if fits:
                    found[can_be_fitted] = fits.fits[name].parameters[str(parameter)]
                arrays[f"{name}/{parameter}"] = np.array([true, found[truth]])
        return arrays

    def m_ratio_studies(self, n_trials: int, sizes: Sequence[int], between: bool, seed: Sequence[int]) -> Arrays:
        """Simulate whole studies of two conditions, and test each one's M-ratios as `howsure fit` does.

        Args:
            n_trials: Of a person in each condition.
            sizes: The numbers of people in each condition to try.
            between: Whether the conditions have different people.
            seed: Of these studies.

        Returns:
            Under "significant", whether each study finds the difference in the right direction, [study, size]. Under
            "meta-d'/m_ratio", the true and the fitted M-ratios of one study's people, [2, person].
        """
        from scipy.stats import ttest_ind, ttest_rel  # slow to import

        rng = np.random.default_rng(seed)
        shape = (2, STUDIES_AT_ONCE, max(sizes))  # [condition, study, person]
        # Within people, someone is of the same kind in both conditions.
        kind = np.broadcast_to(rng.integers(N_KINDS, size=shape if between else shape[1:]), shape)
        condition = np.arange(2)[:, None, None]
        counts = _draw_counts(self.m_ratio_probabilities[condition, kind], n_trials, rng)
        fit = meta_d_within_levels(counts.reshape(-1, *counts.shape[3:]), pad=GROUP_PAD)
        meta_d = fit.meta_d.reshape(shape)
        d_prime = fit.d_prime.reshape(shape)
        true_direction = np.sign(self.m_ratios[1, 0] - self.m_ratios[0, 0])

        significant = np.zeros((STUDIES_AT_ONCE, len(sizes)), bool)
        for column, size in enumerate(sizes):
            first, second = ratio_values(meta_d[..., :size], d_prime[..., :size])  # each [study, person]
            if between:
                test: Any = ttest_ind(second, first, axis=1, equal_var=False)
            else:
                test = ttest_rel(second, first, axis=1)
            significant[:, column] = (test.pvalue < ALPHA) & (test.statistic * true_direction >= 0)
        true_ratios = self.m_ratios[0, kind[0, 0]]
        found_ratios = sensitivity(counts[0, 0])["m_ratio"].to_numpy()
        return {"significant": significant, "meta-d'/m_ratio": np.array([true_ratios, found_ratios])}


def _identity(model: str) -> str:
    return identity(model, n_choices=2, several_levels=True)


def _m_ratios(typical: TypicalPerson, difference: float) -> np.ndarray:
    """[condition, kind]: even quantiles of a lognormal distribution, and the same plus the difference."""
    z = ndtri((np.arange(N_KINDS) + 0.5) / N_KINDS)
    first = typical.m_ratio * np.exp(typical.log_sd * z)
    m_ratios = np.array([first, first + difference])
    lowest, highest = M_RATIO_RANGE
    if m_ratios.min() < lowest or m_ratios.max() > highest:
        raise InputError(
            f"M-ratios would run from {m_ratios.min():.2f} to {m_ratios.max():.2f}. "
            f"Give a smaller {option('difference')}."
        )
    return m_ratios


def _kinds(model: str, pilot: Pilot | None, median_person: np.ndarray) -> ModelPeople:
    """The pilot's people, or the model's best fit to the median person's probabilities."""
    people = pd.DataFrame()
    if pilot:
        people = pd.DataFrame([parameters_in(model, row) for _, row in pilot.fits(model).iterrows()]).dropna()
    weight = properties_of(model).evidence_weight
    lacks_weight = weight is not None and weight not in people  # a pilot may not identify it
    if people.empty or lacks_weight:
        people = pd.DataFrame([fit_model(model, MANY_TRIALS * median_person).parameters])
    return ModelPeople(people, np.array([predict(model, row) for _, row in people.iterrows()]))


def _draw_counts(probabilities: np.ndarray, n_trials: int, rng: np.random.Generator) -> np.ndarray:
    """Counts in the shape of probabilities[..., level, stimulus, response, rating].

    Each table has `n_trials`, shared as evenly as can be between the levels and the stimuli.
    """
    n_levels, n_stimuli = probabilities.shape[-4:-2]
    n_cells = n_levels * n_stimuli
    n_shown = np.bincount(np.arange(n_trials) % n_cells, minlength=n_cells).reshape(n_levels, n_stimuli)
    answers = probabilities.reshape(*probabilities.shape[:-2], -1)  # a response with its rating is one answer
    counts = rng.multinomial(n_shown, answers / answers.sum(axis=-1, keepdims=True))
    return counts.reshape(probabilities.shape)


def _typical_of_protocol(protocol: Protocol, settings: PlanSettings) -> TypicalPerson:
    """Someone at the accuracies that thresholding aims for, whose criteria part the range from 0 to 2 evenly."""
    aims = protocol.thresholding
    d_prime_at = OBSERVERS[protocol.task].d_prime if protocol.task in OBSERVERS else None
    if aims.enabled:
        d_primes = 2 * ndtri([aims.difficult, aims.easy])  # without bias, accuracy = Phi(d' / 2)
    elif d_prime_at:
        d_primes = sorted(d_prime_at(level) for level in protocol.levels.values())
    else:
        raise InputError(
            f"Nothing says how accurate people are at this protocol's fixed levels of {protocol.level_name}. Give a "
            f"{option('pilot')}, or plan with thresholding enabled and the accuracies that you expect as its aims."
        )
    sensitivities = {f"d_{level}": float(min(d_prime, MAX_D_PRIME)) for level, d_prime in enumerate(d_primes, 1)}
    criteria = 2 * np.arange(1, protocol.n_ratings) / protocol.n_ratings
    return TypicalPerson(sensitivities | _unbiased(criteria), settings.m_ratio, settings.m_ratio_sd)


def _typical_of_pilot(pilot: Pilot, settings: PlanSettings) -> TypicalPerson:
    """Someone with the pilot's median d' at each level and its median criteria, made symmetric."""
    fits = pilot.fits(META_D)
    median_d = fits.filter(regex=r"^d_\d+$").median().dropna()
    sensitivities = {str(name): float(d_prime) for name, d_prime in median_d.items()}
    upper = fits.filter(like="theta_plus.").dropna(axis=1).to_numpy()  # [person, criterion]
    lower = fits.filter(like="theta_minus.").dropna(axis=1).to_numpy()
    parameters = sensitivities | _unbiased(np.median((upper - lower) / 2, axis=0))

    group = pilot.result.tables["group"].set_index("measure")
    if HIERARCHICAL not in group.index:
        return TypicalPerson(parameters, float(np.median(fits["m"])), settings.m_ratio_sd)
    # People's own estimates vary more than the people do, so the spread comes from the hierarchical fit.
    estimate, sd = group.loc[[HIERARCHICAL], ["estimate", "sd"]].to_numpy(float)[0].tolist()
    if pilot.provenance["sdt"]["hierarchical"].get("distribution") == "normal":  # earlier releases' was lognormal
        estimate, sd = _as_lognormal(estimate, sd)
    return TypicalPerson(parameters, estimate, sd)


def _unbiased(criteria: np.ndarray) -> dict[str, float]:
    """The parameters of someone whose choice criterion is 0, with these rating criteria on each side of it."""
    parameters = {}
    for number, criterion in enumerate(criteria.tolist(), 1):
        parameters[f"theta_plus.{number}"] = criterion
        parameters[f"theta_minus.{number}"] = -criterion
    return parameters | {"c": 0.0}


def _as_lognormal(mean: float, sd: float) -> tuple[float, float]:
    """The median and the SD of the log, for the lognormal distribution of M-ratios with this mean and SD."""
    if mean < MIN_PILOT_M_RATIO:
        raise InputError(
            f"The pilot's M-ratio is {mean:.2f}, so its ratings say too little to plan from. "
            f"Plan without {option('pilot')}."
        )
    log_variance = np.log1p((sd / mean) ** 2)
    median = mean * np.exp(-log_variance / 2)
    return float(median), float(np.sqrt(log_variance))
