"""Fitting one person's choices and RTs: their noise, thresholds, biases, lapses and timing. `choices` has the model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ..numerics.newton import Bounds, Score, maximise
from ..rtnet.coding import CodedTrials
from .choices import LAPSE_RT_SCATTER, RT_DF, ChoiceModel, ChoiceParameters, run_probabilities
from .evidence import BLEND_SIZE, Blend, position_limits
from .group import GroupFit
from .pooled import BIAS_SD, LAPSE_LOGIT, LAPSE_SD

# The weak normal priors, beside those in `pooled`. Noise and biases are centred on the group's.
NOISE_POSITION_SD = 1 / 4  # as a share of the grid's number of noise levels
LOG_THRESHOLD_RATIO = 0.5
LOG_THRESHOLD_RATIO_SD = 0.5
LOG_NON_DECISION_SHARE = -0.5  # of the person's median RT
LOG_STEP_SHARE = -2.6  # likewise
LOG_RT_SCATTER = -1.9
TIMING_SD = 1.0
# The limits of the search
MAX_LOG_THRESHOLD_RATIO = 1.2
MAX_PRIOR_SDS = 8
_MAX_ROUNDS = 60
_TOLERANCE = 0.02  # log units still to gain
_LOG_T_AT_ZERO = -0.9686195890547242  # the log density of Student's t with RT_DF degrees of freedom


@dataclass(frozen=True)
class ChoiceFit:
    """One person's fit.

    Attributes:
        parameters: The estimates.
        errors: Their standard errors, which are NaN for a parameter that was held.
        log_likelihood: That of the choices and log RTs.
    """

    parameters: ChoiceParameters
    errors: ChoiceParameters
    log_likelihood: float


def fit_choices(group: GroupFit, trials: CodedTrials, fixed_thresholds: Mapping[str, float] | None = None) -> ChoiceFit:
    """Fit by maximum likelihood, with weak normal priors that keep a rare response or an absent lapse finite.

    Args:
        group: The parameters that this person shares with the others.
        trials: The person's fitted trials.
        fixed_thresholds: By instruction, thresholds that are not to be fitted.
    """
    timed = np.isfinite(trials.log_rt)
    median_log_rt = float(np.median(trials.log_rt[timed])) if timed.any() else 0.0
    prior_means, prior_sds = _prior(group, trials, median_log_rt)
    prior_mean = prior_means.joined()
    prior_sd = prior_sds.joined()
    free = _free(group, trials, fixed_thresholds).joined()
    likelihood = ChoiceLikelihood(group, trials, median_log_rt)

    def score(points: np.ndarray, _problems: object = None) -> Score:
        """The search takes a batch of problems, and this is a batch of one."""
        model = ChoiceModel(group, prior_means.split(points[0]), fixed_thresholds)
        log_likelihood, by_trial = likelihood(model)
        z = (points[0] - prior_mean) / prior_sd
        log_posterior = log_likelihood - z @ z / 2
        gradient = by_trial.sum(axis=0) - z / prior_sd
        # The outer products of the trials' gradients stand in for the curvature.
        hessian = -by_trial.T @ by_trial - np.diag(prior_sd**-2.0)
        return Score(points, np.array([log_posterior]), gradient[None], hessian[None])

    bounds = _bounds(prior_means, prior_sd, free, len(group.bank.grid.noise))
    best, _ = maximise(score, score(prior_mean[None].copy()), bounds, _MAX_ROUNDS, _TOLERANCE)
    found = best.x[0]
    log_likelihood = best.value[0] + (((found - prior_mean) / prior_sd) ** 2).sum() / 2

    # Only differences between biases matter, so they are centred.
    centring = np.eye(len(found))
    biases = prior_means.split(np.arange(len(found))).bias
    centring[np.ix_(biases, biases)] -= 1 / len(biases)
    among_free = np.ix_(free, free)
    covariance = centring[among_free] @ np.linalg.inv(-best.hessian[0][among_free]) @ centring[among_free]
    errors = np.full(len(found), np.nan)
    errors[free] = np.sqrt(covariance.diagonal())
    return ChoiceFit(prior_means.split(centring @ found), prior_means.split(errors), float(log_likelihood))


def _prior(group: GroupFit, trials: CodedTrials, median_log_rt: float) -> tuple[ChoiceParameters, ChoiceParameters]:
    """The means, which are also where the search starts, and the SDs."""
    n_instructions = len(trials.levels.instructions)
    means = ChoiceParameters(
        noise=group.shared.noise,
        bias=group.shared.bias,
        lapse=np.full(n_instructions, LAPSE_LOGIT),
        log_threshold_ratio=np.array([LOG_THRESHOLD_RATIO]),
        timing=np.array([median_log_rt + LOG_NON_DECISION_SHARE, median_log_rt + LOG_STEP_SHARE, LOG_RT_SCATTER]),
    )
    sds = ChoiceParameters(
        noise=np.full(len(means.noise), NOISE_POSITION_SD * len(group.bank.grid.noise)),
        bias=np.full(len(means.bias), BIAS_SD),
        lapse=np.full(n_instructions, LAPSE_SD),
        log_threshold_ratio=np.array([LOG_THRESHOLD_RATIO_SD]),
        timing=np.full(len(means.timing), TIMING_SD),
    )
    return means, sds


def _free(group: GroupFit, trials: CodedTrials, fixed_thresholds: Mapping[str, float] | None) -> ChoiceParameters:
    """Whether these trials can tell us about each parameter. The others are held at their prior means."""
    has_rts = np.isfinite(trials.log_rt).any()
    has_two_instructions = len(np.unique(trials.instruction)) > 1
    return ChoiceParameters(
        noise=np.isin(np.arange(len(trials.levels.difficulties)), trials.difficulty),
        bias=np.ones(group.bank.n_options, bool),
        lapse=np.isin(np.arange(len(trials.levels.instructions)), trials.instruction),
        log_threshold_ratio=np.array([has_rts and has_two_instructions and not fixed_thresholds]),
        timing=np.full(3, has_rts),
    )


def _bounds(prior_means: ChoiceParameters, prior_sd: np.ndarray, free: np.ndarray, grid_size: int) -> Bounds:
    """The limits of the search. Both limits of a held parameter are its prior mean."""
    prior_mean = prior_means.joined()
    lower = prior_means.split(prior_mean - MAX_PRIOR_SDS * prior_sd)
    upper = prior_means.split(prior_mean + MAX_PRIOR_SDS * prior_sd)
    lowest_noise, highest_noise = position_limits(grid_size)
    lower.noise[:] = lowest_noise
    upper.noise[:] = highest_noise
    lower.log_threshold_ratio[:] = -MAX_LOG_THRESHOLD_RATIO
    upper.log_threshold_ratio[:] = MAX_LOG_THRESHOLD_RATIO
    return Bounds(
        lower=np.where(free, lower.joined(), prior_mean)[None],
        upper=np.where(free, upper.joined(), prior_mean)[None],
        repels=np.zeros((1, len(prior_mean)), bool),
    )


class _ConditionRuns(NamedTuple):
    """The runs of one condition's trials, near one noise level and threshold.

    Attributes:
        first_points: The first points of the two blends for which they were gathered.
        odds: exp(logits) before the person's biases, [trial, run, option].
        odds_of_response: The same for the response that was given, [trial, run].
        table_index: Each run's flat place in a table of [trial, number of steps], [trial, run].
        table_width: One more than the most steps.
    """

    first_points: tuple[int, int]
    odds: np.ndarray
    odds_of_response: np.ndarray
    table_index: np.ndarray
    table_width: int


class ChoiceLikelihood:
    """The likelihood of one person's choices and log RTs. For each trial, it is

        (1 - lapse) * mean over runs of P(response | run) * density(log RT | the run's steps)
        + lapse * density(log RT | lapse) / number of options

    Args:
        group: The parameters that the person shares with the others.
        trials: The person's.
        median_log_rt: The centre of log RT after a lapse.
    """

    def __init__(self, group: GroupFit, trials: CodedTrials, median_log_rt: float) -> None:
        self._group = group
        self._trials = trials
        self._conditions = trials.by_condition()
        self._log_rt = trials.log_rt - group.key_times[trials.response]
        density_after_lapse, _, _ = _t_density(self._log_rt - median_log_rt, LAPSE_RT_SCATTER)
        self._after_lapse = density_after_lapse / group.bank.n_options
        self._latest_runs: dict[int, _ConditionRuns] = {}

    def __call__(self, model: ChoiceModel) -> tuple[float, np.ndarray]:
        """Return the log-likelihood of all the trials, and the gradient of each one's, [trial, parameter]."""
        parameters = model.parameters
        n_runs = self._group.bank.n_runs
        bias_multipliers = np.exp(parameters.bias).astype(np.float32)
        non_decision_time, step_time, rt_scatter = np.exp(parameters.timing)
        log_likelihood = 0.0
        flat_gradient = np.zeros((len(self._trials), len(parameters.joined())))
        gradient = parameters.split(flat_gradient)
        for condition, (difficulty, instruction, rows) in enumerate(self._conditions):
            noise = model.noise_blend(difficulty)
            threshold = model.threshold_blend(self._trials.levels.instructions[instruction])
            runs = self._runs(condition, noise, threshold)
            response = self._trials.response[rows]
            lapse = expit(parameters.lapse[instruction])

            # An RT's density depends on a run only through its steps, so it is tabulated as [trial, steps].
            mean_rt = non_decision_time + step_time * np.arange(runs.table_width)
            rt_density, by_centre, by_scatter = _t_density(self._log_rt[rows, None] - np.log(mean_rt), rt_scatter)
            total_odds = runs.odds @ bias_multipliers
            p_response = runs.odds_of_response * bias_multipliers[response, None] / total_odds  # [trial, run]
            joint = p_response * rt_density.astype(np.float32).ravel()[runs.table_index]
            # [trial, noise level, threshold]
            on_grid = joint.reshape(len(rows), BLEND_SIZE, BLEND_SIZE, n_runs).mean(axis=3).astype(float)
            without_lapse = on_grid @ threshold.weights @ noise.weights
            likelihood = (1 - lapse) * without_lapse + lapse * self._after_lapse[rows]
            log_likelihood += np.log(likelihood).sum()

            # Each gradient is this factor times the derivative of `without_lapse`, but for the lapse's own.
            factor = (1 - lapse) / likelihood
            gradient.lapse[rows, instruction] = factor * lapse * (self._after_lapse[rows] - without_lapse)
            gradient.noise[rows, difficulty] = factor * (on_grid @ threshold.weights @ noise.gradient)
            gradient.log_threshold_ratio[rows, 0] = factor * (on_grid @ threshold.gradient @ noise.weights)

            # The derivative of softmax_r in bias_k is softmax_r * ((1 if k is r, else 0) - softmax_k).
            run_weights = run_probabilities(noise, threshold, n_runs)
            weighted_odds = ((joint * run_weights / total_odds)[:, None] @ runs.odds)[:, 0]
            gradient.bias[rows] = -factor[:, None] * weighted_odds * bias_multipliers
            gradient.bias[rows, response] += factor * without_lapse

            # `without_lapse` in parts, [trial, steps]. The two times share the derivative in log(mean RT).
            p_steps = np.bincount(runs.table_index.ravel(), (p_response * run_weights).ravel(), rt_density.size)
            parts = p_steps.reshape(rt_density.shape) * rt_density
            by_log_mean = parts * by_centre
            by_non_decision_time = by_log_mean @ (non_decision_time / mean_rt)
            by_step_time = by_log_mean.sum(axis=1) - by_non_decision_time
            by_rt_scatter = (parts * by_scatter).sum(axis=1)
            by_timing = np.column_stack([by_non_decision_time, by_step_time, by_rt_scatter])
            gradient.timing[rows] = factor[:, None] * by_timing
        return log_likelihood, flat_gradient

    def _runs(self, condition: int, noise: Blend, threshold: Blend) -> _ConditionRuns:
        """Gathering the runs is slow, and most steps of the search stay among the same points of the grid."""
        first_points = (int(noise.points[0]), int(threshold.points[0]))
        latest = self._latest_runs.get(condition)
        if latest is not None and latest.first_points == first_points:
            return latest
        difficulty, _, rows = self._conditions[condition]
        odds, steps = self._group.runs(difficulty, noise, threshold, self._trials.image[rows])
        trial = np.arange(len(rows))
        table_width = int(steps.max()) + 1
        self._latest_runs[condition] = _ConditionRuns(
            first_points=first_points,
            odds=odds,
            odds_of_response=odds[trial, :, self._trials.response[rows]],
            table_index=steps + table_width * trial[:, None],
            table_width=table_width,
        )
        return self._latest_runs[condition]


def _t_density(residual: np.ndarray, scale: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Student's t density, and its log's derivatives in the centre and in the log scale.

    With z = residual / scale, the density is proportional to (1 + z^2 / df)^(-(df + 1) / 2) / scale. A missing RT has a
    density of 1.
    """
    known = np.isfinite(residual)
    z = np.nan_to_num(residual) / scale
    density = np.exp(_LOG_T_AT_ZERO) / scale * (1 + z * z / RT_DF) ** (-(RT_DF + 1) // 2)
    minus_by_z = (RT_DF + 1) * z / (RT_DF + z * z)
    by_centre = minus_by_z / scale
    by_log_scale = np.where(known, minus_by_z * z - 1, 0)
    return np.where(known, density, 1), by_centre, by_log_scale
