"""RTNet: a Bayesian CNN whose noisy outputs accumulate to a threshold (Rafiei, Shekhar & Rahnev 2024)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..stimuli import DIGITS
from .ensemble import Instance
from .layers import LAYOUTS, BayesianLinear, Gaussian
from .recipe import Recipe, recipe_for

BATCH = 2048  # trials that accumulate together
GPU_BATCH_FACTOR = 32  # a GPU's trunk takes this many times the images that a CPU's does: 256 for an AlexNet


@dataclass(frozen=True)
class Decisions:
    """One decision for each image. `decide_at` puts an axis of thresholds first."""

    choice: np.ndarray  # the label, from 1
    steps: np.ndarray
    evidence: np.ndarray  # softmax outputs summed over the steps, (n, 8): the totals that race to the threshold
    logits: np.ndarray  # the same steps' logits, summed
    timed_out: np.ndarray  # no total reached the threshold within max_steps, so the leader was chosen


class RTNet(nn.Module):
    """One network instance: seeded and untrained from the constructor, trained from `RTNet.load`."""

    def __init__(
        self,
        architecture: str = "compact",
        seed: int = 0,
        recipe: Recipe | None = None,
        n_categories: int = len(DIGITS),
    ) -> None:
        super().__init__()
        if architecture not in LAYOUTS:
            raise ValueError(f"Unknown architecture {architecture!r}. Choose from: {', '.join(LAYOUTS)}.")
        self.architecture, self.layout, self.n_categories = architecture, LAYOUTS[architecture], n_categories
        self.recipe = recipe or recipe_for(architecture)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.trunk = self.layout.trunk()
            self.dense = nn.ModuleList(
                BayesianLinear(*shape) for shape in pairwise([*self.layout.widths, n_categories])
            )
        self.trunk.to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]

    @classmethod
    def load(cls, instance: Instance, device: torch.device | str = "cpu") -> "RTNet":
        """A trained instance, such as `Ensemble.load().instances[0]`, on the CPU or another device."""
        # Building it on a GPU, and not moving it there, saves drawing an AlexNet's starting weights on one core.
        with torch.device(device):
            network = cls(instance.architecture, recipe=instance.recipe, n_categories=instance.n_categories)
        network.load_state_dict({name: torch.from_numpy(array) for name, array in instance.weights().items()})
        return network

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def noisy(self, images: Tensor, noise: float | Tensor, generator: torch.Generator) -> Tensor:
        """The trunk's input."""
        x = (images[:, None] / 255 - self.recipe.pixel_mean) / self.recipe.pixel_sd
        if not self.recipe.published_noise:
            x += (torch.rand(x.shape, generator=generator, device=x.device) - 0.5) * (noise * math.sqrt(12))
            x = functional.layer_norm(x, x.shape[1:])
        if x.shape[-1] != self.layout.side:
            x = functional.interpolate(x, self.layout.side, mode="bilinear")
        if self.recipe.published_noise:
            x += torch.rand(x.shape, generator=generator, device=x.device) * noise
        return x

    def see(self, images: Tensor, noise: float | Tensor, generator: torch.Generator) -> Gaussian:
        """The first dense layer's distribution, which is the same at every step of a trial."""
        size = self.layout.trunk_batch  # the feature maps of this many images are held at once
        if torch.is_grad_enabled():
            size = len(images)  # training keeps them all for the gradient anyway
        elif images.is_cuda:
            size *= GPU_BATCH_FACTOR
        levels = (
            torch.as_tensor(noise, dtype=torch.float32, device=images.device)
            .reshape(-1, 1, 1, 1)
            .expand(len(images), 1, 1, 1)
        )
        batches = zip(images.split(size), levels.split(size), strict=True)
        return self.dense[0](
            torch.cat([self.trunk(self.noisy(few, level, generator)).flatten(1) for few, level in batches])
        )

    def step(self, first: Gaussian, generator: torch.Generator) -> Tensor:
        """One sample of the logits, with fresh weights and fresh dropout."""
        x = first.sample(generator)
        for layer in list(self.dense)[1:]:
            x = layer(x.relu_() * self._dropout_mask(x.shape, generator)).sample(generator)
        return x

    def _dropout_mask(self, shape: torch.Size, generator: torch.Generator) -> Tensor:
        # Random numbers cost more than the arithmetic, so each 64-bit draw decides eight units.
        draws = torch.empty(shape.numel() // 8, dtype=torch.int64, device=generator.device)
        draws.random_(-(2**63), None, generator=generator)
        cut = round(self.recipe.dropout * 256)
        return (draws.view(torch.uint8).view(shape) >= cut).view(torch.uint8).float().mul_(256 / (256 - cut))

    def decide(
        self, images: np.ndarray, noise: float, threshold: float, max_steps: int | None = None, seed: int = 0
    ) -> Decisions:
        """Simulate one trial for each image.

        Args:
            images: Clean pictures, uint8 (n, side, side), such as MNIST's at 28.
            noise: Of the pixels, drawn once a trial. An SD, or in the published recipe a range, in the pixels' SDs.
            threshold: The trial ends when one option's summed softmax output reaches it.
            max_steps: The leader is chosen after this many steps. By default no trial is cut short.
            seed: Fixes the pixel noise and every sample.
        """
        decisions = self.decide_at(images, noise, [threshold], max_steps, seed)
        return Decisions(**{name: values[0] for name, values in vars(decisions).items()})

    @torch.inference_mode()
    def decide_at(
        self,
        images: np.ndarray,
        noise: float | np.ndarray,
        thresholds: Sequence[float],
        max_steps: int | None = None,
        seed: int = 0,
    ) -> Decisions:
        """Like `decide`, with one run of evidence serving all the thresholds. Each image may have its own noise."""
        if images.dtype != np.uint8 or images.ndim != 3 or images.shape[1] != images.shape[2] or not images.size:
            raise ValueError(f"Images must be uint8 of shape (n, side, side), not {images.dtype} {images.shape}.")
        if not (np.isfinite(noise) & (noise >= 0)).all() or not all(
            0 < threshold < math.inf for threshold in thresholds
        ):
            raise ValueError(f"Noise must be 0 or more and thresholds above 0, not {noise} and {thresholds}.")
        if max_steps is None:
            # Softmax outputs sum to 1, so the leader gains at least its share at each step.
            max_steps = math.ceil(self.n_categories * max(thresholds)) + 1
        elif max_steps < 1:
            raise ValueError(f"max_steps must be 1 or more, not {max_steps}.")
        generator = torch.Generator(self.device).manual_seed(seed)
        batches = [
            self._accumulate(self.see(batch.to(self.device), levels, generator), thresholds, max_steps, generator)
            for batch, levels in zip(
                torch.tensor(images).split(BATCH), torch.tensor(noise).expand(len(images)).split(BATCH), strict=True
            )
        ]
        return Decisions(*(np.concatenate(part, axis=1) for part in zip(*batches, strict=True)))

    def _accumulate(
        self, first: Gaussian, thresholds: Sequence[float], max_steps: int, generator: torch.Generator
    ) -> tuple[np.ndarray, ...]:
        shape = (len(thresholds), len(first.mean))
        choice, steps, timed_out = np.zeros(shape, np.int8), np.zeros(shape, np.int32), np.zeros(shape, bool)
        final = np.zeros((2, *shape, self.n_categories), np.float32)
        running = np.arange(shape[1])
        totals = np.zeros((2, shape[1], self.n_categories), np.float32)  # of softmax outputs, and of logits
        waiting = np.ones(shape, bool)
        for step in range(1, max_steps + 1):
            sample = self.step(first, generator)
            totals += torch.stack([sample.softmax(1), sample]).cpu().numpy()
            leader = totals[0].argmax(1)
            reached = totals[0, np.arange(len(leader)), leader] >= np.array(thresholds)[:, None]
            level, row = np.nonzero(waiting & (reached | (step == max_steps)))
            trial = level, running[row]
            choice[trial], steps[trial], final[:, *trial] = leader[row] + 1, step, totals[:, row]
            timed_out[trial] = ~reached[level, row]
            waiting &= ~reached
            if not (keep := waiting.any(0)).any():
                break
            if not keep.all():
                running, totals, waiting = running[keep], totals[:, keep], waiting[:, keep]
                rows = torch.from_numpy(np.flatnonzero(keep)).to(self.device)
                first = Gaussian(first.mean.index_select(0, rows), first.sd.index_select(0, rows))
        return choice, steps, *final, timed_out
