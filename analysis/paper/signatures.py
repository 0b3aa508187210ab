"""The six signatures of human decisions (Rafiei et al. 2024), for people and for the instances of an ensemble."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..stats.groups import compare_pairs

_CELL = ["participant", "difficulty", "instruction"]


def _effects(trials: pd.DataFrame) -> Iterator[tuple[int, str, pd.Series]]:
    """The number of a signature, one of its effects, and each person's size of that effect, which should be above 0."""

    def difference(role: str, first: object, second: object, measure: str) -> pd.Series:
        means = trials.groupby(["participant", role])[measure].mean().unstack()
        return means[first] - means[second]

    repeats = trials.groupby([*_CELL, "image"])["response"].agg(["size", "nunique"]).query("size == 2")
    yield 1, "Repeats answered differently", (repeats["nunique"] > 1).groupby("participant").mean()
    yield 2, "Speed instruction shortens RT", difference("instruction", "accuracy", "speed", "rt")
    yield 2, "Speed instruction lowers accuracy", difference("instruction", "accuracy", "speed", "correct")
    yield 3, "Difficulty lowers accuracy", difference("difficulty", "easy", "difficult", "correct")
    yield 3, "Difficulty lengthens RT", difference("difficulty", "difficult", "easy", "rt")
    yield 4, "RT is skewed to the right", trials.groupby(_CELL)["rt"].skew().groupby("participant").mean()
    yield 5, "Errors are slower", difference("correct", False, True, "rt")
    yield 6, "Confidence is higher when correct", difference("correct", True, False, "confidence")


def signatures(people: pd.DataFrame, network: pd.DataFrame) -> pd.DataFrame:
    """Test each effect against 0, by a two-sided t test over people or over the network's instances.

    Args:
        people: Their trials.
        network: Its trials, from `simulate_experiment`. Its RT is the number of steps, and its confidence is the
            highest evidence minus the second highest (Top2Diff).

    Returns:
        A row for each `signature`, `effect` and `source`, with the effect's `mean`, `cohens_d`, `t`, `df` and `p`.
    """
    evidence = np.sort(network.filter(like="evidence_").to_numpy(), axis=1)
    network = network.assign(rt=network["steps"], confidence=evidence[:, -1] - evidence[:, -2])
    rows = []
    for source, trials in {"people": people, "RTNet": network}.items():
        for number, effect, sizes in _effects(trials):
            row = {"signature": number, "effect": effect, "source": source}
            test = compare_pairs(sizes, 0.0)
            if test:
                cohens_d = test.t / np.sqrt(test.n_first)
                row |= {"mean": test.first, "cohens_d": cohens_d, "t": test.t, "df": test.df, "p": test.p}
            rows.append(row)
    table = pd.DataFrame(rows, columns=["signature", "effect", "source", "mean", "cohens_d", "t", "df", "p"])
    return table.sort_values("signature", kind="stable", ignore_index=True)
