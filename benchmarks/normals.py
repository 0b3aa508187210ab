"""The paper's procedure on the public data, with each form of the normals behind the posterior strategies.

The paper gives each digit its own covariance. It does not say whether the conditions or the instances share their
normals. The matching and the criteria here are those of `howsure fit --models strategies`.
It is run by published_network.py.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from tqdm import tqdm

from howsure.analysis.inputs.counts import counts_of
from howsure.analysis.inputs.settings import LAPSE
from howsure.analysis.rtnet.criteria import CriteriaModel, cell_of
from howsure.analysis.rtnet.matching import Conditions, Match, Matcher
from howsure.analysis.rtnet.posterior import normal_log_densities
from howsure.analysis.strategies import STRATEGIES, Options, Readout
from howsure.model import SUMMED, Bank, Ensemble, Grid, cached_bank
from howsure.model.bank import instance_turns
from howsure.stimuli import DIGITS, task_pool

N_RATINGS = 4
THRESHOLDS = {"matched": None, "3 and 6": {"speed": 3.0, "accuracy": 6.0}}
COVARIANCES = ("own", "diagonal", "shared")
GROUPINGS = ("pooled", "condition", "instance")  # what has normals of its own
OF_EVIDENCE = ("Top2Diff", "Softmax", "PE")
OF_POSTERIOR = ("ProbTop2Diff", "BCH", "Entropy")  # ProbAvgRes is the same model as BCH


@dataclass(frozen=True)
class Simulated:
    """Trials from a bank at the matched noise and thresholds. Each array is (n,), but for the evidence, (8, n)."""

    condition: np.ndarray
    instance: np.ndarray
    stimulus: np.ndarray
    choice: np.ndarray
    weight: np.ndarray
    evidence: np.ndarray

    def groups(self, grouping: str) -> np.ndarray:
        """For each trial, the number of the set of normals that it belongs to."""
        if grouping == "pooled":
            return np.zeros_like(self.condition)
        return {"condition": self.condition, "instance": self.instance}[grouping]


def draw(bank: Bank, shown: np.ndarray, match: Match, matched_grid: Grid, n_instances: int) -> Simulated:
    """Take each condition's trials from a bank.

    Args:
        bank: It must hold the matched noise levels and thresholds.
        shown: How often each of the bank's images counts, [difficulty, instruction, image].
        match: The noise and thresholds, as places in `matched_grid`.
        matched_grid: The grid of the bank that was matched.
        n_instances: The size of the ensemble that made the bank.
    """
    n_runs = bank.choice.shape[2]
    turns = instance_turns(n_runs, len(bank.images), n_instances)
    parts = []
    for condition, (difficulty, instruction) in enumerate(np.ndindex(shown.shape[:2])):
        images = np.flatnonzero(shown[difficulty, instruction])
        threshold = bank.grid.thresholds.index(matched_grid.thresholds[match.threshold_index[instruction]])
        for noise, share in zip(matched_grid.noise, match.noise_shares[difficulty], strict=True):
            if share == 0:
                continue
            level = bank.grid.noise.index(noise)
            part = {
                "condition": np.full(n_runs * len(images), condition),
                "instance": turns[:, images].ravel(),
                "stimulus": np.tile(bank.labels[images], n_runs),
                "choice": bank.choice[level, threshold][:, images].ravel(),
                "weight": np.tile(share * shown[difficulty, instruction, images], n_runs),
                "evidence": bank.evidence[level, threshold][:, images].reshape(-1, len(DIGITS)).T.astype(np.float32),
            }
            parts.append(part)
    return Simulated(**{name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0]})


def fit_normals(held_out: Simulated, grouping: str) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """For each group, the digits' means, (8, 8), and their covariances, (8, 8, 8). The digit comes first."""
    groups = held_out.groups(grouping)
    normals = {}
    for group in np.unique(groups).tolist():
        members = np.flatnonzero(groups == group)
        means = []
        covariances = []
        for digit in DIGITS:
            rows = members[held_out.stimulus[members] == digit]
            evidence = held_out.evidence[:, rows].astype(float)
            means.append(np.average(evidence, axis=1, weights=held_out.weight[rows]))
            covariances.append(np.cov(evidence, aweights=held_out.weight[rows], ddof=0))
        normals[group] = (np.array(means), np.array(covariances))
    return normals


