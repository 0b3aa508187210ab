"""RTNet: a Bayesian CNN whose noisy outputs accumulate to a threshold (Rafiei, Shekhar & Rahnev 2024)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..stimuli import DIGITS
from .ensemble import Instance
from .recipe import Recipe

BATCH = 2048  # trials that accumulate together
TRUNK_BATCH = 128  # few enough images for their feature maps to stay in the processor's cache


@dataclass(frozen=True)
class Decisions:
    """One decision for each image. `decide_at` puts an axis of thresholds first."""

    choice: np.ndarray  # the label, 1-8
    steps: np.ndarray
    evidence: np.ndarray  # softmax outputs summed over the steps, (n, 8): the totals that race to the threshold
    logits: np.ndarray  # the same steps' logits, summed
    timed_out: np.ndarray  # no total reached the threshold within max_steps, so the leader was chosen


class Gaussian(NamedTuple):
    """Independent normal activations."""

    mean: Tensor
    sd: Tensor

    def sample(self, generator: torch.Generator) -> Tensor:
        return torch.addcmul(self.mean, self.sd, torch.randn(self.mean.shape, generator=generator))


class BayesianLinear(nn.Module):
    """A dense layer with a factorised Gaussian posterior over its weights, and the prior N(0, 2/fan_in)."""

    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__()
        self.prior_sd = math.sqrt(2 / n_in)
        self.mean = nn.Parameter(torch.randn(n_out, n_in) * self.prior_sd)
        self.log_sd = nn.Parameter(torch.full((n_out, n_in), math.log(self.prior_sd / 2)))
        self.bias = nn.Parameter(torch.zeros(n_out))

    def forward(self, x: Tensor) -> Gaussian:
        """The exact distribution of one image's outputs over weight draws, so no weight need be drawn."""
        variance = functional.linear(x.square(), (2 * self.log_sd).exp())
        # The constant keeps the square root's gradient finite when every input is zero.
        return Gaussian(functional.linear(x, self.mean, self.bias), variance.add_(1e-12).sqrt_())

    def divergence(self) -> Tensor:
        """KL divergence of the posterior from the prior."""
        log_ratio = self.log_sd - math.log(self.prior_sd)
        return (((2 * log_ratio).exp() + (self.mean / self.prior_sd).square() - 1) / 2 - log_ratio).sum()


