"""From a simulated study's trials to its verdicts, by the function that `howsure fit` calls."""

import pandas as pd

from howsure.analysis import Result, Settings, analyse
from howsure.analysis.verdicts.ratings import reason_ratings_say_nothing
from howsure.trials.dataset import Dataset
from howsure.trials.tables import OTHER, Scale

from .habits import N_RATINGS


def analysed(trials: pd.DataFrame, n_choices: int, settings: Settings, n_ratings: int = N_RATINGS) -> Result:
    """Trials that name their `image` are of the digit task."""
    trials = trials.assign(correct=trials["response"] == trials["stimulus"], simulated=True)
    scale = Scale(tuple(str(choice) for choice in range(1, n_choices + 1)), n_ratings)
    if "image" in trials:
        return analyse(Dataset(trials, [], [], set(trials["image"]), task="digits", scales={"": scale}), settings)
    return analyse(Dataset(trials, [], [], task=OTHER, scales={"": scale}), settings)


def say_nothing(trials: pd.DataFrame) -> bool:
    """Whether the ratings fail the first check. That stops every model alike, so a quick one can stand for all."""
    trials = trials.assign(correct=trials["response"] == trials["stimulus"])
    return bool(reason_ratings_say_nothing(trials, trials["difficulty"].factorize()[0]))


def claims(verdicts: pd.DataFrame, truths: set[str]) -> dict[str, bool]:
    """What any of these rows of `verdicts.csv` claims, if all of `truths` describe the observers and no other does."""
    winners = set(verdicts["winner"]) - {""}
    return {
        "wrong winner": bool(winners - truths),
        "truth ruled out": any(bool(truths) and truths <= set(names.split()) for names in verdicts["rejected"]),
        "truth named": verdicts["winner"].iloc[0] in truths,
    }
