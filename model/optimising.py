"""Training one RTNet by variational inference, with checkpoints from which it can go on."""

import math
import time
from pathlib import Path

import torch
from torch.nn import functional
from tqdm import tqdm

from ..stimuli import Digits
from .files import load_checked, save_checked
from .layers import BayesianLinear
from .network import RTNet

CHECKPOINT_SECONDS = 60
MIN_BATCHES = 300  # in an epoch; a small set is gone through several times


def train(network: RTNet, examples: Digits, seed: int, checkpoint: Path) -> None:
    """Train a network in place, by its recipe.

    loss = cross-entropy of one sample of the logits + kl_weight * KL(posterior, prior) / number of examples

    Args:
        network: An untrained one.
        examples: The clean training pictures and their labels.
        seed: Fixes the order of the examples, their noise and every sample.
        checkpoint: The file in which the state is kept about once a minute. Training goes on from it, if it is sound.
    """
    recipe = network.recipe
    device = network.device
    bayesian_layers = [layer for layer in network.dense if isinstance(layer, BayesianLinear)]
    images = torch.tensor(examples.images, device=device)
    targets = torch.tensor(examples.labels - 1, device=device)
    n_examples = len(images)
    if recipe.shift:  # a shifted picture is a new example
        n_examples = max(n_examples, MIN_BATCHES * recipe.batch_size)
    batches_per_epoch = math.ceil(n_examples / recipe.batch_size)
    n_batches = recipe.epochs * batches_per_epoch

    generator = torch.Generator(device).manual_seed(seed)
    # On a GPU, the fused update passes over the weights once and not many times.
    optimiser = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=device.type == "cuda")
    n_done, order = _restore(checkpoint, network, optimiser, generator)
    checkpoint_due = time.monotonic() + CHECKPOINT_SECONDS
    remaining = range(n_done, n_batches)
    for step in tqdm(remaining, f"Training seed {seed}", n_batches, leave=False, initial=n_done, disable=None):
        if step % batches_per_epoch == 0:
            order = torch.randperm(n_examples, generator=generator, device=device) % len(images)
        batch = order.split(recipe.batch_size)[step % batches_per_epoch]
        shown = images[batch]
        if recipe.shift:
            shown = _shifted(shown, recipe.shift, generator)
        noise = recipe.training_noise * torch.rand(len(batch), 1, 1, 1, generator=generator, device=device)

        logits = network.step(network.see(shown, noise, generator), generator)
        divergence = sum(layer.divergence() for layer in bayesian_layers)
        loss = functional.cross_entropy(logits, targets[batch]) + recipe.kl_weight * divergence / n_examples
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * (1 + math.cos(math.pi * step / n_batches)) / 2
        optimiser.step()

        now = time.monotonic()
        if now >= checkpoint_due:
            _save(checkpoint, network, optimiser, generator, step + 1, order)
            seconds_to_save = time.monotonic() - now  # an AlexNet takes several, and so is saved less often
            checkpoint_due = now + CHECKPOINT_SECONDS * max(1, seconds_to_save)


def _save(
    path: Path,
    network: RTNet,
    optimiser: torch.optim.Adam,
    generator: torch.Generator,
    n_done: int,
    order: torch.Tensor,
) -> None:
    """Write a checkpoint after `n_done` batches. `order` is that of this epoch's images."""
    state = {"done": torch.tensor(n_done), "order": order, "generator": generator.get_state()}
    for name, weights in network.state_dict().items():
        state[f"weights/{name}"] = weights
    for number, moments in optimiser.state_dict()["state"].items():
        for name, moment in moments.items():
            state[f"adam/{number}/{name}"] = moment
    save_checked({name: tensor.cpu().numpy() for name, tensor in state.items()}, path)


def _restore(
    path: Path, network: RTNet, optimiser: torch.optim.Adam, generator: torch.Generator
) -> tuple[int, torch.Tensor]:
    """Take up a sound checkpoint. Returns the number of batches done, and the order of this epoch's images."""
    arrays = load_checked(path)
    if arrays is None:
        if path.exists():
            tqdm.write(f"{path} is damaged or has no checksum, so this network is trained from its start.")
        return 0, torch.empty(0)
    state = {name: torch.tensor(array) for name, array in arrays.items()}
    network.load_state_dict({name: state[f"weights/{name}"] for name in network.state_dict()})
    moments = {}
    for number, parameter in enumerate(network.parameters()):
        moments[number] = {"step": state[f"adam/{number}/step"].squeeze(0)}
        for name in ("exp_avg", "exp_avg_sq"):
            # The fused update needs each moment laid out in memory as its parameter is.
            moments[number][name] = torch.empty_like(parameter).copy_(state[f"adam/{number}/{name}"])
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    generator.set_state(state["generator"])
    return int(state["done"]), state["order"].to(network.device)


def _shifted(images: torch.Tensor, most: int, generator: torch.Generator) -> torch.Tensor:
    """Move each of the images (n, side, side) by up to `most` 28ths of its side, repeating its edges."""
    side = images.shape[-1]
    device = images.device
    most_pixels = most * side // 28
    offsets = torch.randint(-most_pixels, most_pixels + 1, (2, len(images), 1), generator=generator, device=device)
    rows, columns = (torch.arange(side, device=device) + offsets).clamp(0, side - 1)
    image = torch.arange(len(images), device=device)
    return images[image[:, None, None], rows[:, :, None], columns[:, None]]