def _compact() -> tuple[nn.Sequential, tuple[int, ...]]:
    trunk = nn.Sequential()
    for n_in, n_out, size in ((1, 16, 5), (16, 32, 3), (32, 32, 3)):
        trunk.extend([nn.Conv2d(n_in, n_out, size, padding=size // 2), nn.MaxPool2d(2), nn.ReLU()])
    return trunk, (288, 96, 96)


# Each builds a deterministic trunk, and gives the number of inputs to each of the three dense layers.
ARCHITECTURES: dict[str, Callable[[], tuple[nn.Sequential, tuple[int, ...]]]] = {"compact": _compact}


class RTNet(nn.Module):
    """One network instance: seeded and untrained from the constructor, trained from `RTNet.load`."""

    def __init__(self, architecture: str = "compact", seed: int = 0, recipe: Recipe | None = None) -> None:
        super().__init__()
        if architecture not in ARCHITECTURES:
            raise ValueError(f"Unknown architecture {architecture!r}. Choose from: {', '.join(ARCHITECTURES)}.")
        self.architecture = architecture
        self.recipe = recipe or Recipe()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.trunk, widths = ARCHITECTURES[architecture]()
            self.dense = nn.ModuleList(BayesianLinear(*shape) for shape in pairwise([*widths, len(DIGITS)]))
        self.trunk.to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]

    @classmethod
    def load(cls, instance: Instance) -> "RTNet":
        """A trained instance, such as `Ensemble.load().instances[0]`."""
        network = cls(instance.architecture, recipe=instance.recipe)
        network.load_state_dict({name: torch.tensor(array) for name, array in instance.weights().items()})
        return network

    def see(self, images: Tensor, noise: float | Tensor, generator: torch.Generator) -> Gaussian:
        """The first dense layer's distribution, which is the same at every step of a trial."""
        x = (images[:, None] / 255 - self.recipe.pixel_mean) / self.recipe.pixel_sd
        x += (torch.rand(x.shape, generator=generator) - 0.5) * (noise * math.sqrt(12))
        return self.dense[0](self.trunk(functional.layer_norm(x, x.shape[1:])).flatten(1))

    def step(self, first: Gaussian, generator: torch.Generator) -> Tensor:
        """One sample of the logits, with fresh weights and fresh dropout."""
        x = first.sample(generator)
        for layer in list(self.dense)[1:]:
            x = layer(x.relu_() * self._dropout_mask(x.shape, generator)).sample(generator)
        return x

    def _dropout_mask(self, shape: torch.Size, generator: torch.Generator) -> Tensor:
        # Random numbers cost more than the arithmetic, so each 64-bit draw decides eight units.
        draws = torch.empty(shape.numel() // 8, dtype=torch.int64).random_(-(2**63), None, generator=generator)
        cut = round(self.recipe.dropout * 256)
        return (draws.view(torch.uint8).view(shape) >= cut).view(torch.uint8).float().mul_(256 / (256 - cut))

    def decide(
        self, images: np.ndarray, noise: float, threshold: float, max_steps: int | None = None, seed: int = 0
    ) -> Decisions:
        """Simulate one trial for each image.

        Args:
            images: Clean digits, uint8 (n, 28, 28).
            noise: SD of the pixel noise, drawn once a trial, in SDs of MNIST's pixels.
            threshold: The trial ends when one option's summed softmax output reaches it.
            max_steps: The leader is chosen after this many steps. By default no trial is cut short.
            seed: Fixes the pixel noise and every sample.
        """
        decisions = self.decide_at(images, noise, [threshold], max_steps, seed)
        return Decisions(**{name: values[0] for name, values in vars(decisions).items()})

    @torch.inference_mode()
    def decide_at(
        self, images: np.ndarray, noise: float, thresholds: Sequence[float], max_steps: int | None = None, seed: int = 0
    ) -> Decisions:
        """Like `decide`, with one run of evidence for each image serving all the thresholds."""
        if images.dtype != np.uint8 or images.shape[1:] != (28, 28) or not len(images):
            raise ValueError(f"Images must be uint8 of shape (n, 28, 28), not {images.dtype} {images.shape}.")
        if not 0 <= noise < math.inf or not all(0 < threshold < math.inf for threshold in thresholds):
            raise ValueError(f"Noise must be 0 or more and thresholds above 0, not {noise} and {thresholds}.")
        if max_steps is None:
            # Softmax outputs sum to 1, so the leader gains at least an eighth a step.
            max_steps = math.ceil(len(DIGITS) * max(thresholds)) + 1
        elif max_steps < 1:
            raise ValueError(f"max_steps must be 1 or more, not {max_steps}.")
        generator = torch.Generator().manual_seed(seed)
        batches = []
        for batch in torch.tensor(images).split(BATCH):
            means, sds = zip(*(self.see(few, noise, generator) for few in batch.split(TRUNK_BATCH)), strict=True)
            batches.append(
                self._accumulate(Gaussian(torch.cat(means), torch.cat(sds)), thresholds, max_steps, generator)
            )
        return Decisions(*(np.concatenate(part, axis=1) for part in zip(*batches, strict=True)))

    def _accumulate(
        self, first: Gaussian, thresholds: Sequence[float], max_steps: int, generator: torch.Generator
    ) -> tuple[np.ndarray, ...]:
        shape = (len(thresholds), len(first.mean))
        choice, steps, timed_out = np.zeros(shape, np.int8), np.zeros(shape, np.int32), np.zeros(shape, bool)
        final = np.zeros((2, *shape, len(DIGITS)), np.float32)
        running = np.arange(shape[1])
        totals = np.zeros((2, shape[1], len(DIGITS)), np.float32)  # of softmax outputs, and of logits
        waiting = np.ones(shape, bool)
        for step in range(1, max_steps + 1):
            sample = self.step(first, generator)
            totals += sample.softmax(1).numpy(), sample.numpy()
            leader = totals[0].argmax(1)
            reached = totals[0, np.arange(len(leader)), leader] >= np.array(thresholds)[:, None]
            level, row = np.nonzero(waiting & (reached | (step == max_steps)))
            trial = level, running[row]
            choice[trial], steps[trial], final[:, *trial] = np.take(DIGITS, leader[row]), step, totals[:, row]
            timed_out[trial] = ~reached[level, row]
            waiting &= ~reached
            if not (keep := waiting.any(0)).any():
                break
            if not keep.all():
                running, totals, waiting = running[keep], totals[:, keep], waiting[:, keep]
                rows = torch.from_numpy(np.flatnonzero(keep))
                first = Gaussian(first.mean.index_select(0, rows), first.sd.index_select(0, rows))
        return choice, steps, *final, timed_out
