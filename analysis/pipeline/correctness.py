"""The tables for trials that say only whether each answer was correct, and how sure the person was.

Without stimuli and responses there is no criterion, no meta-d' and no rating model. AUC2, gamma and phi remain, and so
does the d' of a forced choice if the number of options is known.
"""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy.special import bdtr
from tqdm import tqdm

from ...trials.tables import Scale
from ..inputs.counts import MIN_TRIALS, Tally
from ..inputs.settings import Settings
from ..sdt.association import association, pair_weights
from ..sdt.measures import N_RESAMPLES, n_choice_d_prime
from ..stats.behaviour import condition_means, confidence_patterns, contrasts, in_own_units, units_differ
from ..stats.groups import summary
from ..stats.sample import BELOW_CHANCE, BELOW_CHANCE_P, MIN_TRIALS_IN_GROUP, REVERSED, runs_against_accuracy
from .cohort import Cohort, participant_table, roc_table
from .model_fits import without_fits

NO_META_D = "no meta-d': the trials do not say which option was correct and which was chosen"
_ABSENT = ["criterion", "meta_d", "m_ratio", "meta_d_low", "meta_d_high", "m_ratio_low", "m_ratio_high"]


def analyse_correctness(trials: pd.DataFrame, scale: Scale, excluded: Mapping[str, str], settings: Settings) -> Cohort:
    """Like `analyse_cohort`, for a scale that has no choices.

    Args:
        trials: With `correct` and `confidence`, the excluded people's too.
        scale: Gives the number of ratings, and perhaps of options.
        excluded: The reason for each person who is excluded.
        settings: Say whether each measure gets an interval.
    """
    trials = trials.drop(columns=["stimulus", "response"], errors="ignore")
    # The measures read counts[stimulus, response], so every trial is put under stimulus 1. The response is 1 on a
    # correct trial, and 2 on an error.
    as_two_choices = trials.assign(stimulus=1, response=np.where(trials["correct"], 1, 2))
    tally = Tally.of(as_two_choices, 2, scale.n_ratings)
    counts = tally.counts()
    people = np.array(tally.people, object)
    included = ~np.isin(people, list(excluded))
    left_out = np.full(len(people), "", object)
    left_out[included] = _reasons_left_out(counts[included], scale.alternatives)
    in_group = included & (left_out == "")

    estimates = _measures(counts, scale.alternatives)
    reasons = _reasons_without_measures(counts)
    shown = estimates.mask(pd.Series(reasons != ""), axis=0)
    basics = shown[["d_prime"]].reindex(columns=["d_prime", *_ABSENT])
    basics = basics.assign(note=NO_META_D, reason=reasons)
    participants = participant_table(in_own_units(trials), tally.people, basics, excluded, left_out)
    measures = shown
    if settings.intervals:
        measures = _with_intervals(shown, counts, scale.alternatives, settings.seed)
    measures = pd.concat([participants[["participant"]], measures], axis=1).assign(note=reasons)

    trials = trials[~trials["participant"].isin(excluded)]
    # As elsewhere, a group's means have every member's values, even those too weak to be shown alone.
    members = estimates if in_group.sum() > 1 else shown
    values = participants[["participant", "accuracy", "mean_confidence"]].join(members)
    values = values[in_group].set_index("participant")
    if units_differ(trials):
        values = values.drop(columns="mean_confidence")
    rocs = roc_table(counts[included], people[included])
    as_given = in_own_units(trials)
    tables = {
        "participants": participants,
        "measures": measures[included].reset_index(drop=True),
        "group": summary(values, None),
        "rocs": rocs[rocs["type"] == 2].reset_index(drop=True),
        "contrasts": contrasts(as_given[as_given["participant"].isin(values.index)]),
        "patterns": confidence_patterns(trials, None),
        "conditions": condition_means(as_given),
    }
    return Cohort(tables | without_fits(), values, tally.note)


def _measures(counts: np.ndarray, alternatives: int | None) -> pd.DataFrame:
    """A row for each table of counts[table, level, 2, 2, rating]."""
    d_prime = n_choice_d_prime(counts, alternatives) if alternatives else np.nan
    return pd.DataFrame({"d_prime": d_prime, **association(counts)})


def _with_intervals(measures: pd.DataFrame, counts: np.ndarray, alternatives: int | None, seed: int) -> pd.DataFrame:
    """Follow each measure by the ends of its 95% interval, from resampling each person's trials within levels."""
    rng = np.random.default_rng(seed)
    n_levels = counts.shape[1]
    columns = [f"{name}{end}" for name in measures for end in ("", "_low", "_high")]
    table = measures.reindex(columns=columns)
    measured = measures.dropna(how="all").index
    for person in tqdm(measured, "Intervals", delay=2, leave=False, disable=None):
        cells = counts[person].reshape(n_levels, -1)
        n_trials = cells.sum(axis=1)
        shares = cells / n_trials.clip(1)[:, None]
        drawn = rng.multinomial(n_trials, shares, (N_RESAMPLES, n_levels))
        resampled = _measures(drawn.reshape(-1, *counts.shape[1:]), alternatives)
        table.loc[person, measures.columns + "_low"] = resampled.quantile(0.025).to_numpy()
        table.loc[person, measures.columns + "_high"] = resampled.quantile(0.975).to_numpy()
    return table


def _n_ratings_used(counts: np.ndarray) -> np.ndarray:
    return counts.any(axis=(1, 2, 3)).sum(axis=1)


def _reasons_without_measures(counts: np.ndarray) -> np.ndarray:
    """For each person of counts[person, level, 2, 2, rating], why their measures are not shown, or ""."""
    reasons = np.full(len(counts), "", object)
    reasons[pair_weights(counts).sum(axis=1) == 0] = "no level of difficulty has both correct trials and errors"
    reasons[_n_ratings_used(counts) < 2] = "only one rating was used"
    reasons[counts.sum(axis=(1, 2, 3, 4)) < MIN_TRIALS] = f"fewer than {MIN_TRIALS} trials"
    return reasons


def _reasons_left_out(counts: np.ndarray, alternatives: int | None) -> np.ndarray:
    """For each person, why they are not in the group's sample, or ""."""
    reasons = np.full(len(counts), "", object)
    n_trials = counts.sum(axis=(1, 2, 3, 4))
    n_correct = counts[:, :, 0, 0].sum(axis=(1, 2))
    reasons[_n_ratings_used(counts) < 2] = "only one rating was used"
    if alternatives and n_correct.any():
        # The binomial probability of so few correct guesses, with Bonferroni's correction over people.
        p_below_chance = bdtr(n_correct, n_trials, 1 / alternatives) * len(counts)
        reasons[p_below_chance < BELOW_CHANCE_P] = BELOW_CHANCE
    reasons[n_trials < MIN_TRIALS_IN_GROUP] = f"fewer than {MIN_TRIALS_IN_GROUP} trials"
    others = np.flatnonzero(reasons == "")
    is_reversed = runs_against_accuracy(counts[others])
    reasons[others[is_reversed]] = REVERSED
    return reasons