def in_form(covariances: np.ndarray, form: str) -> np.ndarray:
    """The digits' covariances as they are ("own"), without correlations ("diagonal"), or averaged ("shared")."""
    if form == "diagonal":
        return covariances * np.eye(len(DIGITS))
    if form == "shared":
        return np.broadcast_to(covariances.mean(axis=0), covariances.shape)
    return covariances


def mean_aic(task: Simulated, log_posterior: np.ndarray, strategy: str, counts: list[np.ndarray]) -> float:
    """Fit one strategy's criteria to each person's counts, [stimulus, choice, rating]."""
    evidence = Options.split(task.evidence, task.choice)
    readout = Readout(evidence, Options.split(log_posterior, task.choice), task.weight)
    cells = cell_of(task.stimulus, task.choice)
    model = CriteriaModel(STRATEGIES[strategy](readout), cells, task.weight, LAPSE, N_RATINGS)
    return float(np.mean([model.fit(table).aic for table in counts]))


def compare_forms(task: Simulated, held_out: Simulated, counts: list[np.ndarray]) -> pd.DataFrame:
    """Each strategy's mean AIC above the best one's, with a row for each form of the normals."""
    log_posterior = np.zeros_like(task.evidence)
    of_evidence = {name: mean_aic(task, log_posterior, name, counts) for name in OF_EVIDENCE}
    rows = []
    for grouping in GROUPINGS:
        normals = fit_normals(held_out, grouping)
        for form in COVARIANCES:
            for group, (means, covariances) in normals.items():
                members = task.groups(grouping) == group
                densities = normal_log_densities(task.evidence[:, members], means, in_form(covariances, form))
                log_posterior[:, members] = densities
            scores = of_evidence | {name: mean_aic(task, log_posterior, name, counts) for name in OF_POSTERIOR}
            best = min(scores.values())
            gaps = {name: score - best for name, score in scores.items()}
            rows.append({"normals": grouping, "covariance": form, **gaps, "best_aic": best})
    return pd.DataFrame(rows)


def held_out_grid(grid: Grid, matches: list[Match], n_instances: int) -> Grid:
    """Only the matched noise and thresholds, with enough runs for each instance to see half of the test digits."""
    levels = np.flatnonzero(np.sum([match.noise_shares for match in matches], axis=(0, 1)))
    thresholds = np.unique([match.threshold_index for match in matches])
    return replace(
        grid,
        noise=tuple(grid.noise[level] for level in levels),
        thresholds=tuple(grid.thresholds[index] for index in thresholds),
        trials=math.ceil(n_instances / 2) * len(task_pool()),
    )


def fit_all(ensemble: Ensemble, trials: pd.DataFrame, grid: Grid) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Fit people's trials under each kind of evidence, choice of thresholds and form of the normals.

    Returns:
        The matched noise, thresholds and accuracies; and the strategies' mean AIC above the best.
    """
    n_instances = len(ensemble.instances)
    counts = [counts_of(person, len(DIGITS), N_RATINGS) for _, person in trials.groupby("participant")]
    bank = cached_bank(ensemble, trials["image"].to_numpy(), grid)
    conditions = Conditions.of(trials, bank.images)
    matches = {}
    matching = []
    for label, thresholds in THRESHOLDS.items():
        matcher = Matcher(bank, LAPSE, thresholds)
        matches[label] = matcher.match(conditions)
        matching.append(matcher.table(conditions, matches[label]).assign(thresholds=label))

    # The normals are fitted to the images that people never saw, with each condition as common as it was for them.
    pool = task_pool()
    unseen = conditions.shown.sum(axis=2, keepdims=True) * ~np.isin(pool, bank.images)
    pool_grid = held_out_grid(grid, list(matches.values()), n_instances)
    tables = []
    for summed, label in tqdm(list(itertools.product(SUMMED, matches)), "Fitting", disable=None):
        task_bank = cached_bank(ensemble, bank.images, replace(grid, summed=summed))
        pool_bank = cached_bank(ensemble, pool, replace(pool_grid, summed=summed))
        task = draw(task_bank, conditions.shown, matches[label], grid, n_instances)
        held_out = draw(pool_bank, unseen, matches[label], grid, n_instances)
        table = compare_forms(task, held_out, counts)
        table.insert(0, "thresholds", label)
        table.insert(0, "summed", summed)
        tables.append(table)
    return pd.concat(matching), pd.concat(tables)
