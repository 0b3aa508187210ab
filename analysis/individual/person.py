"""One person's whole fit: its parameters with intervals, and what it predicts for each trial."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from ..rtnet.coding import ConditionLevels
from ..sdt.metad import Z_95
from ..strategies import Strategy
from .choice_fit import ChoiceFit
from .choices import ChoiceModel
from .decisions import SimulatedDecisions
from .evidence import Blend, position_limits
from .ratings import StrategyFit, fit_ratings

_N_REDUNDANT = 3  # one bias, one shift and one of the lapses' ratings follow from the rest


class ParameterEstimate(NamedTuple):
    """A parameter on its natural scale, with its 95% interval."""

    parameter: str
    estimate: float
    ci_low: float
    ci_high: float


@dataclass(frozen=True)
class PersonFit:
    """One person's fit. It holds no bank, so that a worker can send it back cheaply.

    Attributes:
        choices: The fit of their choices and RTs, which is the same under every strategy.
        ratings: The fit of their ratings, by model.
        p_response: The probability of the response that they gave, [trial].
        accuracy: The predicted probability of a correct response, [trial].
        rt: The predicted RT in seconds, [trial].
    """

    choices: ChoiceFit
    ratings: dict[str, StrategyFit]
    p_response: np.ndarray
    accuracy: np.ndarray
    rt: np.ndarray

    @classmethod
    def of(
        cls,
        choices: ChoiceFit,
        decisions: SimulatedDecisions,
        fitted: np.ndarray,
        strategies: Mapping[str, Strategy],
        n_ratings: int,
        predict_ratings: bool,
    ) -> Self:
        """Fit the ratings, given the fit of the choices and its simulated decisions.

        Args:
            choices: The fit of the person's choices.
            decisions: Simulated from it, for all their trials.
            fitted: Whether each trial is learned from.
            strategies: By model. Names of one strategy share one fit.
            n_ratings: The number of points on the scale.
            predict_ratings: Whether to work out the mean ratings.
        """
        distinct = list(dict.fromkeys(strategies.values()))
        fits = fit_ratings(decisions, fitted, distinct, n_ratings, predict_ratings)
        ratings = {name: fits[distinct.index(strategy)] for name, strategy in strategies.items()}

        group = decisions.model.group
        accuracy = (1 - decisions.p_lapse) * decisions.accuracy + decisions.p_lapse / group.bank.n_options
        log_rt = decisions.model.mean_log_rt(decisions.free.steps) + group.key_times[decisions.free.choice]
        return cls(choices, ratings, decisions.p_response, accuracy, np.exp(log_rt).mean(axis=1))

    def p_rating(self, model: str) -> np.ndarray:
        """Return the probability of each trial's rating given its response, in the form that is reported."""
        return self.ratings[model].p_rating[0]

    def p_response_and_rating(self, model: str) -> np.ndarray:
        """Return the joint probability of each trial's response and rating."""
        return self.p_response * self.p_rating(model)

    def n_parameters(self, model: str) -> int:
        """Return the number of free parameters of choice and rating. RTs are not scored, so timing does not count."""
        of_choices = self.choices.errors._replace(timing=np.empty(0)).joined()
        errors = np.concatenate([of_choices, *self.ratings[model].errors])
        return int(np.isfinite(errors).sum()) - _N_REDUNDANT

    def estimates(
        self, model: str, choice_model: ChoiceModel, levels: ConditionLevels, options: np.ndarray
    ) -> list[ParameterEstimate]:
        """Return the parameters that were fitted. Their intervals are normal on the scale of the search.

        Args:
            model: The name of the model whose ratings are meant.
            choice_model: This person's, which turns parameters into noise levels and thresholds.
            levels: The names of the conditions.
            options: For each of the data's stimuli, the network's option, from 0.
        """
        estimates = []
        for name, value, error, to_natural in self._as_searched(model, choice_model, levels, options):
            if np.isfinite(error):
                ends = [float(to_natural(value - Z_95 * error)), float(to_natural(value + Z_95 * error))]
                estimates.append(ParameterEstimate(name, float(to_natural(value)), min(ends), max(ends)))
        return estimates

    def _as_searched(
        self, model: str, choice_model: ChoiceModel, levels: ConditionLevels, options: np.ndarray
    ) -> Iterator[tuple[str, Any, Any, Callable]]:
        """Each parameter's name, its value and error on the scale of the search, and the way to its natural scale."""
        values = self.choices.parameters
        errors = self.choices.errors
        to_noise = partial(_noise_at, np.array(choice_model.group.bank.grid.noise))
        for index, name in enumerate(levels.difficulties):
            yield f"noise_{name}", values.noise[index], errors.noise[index], to_noise
        for name in levels.instructions:
            to_threshold = partial(choice_model.threshold, name)
            yield f"threshold_{name}", values.log_threshold_ratio[0], errors.log_threshold_ratio[0], to_threshold
        for label, option in enumerate(options, 1):
            yield f"bias_{label}", values.bias[option], errors.bias[option], float
        for index, name in enumerate(levels.instructions):
            yield f"lapse_{name}", values.lapse[index], errors.lapse[index], expit
        for index, name in enumerate(("non_decision_time", "step_time", "rt_scatter")):
            yield name, values.timing[index], errors.timing[index], np.exp

        values = self.ratings[model].parameters
        errors = self.ratings[model].errors
        for index, criterion in enumerate(values.criteria):
            yield f"criterion_{index + 1}", criterion, errors.criteria[index], float
        yield "speed_shift", values.shifts[0], errors.shifts[0], float
        for label, option in enumerate(options, 1):
            yield f"shift_{label}", values.shifts[1 + option], errors.shifts[1 + option], float
        yield "readout_noise", values.log_noise[0], errors.log_noise[0], np.exp


def _noise_at(grid: np.ndarray, position: float) -> float:
    """The mean noise level of the blend at a position on the grid. An interval's end may lie beyond the grid."""
    lowest, highest = position_limits(len(grid))
    blend = Blend.at(min(max(position, lowest), highest), len(grid))
    return float(grid[blend.points] @ blend.weights)
