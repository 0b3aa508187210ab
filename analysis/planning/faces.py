"""Simulated studies of the face/house task: its rating models, and a difference in M-ratio."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ...core.errors import InputError
from ...trials import FaceProtocol
from ..families import FAMILIES, Sample, Study
from ..inputs.counts import reason_unfittable
from ..inputs.settings import Settings
from ..observers.faces import FaceObserver
from ..sdt import fit_model, identity, meta_d_within_levels, predict
from ..sdt.metad import GROUP_PAD
from ..sdt.sensitivity import sensitivity
from ..stats.groups import HIERARCHICAL
from ..stats.sample import ratio_values
from ..verdicts.checks import SCORES, person_scores
from .settings import Pilot, PlanSettings
from .tasks import Arrays

STUDY_SIZE = 50  # people fitted in one batch
STUDIES_AT_ONCE = 50  # of the M-ratio
N_KINDS = 41  # of people, at even quantiles of M-ratio
MIN_PILOT_M_RATIO = 0.1
META_D = "ITGcm"  # the model whose m is Maniscalco and Lau's M-ratio
_PARAMETER = r"^(d_\d+|c|theta_(plus|minus)\.\d+|sigma|w|b|m|weight)$"


@dataclass(frozen=True)
class FacePopulation:
    family = "sdt"
    models: tuple[str, ...]
    truths: tuple[str, ...]
    n_trials: int
    kinds: list[tuple[pd.DataFrame, np.ndarray]]  # for each truth, people's parameters and their probabilities
    conditions: np.ndarray  # the same under `META_D`, [condition, kind, ...]
    m_ratios: np.ndarray  # [condition, kind]
    about: dict[str, Any]

    @classmethod
    def of(cls, protocol: FaceProtocol, models: tuple[str, ...], pilot: Pilot | None, settings: PlanSettings) -> Self:
        """Without a pilot, each model's truth is its own best fit to the typical person."""
        typical, median, sd = _typical(protocol, settings, pilot)
        spread = median * np.exp(sd * ndtri((np.arange(N_KINDS) + 0.5) / N_KINDS))
        if (m_ratios := np.array([spread, spread + settings.difference])).min() < 0.02 or m_ratios.max() > 6:
            raise InputError(
                f"M-ratios would run from {m_ratios.min():.2f} to {m_ratios.max():.2f}. Give a smaller --difference."
            )
        conditions = np.array([[predict(META_D, typical | {"m": m}) for m in row] for row in m_ratios])
        truths, kinds = tuple({identity(name, 2, True): name for name in reversed(models)}.values())[::-1], []
        for name in truths:
            people = pd.DataFrame()
            if pilot:
                people = pilot.fits(name).filter(regex=_PARAMETER).dropna(axis=1, how="all").dropna()
            if not pilot or (name == "TwoChannel" and "weight" not in people):  # a pilot may not identify the weight
                people = pd.DataFrame([fit_model(name, 1e4 * conditions[0, N_KINDS // 2]).parameters])
            kinds.append((people, np.array([predict(name, row) for row in people.to_dict("records")])))  # pyright: ignore
        about = {"typical": typical, "m_ratio": median, "m_ratio_sd": sd}
        n_trials = protocol.design.blocks * protocol.design.block_length
        return cls(models, truths, n_trials, kinds, conditions, m_ratios, about)

    def study(self, n_trials: int, seed: Sequence[int]) -> Arrays:
        rng = np.random.default_rng(seed)
        drawn = [rng.integers(len(people), size=STUDY_SIZE) for people, _ in self.kinds]
        counts = _counts(
            np.array([tables[at] for (_, tables), at in zip(self.kinds, drawn, strict=True)]), n_trials, rng
        )
        able = np.array([[not reason_unfittable(table.sum(axis=0)) for table in own] for own in counts])
        arrays = {name: np.full((*able.shape, len(self.models)), np.nan) for name in SCORES}
        fits = {}
        if able.any():
            study = Study(Settings(folds=0), {self.family: self.models})
            sample = Sample.of_counts(counts[able])
            family = FAMILIES[self.family].fit(sample, self.models, study)
            fits = family.fits
            refits, outcomes = FAMILIES[self.family].checks(family, sample, study)
            for name, scores in person_scores(family, refits, outcomes, self.models).items():
                arrays[name][able] = scores
        for k, (name, (people, _)) in enumerate(zip(self.truths, self.kinds, strict=True)):
            for parameter, true in people.iloc[drawn[k]].items():
                found = np.full(able.shape, np.nan)
                found[able] = fits[name].parameters[str(parameter)] if fits else np.nan
                arrays[f"{name}/{parameter}"] = np.array([true, found[k]])
        return arrays

    def m_ratio_studies(self, n_trials: int, sizes: Sequence[int], between: bool, seed: Sequence[int]) -> Arrays:
        """Whether each whole study finds the difference, [study, size], by the test of `fit --by`.

        `n_trials` and the sizes are those of each condition.
        """
        from scipy.stats import ttest_ind, ttest_rel  # slow to import

        rng = np.random.default_rng(seed)
        shape = (2, STUDIES_AT_ONCE, max(sizes))  # [condition, study, person]
        kinds = np.broadcast_to(rng.integers(N_KINDS, size=shape if between else shape[1:]), shape)
        which = np.arange(2)[:, None, None], kinds
        counts = _counts(self.conditions[which], n_trials, rng)
        fit = meta_d_within_levels(counts.reshape(-1, *counts.shape[3:]), pad=GROUP_PAD)
        meta_d = fit.meta_d.reshape(shape)
        d_prime = fit.d_prime.reshape(shape)
        sign = np.sign(self.m_ratios[1, 0] - self.m_ratios[0, 0])

        t_test = partial(ttest_ind, equal_var=False) if between else ttest_rel
        significant = np.zeros((STUDIES_AT_ONCE, len(sizes)), bool)
        for column, size in enumerate(sizes):
            first, second = ratio_values(meta_d[..., :size], d_prime[..., :size])  # each [study, person]
            test: Any = t_test(second, first, axis=1)
            significant[:, column] = (test.pvalue < 0.05) & (test.statistic * sign >= 0)
        own_ratios = sensitivity(counts[0, 0])["m_ratio"].to_numpy()
        return {
            "significant": significant,
            "meta-d'/m_ratio": np.array([self.m_ratios[which][0, 0], own_ratios]),
        }

    def same(self, first: str, second: str) -> bool:
        return identity(first, 2, True) == identity(second, 2, True)


def _counts(probabilities: np.ndarray, n_trials: int, rng: np.random.Generator) -> np.ndarray:
    """From [..., level, stimulus, response, rating], with the trials shared evenly by levels and stimuli."""
    rows, (n_levels, n_stimuli) = probabilities.reshape(*probabilities.shape[:-2], -1), probabilities.shape[-4:-2]
    shown = np.bincount(np.arange(n_trials) % (n_levels * n_stimuli), minlength=n_levels * n_stimuli)
    return rng.multinomial(shown.reshape(n_levels, -1), rows / rows.sum(axis=-1, keepdims=True)).reshape(
        probabilities.shape
    )


def _as_lognormal(mean: float, sd: float) -> tuple[float, float]:
    """The median and the SD of the log, for the lognormal distribution of M-ratios with this mean and SD."""
    if mean < MIN_PILOT_M_RATIO:
        raise InputError(
            f"The pilot's M-ratio is {mean:.2f}, so its ratings say too little to plan from. Plan without --pilot."
        )
    log_variance = np.log1p((sd / mean) ** 2)
    return float(mean * np.exp(-log_variance / 2)), float(np.sqrt(log_variance))


def _typical(
    protocol: FaceProtocol, settings: PlanSettings, pilot: Pilot | None
) -> tuple[dict[str, float], float, float]:
    """An unbiased person's parameters under `META_D`, and the median and log SD of people's M-ratios."""
    if pilot:
        fits, group = pilot.fits(META_D), pilot.table("group").set_index("measure")
        typical = {str(name): float(d) for name, d in fits.filter(regex=r"^d_\d+$").median().dropna().items()}
        halves = (
            fits.filter(like="theta_plus.").dropna(axis=1).to_numpy()
            - fits.filter(like="theta_minus.").dropna(axis=1).to_numpy()
        ) / 2
        criteria, median, sd = np.median(halves, axis=0), float(np.median(fits["m"])), settings.m_ratio_sd
        if HIERARCHICAL in group.index:  # people's own estimates vary more than they do
            median, sd = group.loc[[HIERARCHICAL], ["estimate", "sd"]].to_numpy(float)[0].tolist()
            if pilot.provenance["sdt"]["hierarchical"].get("distribution") == "normal":
                median, sd = _as_lognormal(median, sd)
    else:
        aims = protocol.thresholding
        d_primes = (
            2 * ndtri([aims.difficult, aims.easy])
            if aims.enabled
            else [FaceObserver.d_prime(level) for level in sorted(protocol.levels.values())]
        )
        typical = {f"d_{n}": float(min(d, 6)) for n, d in enumerate(d_primes, 1)}
        criteria, median, sd = (
            2 * np.arange(1, protocol.n_ratings) / protocol.n_ratings,
            settings.m_ratio,
            settings.m_ratio_sd,
        )
    for k, criterion in enumerate(criteria.tolist(), 1):
        typical |= {f"theta_plus.{k}": criterion, f"theta_minus.{k}": -criterion}
    return typical | {"c": 0.0}, median, sd
