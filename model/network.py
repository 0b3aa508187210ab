"""RTNet: a Bayesian CNN whose noisy outputs accumulate to a threshold (Rafiei, Shekhar & Rahnev 2024)."""

import math
from collections.abc import Sequence
from dataclasses import fields
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..core.errors import InputError
from ..stimuli import DIGITS
from .instance import Instance
from .layers import LAYOUTS, BayesianLinear, Gaussian
from .racing import Decisions, race
from .recipe import Recipe, check_architecture, recipe_for

BATCH = 2048  # trials that accumulate together
GPU_BATCH_FACTOR = 32  # a GPU's trunk takes this many times the images that a CPU's does: 256 for an AlexNet


class RTNet(nn.Module):
    """One network instance: seeded and untrained from the constructor, trained from `RTNet.load`.

    Args:
        architecture: "compact" or "alexnet".
        seed: The seed of the starting weights.
        recipe: How it sees images and is trained. The default is `recipe_for(architecture)`.
        n_categories: The number of its outputs.
    """

    def __init__(
        self,
        architecture: str = "compact",
        seed: int = 0,
        recipe: Recipe | None = None,
        n_categories: int = len(DIGITS),
    ) -> None:
        super().__init__()
        check_architecture(architecture)
        if not isinstance(recipe, Recipe | None):
            raise InputError(f"The recipe cannot be {recipe!r}. Give one from recipe_for(architecture, name).")
        self.architecture = architecture
        self.layout = LAYOUTS[architecture]
        self.n_categories = n_categories
        self.recipe = recipe or recipe_for(architecture)
        widths = [*self.layout.widths, n_categories]
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.trunk = self.layout.trunk()
            self.dense = nn.ModuleList(BayesianLinear(n_in, n_out) for n_in, n_out in pairwise(widths))
        self.trunk.to(memory_format=torch.channels_last)  # pyright: ignore[reportCallIssue]

    @classmethod
    def load(cls, instance: Instance, device: torch.device | str = "cpu") -> "RTNet":
        """Return a trained instance, such as `Ensemble.load().instances[0]`, on the CPU or another device."""
        # Building it on a GPU, and not moving it there, saves drawing an AlexNet's starting weights on one core.
        with torch.device(device):
            network = cls(instance.architecture, recipe=instance.recipe, n_categories=instance.n_categories)
        network.load_state_dict({name: torch.from_numpy(array) for name, array in instance.weights().items()})
        return network

    @property
    def device(self) -> torch.device:
        """Where its weights are."""
        return next(self.parameters()).device

    def noisy(self, images: Tensor, noise: float | Tensor, generator: torch.Generator) -> Tensor:
        """Return the trunk's input (n, 1, side, side), for uint8 images (n, height, width) and noise (n, 1, 1, 1)."""
        pixels = (images[:, None] / 255 - self.recipe.pixel_mean) / self.recipe.pixel_sd
        if not self.recipe.published_noise:
            uniform = torch.rand(pixels.shape, generator=generator, device=pixels.device)
            pixels += (uniform - 0.5) * (noise * math.sqrt(12))  # U(0, 1) has an SD of 1 / sqrt(12)
            pixels = functional.layer_norm(pixels, pixels.shape[1:])
        if pixels.shape[-1] != self.layout.side:
            pixels = functional.interpolate(pixels, self.layout.side, mode="bilinear")
        if self.recipe.published_noise:
            pixels += torch.rand(pixels.shape, generator=generator, device=pixels.device) * noise
        return pixels

    def see(self, images: Tensor, noise: float | Tensor, generator: torch.Generator) -> Gaussian:
        """Return the first dense layer's distribution (n, units), which is the same at every step of a trial.

        Args:
            images: Clean pictures, uint8 (n, side, side).
            noise: One level for all, or one for each picture.
            generator: Draws the pixel noise.
        """
        batch_size = self.layout.trunk_batch  # the feature maps of this many images are held at once
        if torch.is_grad_enabled():
            batch_size = len(images)  # training keeps them all for the gradient anyway
        elif images.is_cuda:
            batch_size *= GPU_BATCH_FACTOR
        levels = torch.as_tensor(noise, dtype=torch.float32, device=images.device)
        levels = levels.reshape(-1, 1, 1, 1).expand(len(images), 1, 1, 1)
        features = []
        for batch, batch_levels in zip(images.split(batch_size), levels.split(batch_size), strict=True):
            feature_maps = self.trunk(self.noisy(batch, batch_levels, generator))
            features.append(feature_maps.flatten(1))
        return self.dense[0](torch.cat(features))

    def step(self, first: Gaussian, generator: torch.Generator) -> Tensor:
        """Return one sample of the logits (n, categories), with fresh weights and dropout, from what `see` gave."""
        activations = first.sample(generator)
        for layer in list(self.dense)[1:]:
            hidden = activations.relu_() * self._dropout_mask(activations.shape, generator)
            activations = layer(hidden).sample(generator)
        return activations

    def _dropout_mask(self, shape: torch.Size, generator: torch.Generator) -> Tensor:
        """0 for a unit that is dropped, and 1 / P(kept) for the others."""
        # Random numbers cost more than the arithmetic, so each 64-bit draw decides eight units, a byte each.
        draws = torch.empty(shape.numel() // 8, dtype=torch.int64, device=generator.device)
        draws.random_(-(2**63), None, generator=generator)
        cut = round(self.recipe.dropout * 256)
        kept = draws.view(torch.uint8).view(shape) >= cut
        return kept.view(torch.uint8).float().mul_(256 / (256 - cut))

    def decide(
        self, images: np.ndarray, noise: float, threshold: float, max_steps: int | None = None, seed: int = 0
    ) -> Decisions:
        """Simulate one trial for each image.

        Args:
            images: Clean pictures, uint8 (n, side, side), such as MNIST's at 28.
            noise: The pixel noise, drawn once a trial. It is an SD, or in the published recipe a range, in units of
                the pixels' SD.
            threshold: The trial ends when one option's summed softmax output reaches it.
            max_steps: The leader is chosen after this many steps. By default no trial is cut short.
            seed: Fixes the pixel noise and every sample.

        Returns:
            Each trial's `choice` and `steps`, (n,), and its summed `evidence` and `logits`, (n, categories).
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
        """Like `decide`, with one run of evidence serving all the thresholds, which become every array's first axis.

        Each image may have its own noise, (n,).
        """
        _check_trials(images, noise, thresholds, max_steps)
        generator = torch.Generator(self.device).manual_seed(seed)
        image_batches = torch.tensor(images).split(BATCH)
        noise_batches = torch.tensor(noise).expand(len(images)).split(BATCH)
        batches = []
        for batch, levels in zip(image_batches, noise_batches, strict=True):
            first = self.see(batch.to(self.device), levels, generator)
            batches.append(self._race(first, thresholds, max_steps, generator))
        joined = {}
        for field in fields(Decisions):
            joined[field.name] = np.concatenate([getattr(batch, field.name) for batch in batches], axis=1)
        return Decisions(**joined)

    def _race(
        self, first: Gaussian, thresholds: Sequence[float], max_steps: int | None, generator: torch.Generator
    ) -> Decisions:
        n_trials = len(first.mean)

        def take_step(running: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            of_running = first
            if len(running) < n_trials:
                rows = torch.from_numpy(running).to(self.device)
                of_running = Gaussian(first.mean.index_select(0, rows), first.sd.index_select(0, rows))
            logits = self.step(of_running, generator)
            both = torch.stack([logits.softmax(1), logits]).cpu().numpy()  # one transfer from a GPU, and not two
            return both[0], both[1]

        return race(take_step, n_trials, self.n_categories, thresholds, max_steps)


def _check_trials(
    images: np.ndarray, noise: float | np.ndarray, thresholds: Sequence[float], max_steps: int | None
) -> None:
    are_square = images.ndim == 3 and images.shape[1] == images.shape[2]
    if images.dtype != np.uint8 or not are_square or not images.size:
        raise InputError(f"Images must be uint8 of shape (n, side, side), not {images.dtype} {images.shape}.")
    noise_is_sound = np.all(np.isfinite(noise) & (noise >= 0))
    thresholds_are_sound = all(0 < threshold < math.inf for threshold in thresholds)
    if not (noise_is_sound and thresholds_are_sound):
        raise InputError(f"Noise must be 0 or more and thresholds above 0, not {noise} and {thresholds}.")
    if max_steps is not None and max_steps < 1:
        raise InputError(f"max_steps must be 1 or more, not {max_steps}.")
