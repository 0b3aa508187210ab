"""The procedure of Shekhar et al. 2025: match the network to the group, then fit criteria to each person."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...core.labels import positions
from ...trials import N_DIGITS
from ..strategies import STRATEGIES, Strategy
from .coding import CodedTrials
from .criteria import CriteriaFit, CriteriaModel, cell_of
from .matching import Conditions
from .preparation import Preparation
from .sample import SimulatedTrials, outcome_cell


class GroupModel:
    """Every strategy, on the network as matched to one group's trials.

    Args:
        preparation: The network's banks, and the strategies to fit.
        trials: The group's, with the columns image and correct, and any conditions.
        n_ratings: The number of points on the scale.

    Attributes:
        conditions: What the group was shown.
        match: The network's noise and threshold in each condition.
        sample: The network's trials under that match.
        models: For each distinct strategy, those trials in the order of its variable.
    """

    def __init__(self, preparation: Preparation, trials: pd.DataFrame, n_ratings: int) -> None:
        self.preparation = preparation
        self._n_ratings = n_ratings
        self._lapse = preparation.settings.lapse
        self.conditions = Conditions.of(trials, preparation.bank.images)
        self.match = preparation.matcher.match(self.conditions)
        self.sample = SimulatedTrials.draw(preparation.bank, preparation.moments, self.conditions, self.match)
        self.strategies = {name: STRATEGIES[name] for name in preparation.strategies}
        cells = cell_of(self.sample.stimulus, self.sample.choice)
        self.models: dict[Strategy, CriteriaModel] = {}
        for strategy in dict.fromkeys(self.strategies.values()):
            values = strategy(self.sample.readout)
            self.models[strategy] = CriteriaModel(values, cells, self.sample.weight, self._lapse, n_ratings)

    @property
    def n_cells(self) -> int:
        """The size of [condition, stimulus, error or correct]."""
        return len(self.conditions.names) * N_DIGITS * 2

    def matching(self) -> pd.DataFrame:
        """Return the matched noise and threshold, and both accuracies, with a row for each condition."""
        return self.preparation.matcher.table(self.conditions, self.match)

    def fit(self, counts: np.ndarray) -> dict[str, CriteriaFit]:
        """Return one person's criteria under each named strategy, for their counts[stimulus, response, rating]."""
        fits = {strategy: model.fit(counts) for strategy, model in self.models.items()}
        return {name: fits[strategy] for name, strategy in self.strategies.items()}

    def outcome_counts(self, trials: pd.DataFrame, people: list[str]) -> np.ndarray:
        """Count these people's trials in [person, condition, stimulus, error or correct, rating]."""
        coded = CodedTrials.of(trials, self.preparation.bank.images, self.conditions)
        cell = outcome_cell(coded.condition, trials["stimulus"].to_numpy(int), coded.response + 1)
        counts = np.zeros((len(people), self.n_cells, self._n_ratings), int)
        np.add.at(counts, (positions(trials["participant"], people), cell, coded.rating), 1)
        return counts.reshape(len(people), -1, N_DIGITS, 2, self._n_ratings)

    def rating_shares(self, name: str, criteria: np.ndarray) -> np.ndarray:
        """Return the share of all trials in [person, condition, stimulus, error or correct, rating], lapses included.

        Args:
            name: The strategy.
            criteria: Its criteria, [person, criterion].
        """
        model = self.models[self.strategies[name]]
        cell = self.sample.cell[model.order]
        weight = self.sample.weight[model.order]
        # The simulated trials are sorted by the strategy's variable, so a criterion is a place among them.
        cuts = np.searchsorted(model.values, criteria)
        cell_ends = np.bincount(cell, minlength=self.n_cells).cumsum()
        places_by_cell = np.split(cell.argsort(kind="stable"), cell_ends[:-1])

        n_people = len(criteria)
        cell_shares = np.bincount(cell, weight, self.n_cells)
        # The share below the bottom of the scale, below each criterion, and below the top.
        below = np.zeros((n_people, self.n_cells, self._n_ratings + 1))
        for number, places in enumerate(places_by_cell):
            cumulative = np.r_[0, weight[places].cumsum()]
            below[:, number, 1:-1] = cumulative[np.searchsorted(places, cuts)]
        below[:, :, -1] = cell_shares

        decided = np.diff(below).clip(0)
        guessed = guessed_shares(cell_shares)[:, None]
        shares = (1 - self._lapse) * decided + self._lapse * guessed / self._n_ratings
        return shares.reshape(n_people, -1, N_DIGITS, 2, self._n_ratings)

    def predict(self, people: np.ndarray, criteria: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """Return the mean rating (`confidence`) and share of trials (`weight`) that each strategy (`source`) predicts.

        There is a row for each strategy, participant, condition, stimulus and outcome.

        Args:
            people: The participants' IDs.
            criteria: For each strategy, [person, criterion].
        """
        levels = {
            "participant": list(people),
            "difficulty": self.conditions.difficulties,
            "instruction": self.conditions.instructions,
            "stimulus": range(1, N_DIGITS + 1),
            "correct": [False, True],
        }
        index = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
        ratings = np.arange(1, self._n_ratings + 1)
        tables = {}
        for name, of_strategy in criteria.items():
            shares = self.rating_shares(name, of_strategy).reshape(len(index), -1)
            weight = shares.sum(axis=1)
            mean = shares @ ratings / np.where(weight > 0, weight, np.nan)
            tables[name] = pd.DataFrame({"confidence": mean, "weight": weight}, index)
        return pd.concat(tables, names=["source"]).dropna().reset_index()


def guessed_shares(shares: np.ndarray) -> np.ndarray:
    """From the network's share of trials in each outcome cell, return the share that random choices would put there."""
    shown = shares.reshape(-1, 2).sum(axis=1)
    return np.outer(shown, [1 - 1 / N_DIGITS, 1 / N_DIGITS]).ravel()
