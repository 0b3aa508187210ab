"""Training RTNet by variational inference."""

import math
from collections.abc import Iterator
from pathlib import Path

import torch
from torch.nn import functional
from tqdm import tqdm

from ..stimuli import DIGITS, Digits, task_digits, task_pool, training_digits
from .ensemble import Instance
from .network import BayesianLinear, RTNet
from .recipe import Recipe


def train(digits: Digits, recipe: Recipe, seed: int) -> RTNet:
    """Train one instance. The loss is cross-entropy plus the weighted KL divergence for each image."""
    network = RTNet(seed=seed, recipe=recipe)
    layers = [layer for layer in network.dense if isinstance(layer, BayesianLinear)]
    images, targets = torch.tensor(digits.images), torch.tensor(digits.labels - DIGITS[0])
    generator = torch.Generator().manual_seed(seed)
    n_batches = recipe.epochs * math.ceil(len(images) / recipe.batch_size)
    optimiser = torch.optim.Adam(network.parameters(), recipe.learning_rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, n_batches)
    batches = (
        batch
        for _ in range(recipe.epochs)
        for batch in torch.randperm(len(images), generator=generator).split(recipe.batch_size)
    )
    for batch in tqdm(batches, f"Training seed {seed}", n_batches, leave=False, disable=None):
        noise = recipe.training_noise * torch.rand(len(batch), 1, 1, 1, generator=generator)
        logits = network.step(network.see(images[batch], noise, generator), generator)
        divergence = sum(layer.divergence() for layer in layers)
        loss = functional.cross_entropy(logits, targets[batch]) + recipe.kl_weight * divergence / len(images)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return network


def train_ensemble(folder: Path, seeds: range, recipe: Recipe) -> Iterator[Instance]:
    """Train and save an instance for each seed. Instances already in the folder are kept."""
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob("*.safetensors"):
        if Instance.open(path).recipe != recipe:
            raise OSError(f"{path} was trained with other settings. Choose another folder with --out.")
    digits, test = training_digits(), task_digits(task_pool())
    for seed in seeds:
        path = folder / f"seed-{seed:03}.safetensors"
        if not path.exists():
            network = train(digits, recipe, seed).half()
            weights = {name: tensor.numpy() for name, tensor in network.state_dict().items()}
            # Scored after rounding to half precision, as that is what is stored.
            choices = network.float().decide(test.images, noise=0, threshold=1, max_steps=1, seed=seed).choice
            Instance(path, network.architecture, recipe, seed, float((choices == test.labels).mean())).save(weights)
        yield Instance.open(path)
