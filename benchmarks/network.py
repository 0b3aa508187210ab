"""RTNet's speed: AlexNet beside a plain loop that draws every dense weight, and the compact network.

Usage: python benchmarks/network.py [cpu|cuda]
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import torch

from howsure.model import Ensemble, RTNet, recipe_for
from howsure.model.gpu import device_named
from howsure.stimuli import task_digits, task_pool

STEPS = 5


@torch.inference_mode()
def plain_loop(network: RTNet, images: np.ndarray, noise: float) -> None:
    """It gets every advantage but ours: the convolutions run once a trial, and the SDs are ready."""
    generator = torch.Generator(network.device).manual_seed(0)
    layers = [(layer.mean, layer.log_sd.exp(), layer.bias) for layer in network.dense]
    for image in torch.tensor(images, device=network.device):
        features, total = network.trunk(network.noisy(image[None], noise, generator)).flatten(), 0
        for _ in range(STEPS):
            x = features
            for depth, (mean, sd, bias) in enumerate(layers):
                x = torch.nn.functional.dropout(x.relu(), network.recipe.dropout) if depth else x
                x = (mean + sd * torch.randn_like(mean)) @ x + bias
            total += x.softmax(0).cpu()


def rate(work: Callable[[np.ndarray], object], n_trials: int) -> float:
    images = task_digits(np.resize(task_pool(), n_trials)).images
    work(images[: 1 + n_trials // 16])
    began = time.perf_counter()
    work(images)
    return n_trials / (time.perf_counter() - began)


def main(device: str = "cpu") -> None:
    where, scale = device_named(device), 1 if device == "cpu" else 50
    alexnet = RTNet("alexnet", recipe=recipe_for("alexnet", "published")).to(where)
    fast = rate(lambda images: alexnet.decide(images, 2.1, threshold=99, max_steps=STEPS), 1024 * scale)
    plain = rate(lambda images: plain_loop(alexnet, images, 2.1), 6 * scale)
    print(f"AlexNet, {STEPS} steps: {fast:.1f} trials/s against {plain:.3f}, a ratio of {fast / plain:.0f}")
    compact = RTNet.load(Ensemble.load().instances[0]).to(where)
    for title, threshold, most in ((f"{STEPS} steps", 99, STEPS), ("threshold 3", 3, None), ("threshold 6", 6, None)):
        speed = rate(lambda images, limits=(threshold, most): compact.decide(images, 2.3, *limits), 60_000)
        print(f"Compact, {title}: {speed:,.0f} trials/s")


if __name__ == "__main__":
    main(*sys.argv[1:])
