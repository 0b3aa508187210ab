"""Fitting the parameters that a group shares, to everyone's choices together. `choices` states the model."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from ...model import Bank
from ..rtnet.coding import CodedTrials
from .evidence import BLEND_SIZE, FLOOR, Blend, log_strengths, position_limits

# The weak normal priors
MIXING_SD = 0.25  # of each entry's departure from a multiple of the identity
IMAGE_WEIGHT_SD = 0.15
CONFUSION_SD = 0.4
BIAS_SD = 0.55  # of one person's
POOLED_BIAS_SD = 2 * BIAS_SD
LAPSE_LOGIT = -3.5
LAPSE_SD = 1.0
# These two are shares of the grid's number of noise levels.
NOISE_POSITION = 1 / 4
POOLED_NOISE_POSITION_SD = 1 / 2
MAX_LOGIT = 30  # keeps exp() finite in single precision


class SharedParameters(NamedTuple):
    """A group's parameters, or anything else in their shapes. No parameter belongs to an image or a person.

    Attributes:
        mixing: What each option's strength in one run adds to each option's logit, [option, option].
        image_weights: The same for the image's mean log choice probabilities, [difficulty, option, option].
        confusion: What the stimulus adds to each option's logit, [stimulus, option].
        bias: [option]. This and the next two describe the average person.
        lapse: The logit of the probability of a random choice, [1].
        noise: The position on the bank's grid of noise levels, [difficulty].
    """

    mixing: np.ndarray
    image_weights: np.ndarray
    confusion: np.ndarray
    bias: np.ndarray
    lapse: np.ndarray
    noise: np.ndarray

    def vector_of(self, **values: float) -> np.ndarray:
        """Return a flat vector of these parameters, with one value for each named kind and 0 for the others."""
        sizes = [part.size for part in self]
        return np.repeat([float(values.get(kind, 0)) for kind in self._fields], sizes)

    def split(self, vector: np.ndarray) -> "SharedParameters":
        """Return views of a flat vector, in the shapes of these parameters."""
        ends = np.cumsum([part.size for part in self])
        parts = np.split(vector, ends[:-1])
        return SharedParameters(*(part.reshape(like.shape) for part, like in zip(parts, self, strict=True)))


class PooledChoices:
    """Everyone's choices, as if they were one person's.

    Args:
        bank: The network's runs.
        trials: Everyone's.
        threshold: The index of the bank's threshold at which they are fitted.
        gain: The mean weight of an option's own strength in its logit. It trades off against the noise, so it is fixed.
        n_people: How many people are pooled.
    """

    def __init__(self, bank: Bank, trials: CodedTrials, threshold: int, gain: float, n_people: int) -> None:
        n_options = bank.n_options
        n_difficulties = len(trials.levels.difficulties)
        self._bank = bank
        self._threshold = threshold
        self._gain = gain
        self._grid_size = len(bank.grid.noise)
        self._centring = np.eye(n_options) - 1 / n_options
        self._shapes = SharedParameters(
            mixing=np.empty((n_options, n_options)),
            image_weights=np.empty((n_difficulties, n_options, n_options)),
            confusion=np.empty((n_options, n_options)),
            bias=np.empty(n_options),
            lapse=np.empty(1),
            noise=np.empty(n_difficulties),
        )
        self._counts = np.zeros((n_difficulties, len(bank.images), n_options))
        np.add.at(self._counts, (trials.difficulty, trials.image, trials.response), 1)
        self._shown = [np.flatnonzero(counts.any(axis=1)) for counts in self._counts]

        # The two sets of regressors of an image. Both are centred over images, or they would trade off with the biases.
        self._mean_log_choice_probability = np.zeros(self._counts.shape)  # found once the noise is known
        self._stimulus = np.eye(n_options)[bank.labels - 1]
        self._stimulus -= self._stimulus.mean(axis=0)

        # Each run stands for another person's biases. Without them, the pool would look vaguer than its people are.
        draws = np.random.default_rng(0).normal(size=(n_options, BLEND_SIZE * bank.n_runs))
        draws -= draws.mean(axis=1, keepdims=True)
        self._peoples_biases = (BIAS_SD * np.sqrt(1 - 1 / n_people) * draws)[:, None]  # [option, 1, run]
        self._cached_strengths: dict[tuple[int, int], np.ndarray] = {}

    def fit(self, mixing: bool) -> SharedParameters:
        """Return the best parameters. Without `mixing`, only the bias, lapse and noise are free.

        The noise is settled first. The images' offsets have no noise of their own, and would stand in for it.
        """
        free = self._shapes.vector_of(mixing=mixing, bias=True, lapse=True, noise=True)
        found = self._search(self._prior_mean(), free)
        if mixing:
            self._describe_images(self._unpack(found))
            free = self._shapes.vector_of(mixing=True, image_weights=True, confusion=True, bias=True, lapse=True)
            found = self._search(found, free)
        return self._unpack(found)

    def offsets(self, shared: SharedParameters) -> np.ndarray:
        """Return what is added to the logits of every run of an image, [difficulty, image, option]."""
        return self._mean_log_choice_probability @ shared.image_weights + self._stimulus @ shared.confusion

    def _describe_images(self, shared: SharedParameters) -> None:
        """Find log(mean over runs of P(choice) + FLOOR) for each image, centred over options and over images."""
        for difficulty, position in enumerate(shared.noise):
            blend = Blend.at(position, self._grid_size)
            strengths = np.array([log_strengths(self._bank, point, self._threshold) for point in blend.points])
            by_noise_level = softmax(strengths @ shared.mixing + shared.bias, axis=-1).mean(axis=2)
            probabilities = np.tensordot(blend.weights, by_noise_level, 1)
            logs = np.log(probabilities + FLOOR) @ self._centring
            self._mean_log_choice_probability[difficulty] = logs - logs.mean(axis=0)

    def _prior_mean(self) -> np.ndarray:
        return self._shapes.vector_of(lapse=LAPSE_LOGIT, noise=NOISE_POSITION * self._grid_size)

    def _search(self, start: np.ndarray, free: np.ndarray) -> np.ndarray:
        """The vector with the highest posterior. Parameters that are not free stay at their start."""
        from scipy.optimize import minimize  # slow to import

        vector_of = self._shapes.vector_of
        prior_mean = self._prior_mean()
        prior_sd = vector_of(
            mixing=MIXING_SD,
            image_weights=IMAGE_WEIGHT_SD,
            confusion=CONFUSION_SD,
            bias=POOLED_BIAS_SD,
            lapse=LAPSE_SD,
            noise=POOLED_NOISE_POSITION_SD * self._grid_size,
        )
        # The search is quickest in units in which the curvature is about the same in every direction.
        curvature_per_trial = vector_of(
            mixing=0.05, image_weights=0.02, confusion=0.005, bias=0.05, lapse=0.003, noise=0.01
        )
        unit = (1 / prior_sd**2 + self._counts.sum() * curvature_per_trial) ** -0.5

        def cost_and_gradient(in_units: np.ndarray) -> tuple[float, np.ndarray]:
            vector = in_units * unit
            log_likelihood, gradient = self._likelihood(self._unpack(vector))
            cost = (((vector - prior_mean) / prior_sd) ** 2).sum() / 2 - log_likelihood
            return cost, ((vector - prior_mean) / prior_sd**2 - gradient) * unit

        lowest_noise, highest_noise = position_limits(self._grid_size)
        lower = vector_of(mixing=-5, image_weights=-5, confusion=-5, bias=-10, lapse=-10, noise=lowest_noise)
        upper = vector_of(mixing=5, image_weights=5, confusion=5, bias=10, lapse=10, noise=highest_noise)
        bounds = list(zip(np.where(free, lower, start) / unit, np.where(free, upper, start) / unit, strict=True))
        best = minimize(
            cost_and_gradient, start / unit, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 3e-6}
        )
        return best.x * unit

    def _unpack(self, vector: np.ndarray) -> SharedParameters:
        """The search moves the mixing matrix's departure from gain * identity."""
        found = self._shapes.split(vector)
        mixing = self._gain * np.eye(self._bank.n_options) + self._without_gain(found.mixing)
        return found._replace(mixing=mixing)

    def _without_gain(self, matrix: np.ndarray) -> np.ndarray:
        """Remove the part of a matrix that would only change the gain: its projection on the centring matrix."""
        return matrix - self._centring * (matrix * self._centring).sum() / (len(matrix) - 1)

    def _strengths(self, difficulty: int, blend: Blend) -> np.ndarray:
        """[option, image shown at this difficulty, run], with the runs of the blend's noise levels side by side."""
        key = (difficulty, int(blend.points[0]))
        if key not in self._cached_strengths:
            images = self._shown[difficulty]
            parts = [log_strengths(self._bank, point, self._threshold)[images] for point in blend.points]
            self._cached_strengths[key] = np.ascontiguousarray(np.concatenate(parts, axis=1).transpose(2, 0, 1))
        return self._cached_strengths[key]

    def _likelihood(self, shared: SharedParameters) -> tuple[float, np.ndarray]:
        """The sum of count * log P(choice | image, difficulty), and its gradient as a flat vector."""
        n_options = self._bank.n_options
        n_runs = self._bank.n_runs
        lapse = expit(shared.lapse[0])
        offsets = self.offsets(shared) + shared.bias
        log_likelihood = 0.0
        flat_gradient = shared.vector_of()
        gradient = shared.split(flat_gradient)
        for difficulty, images in enumerate(self._shown):
            blend = Blend.at(shared.noise[difficulty], self._grid_size)
            counts = self._counts[difficulty, images].T  # [option, image]
            strengths = self._strengths(difficulty, blend)
            flat_strengths = strengths.reshape(n_options, -1)

            # The softmax of each run's logits, [option, image, run]. The array is large, so it is changed in place.
            logits = (shared.mixing.T.astype(np.float32) @ flat_strengths).reshape(strengths.shape)
            logits += offsets[difficulty, images].T[..., None].astype(np.float32)
            logits += self._peoples_biases.astype(np.float32)
            logits.clip(-MAX_LOGIT, MAX_LOGIT, out=logits)
            by_run = np.exp(logits, out=logits)
            by_run /= by_run.sum(axis=0)

            by_noise_level = by_run.reshape(n_options, len(images), BLEND_SIZE, n_runs).mean(axis=3).astype(float)
            without_lapse = by_noise_level @ blend.weights
            probabilities = (1 - lapse) * without_lapse + lapse / n_options
            log_likelihood += (counts * np.log(probabilities)).sum()

            # The chain rule, from the last step back. d_x is the log-likelihood's derivative in x.
            d_probabilities = counts / probabilities
            d_without_lapse = ((1 - lapse) * d_probabilities[..., None]).astype(np.float32)
            run_weights = (blend.weights / n_runs).repeat(n_runs).astype(np.float32)
            d_logits = by_run * (d_without_lapse - (by_run * d_without_lapse).sum(axis=0)) * run_weights
            d_offsets = d_logits.sum(axis=2).T  # [image, option]
            gradient.mixing[:] += self._without_gain(flat_strengths @ d_logits.reshape(n_options, -1).T)
            gradient.image_weights[difficulty] = self._mean_log_choice_probability[difficulty, images].T @ d_offsets
            gradient.confusion[:] += self._stimulus[images].T @ d_offsets
            gradient.bias[:] += d_offsets.sum(axis=0)
            gradient.lapse[:] += lapse * (1 - lapse) * (d_probabilities * (1 / n_options - without_lapse)).sum()
            gradient.noise[difficulty] = (1 - lapse) * (d_probabilities * (by_noise_level @ blend.gradient)).sum()
        return log_likelihood, flat_gradient
