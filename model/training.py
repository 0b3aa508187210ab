"""Training RTNet by variational inference."""

import math
import time
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm

from ..core.writing import blamed_on, check_writable, write_file
from ..stimuli import Digits, Labelled, task_digits, task_pool, training_digits
from .ensemble import PICTURES, Instance
from .files import load_checked, save_checked
from .gpu import device_named, explain_full_gpu, fast_products
from .layers import BayesianLinear
from .network import RTNet
from .parallel import on_cluster, parallel_map
from .recipe import Recipe

CHECKPOINT_SECONDS = 60
MIN_BATCHES = 300  # in an epoch; a small set is gone through several times
HELD_OUT = 5  # one in this many of a lab's pictures is kept from an instance, to score it


def train(network: RTNet, examples: Digits, seed: int, checkpoint: Path) -> None:
    """The loss is cross-entropy plus the weighted KL divergence for each image. It goes on from any checkpoint."""
    recipe, device = network.recipe, network.device
    layers = [layer for layer in network.dense if isinstance(layer, BayesianLinear)]
    images, targets = torch.tensor(examples.images, device=device), torch.tensor(examples.labels - 1, device=device)
    n_examples = max(len(images), MIN_BATCHES * recipe.batch_size) if recipe.shift else len(images)
    per_epoch, generator = math.ceil(n_examples / recipe.batch_size), torch.Generator(device).manual_seed(seed)
    # On a GPU, the fused update passes over the weights once and not many times.
    optimiser = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=device.type == "cuda")
    done, order = _restore(checkpoint, network, optimiser, generator)
    total, due = recipe.epochs * per_epoch, time.monotonic() + CHECKPOINT_SECONDS
    for step in tqdm(range(done, total), f"Training seed {seed}", total, leave=False, initial=done, disable=None):
        if step % per_epoch == 0:
            order = torch.randperm(n_examples, generator=generator, device=device) % len(images)
        batch = order.split(recipe.batch_size)[step % per_epoch]
        shown = _shifted(images[batch], recipe.shift, generator) if recipe.shift else images[batch]
        noise = recipe.training_noise * torch.rand(len(batch), 1, 1, 1, generator=generator, device=device)
        logits = network.step(network.see(shown, noise, generator), generator)
        divergence = sum(layer.divergence() for layer in layers)
        loss = functional.cross_entropy(logits, targets[batch]) + recipe.kl_weight * divergence / n_examples
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * (1 + math.cos(math.pi * step / total)) / 2
        optimiser.step()
        if (now := time.monotonic()) >= due:
            state = {f"weights/{name}": tensor for name, tensor in network.state_dict().items()}
            state |= {
                f"adam/{n}/{key}": value
                for n, each in optimiser.state_dict()["state"].items()
                for key, value in each.items()
            }
            state |= {"done": torch.tensor(step + 1), "order": order, "generator": generator.get_state()}
            save_checked({name: tensor.cpu().numpy() for name, tensor in state.items()}, checkpoint)
            due = now + CHECKPOINT_SECONDS * max(1, time.monotonic() - now)  # an AlexNet takes seconds to save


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
    for n, parameter in enumerate(network.parameters()):
        moments[n] = {"step": state[f"adam/{n}/step"].squeeze(0)}
        for key in ("exp_avg", "exp_avg_sq"):
            # The fused update needs each moment laid out in memory as its parameter is.
            moments[n][key] = torch.empty_like(parameter).copy_(state[f"adam/{n}/{key}"])
    optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
    generator.set_state(state["generator"])
    return int(state["done"]), state["order"].to(network.device)


def _shifted(images: torch.Tensor, most: int, generator: torch.Generator) -> torch.Tensor:
    side, device = images.shape[-1], images.device
    reach = most * side // 28
    offsets = torch.randint(-reach, reach + 1, (2, len(images), 1), generator=generator, device=device)
    rows, columns = (torch.arange(side, device=device) + offsets).clamp(0, side - 1)
    return images[torch.arange(len(images), device=device)[:, None, None], rows[:, :, None], columns[:, None]]


def train_ensemble(
    folder: Path,
    seeds: range,
    recipe: Recipe,
    architecture: str = "compact",
    pictures: Labelled | None = None,
    subset: int | None = None,
    device: str = "cpu",
) -> Iterator[Instance]:
    """Train and save an instance for each seed, on MNIST or on `pictures`. Instances already in the folder are kept."""
    device_named(device)
    _prepare(folder, recipe, architecture, pictures, subset)
    paths = {seed: folder / f"seed-{seed:03}.safetensors" for seed in seeds}
    todo = [(seed, path.absolute()) for seed, path in paths.items() if not path.exists()]
    if todo:
        with blamed_on(folder):
            check_writable(folder)  # now, and not after the first network is trained
    if todo and not pictures:
        training_digits()  # downloads them once, and not in each worker
    work = partial(_train_one, recipe, architecture, pictures, subset, device)
    # An AlexNet takes all of a machine's cores or its GPU, and so runs side by side with others only on a cluster.
    alone = (architecture != "compact" or device != "cpu") and not on_cluster()
    finished = map(work, todo) if alone else parallel_map(work, todo, long=True)
    for seed, path in paths.items():
        if seed in dict(todo):
            next(finished)
        if not path.exists():
            raise OSError(f"A worker saved {path} where this machine cannot see it. Give --out a shared folder.")
        yield Instance.open(path)
    list(finished)


@explain_full_gpu()
def _train_one(
    recipe: Recipe, architecture: str, pictures: Labelled | None, subset: int | None, device: str, job: tuple[int, Path]
) -> None:
    (seed, path), where, threads = job, device_named(device), torch.get_num_threads()
    n_categories = len(pictures.categories) if pictures else 8
    if architecture == "compact":
        torch.set_num_threads(1)  # so that the weights do not depend on the number of cores
    try:
        examples, test = _split(pictures, seed) if pictures else (training_digits(), task_digits(task_pool()))
        if subset:
            chosen = np.random.default_rng(seed).permutation(len(examples.labels))[:subset]
            examples, test = (
                Digits(*(part[chosen] for part in examples)),
                Digits(*(part[:: 1 + len(part) // subset] for part in test)),
            )
        network = RTNet(architecture, seed, recipe, n_categories).to(where)
        settings = zlib.crc32(repr((architecture, recipe, subset, where.type)).encode())
        checkpoint = path.with_suffix(f".{settings:08x}.checkpoint")
        with fast_products(where):
            train(network, examples, seed, checkpoint)
        weights = {name: tensor.cpu().numpy() for name, tensor in network.half().state_dict().items()}
        # Scored after rounding to half precision, as that is what is stored.
        choices = network.float().decide(test.images, noise=0, threshold=1, max_steps=1, seed=seed).choice
        accuracy = float((choices == test.labels).mean())
        Instance(path, architecture, recipe, seed, accuracy, n_categories, bool(pictures), subset).save(weights)
        checkpoint.unlink(missing_ok=True)
    finally:
        torch.set_num_threads(threads)


def _prepare(folder: Path, recipe: Recipe, architecture: str, pictures: Labelled | None, subset: int | None) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for instance in map(Instance.open, folder.glob("[!.]*.safetensors")):
        theirs = instance.recipe, instance.architecture, instance.own_pictures, instance.subset
        if theirs != (recipe, architecture, bool(pictures), subset):
            raise OSError(f"{instance.path} was trained with other settings. Choose another folder with --out.")
    if pictures and not (folder / PICTURES).exists():
        write_file(folder / PICTURES, pictures.to_bytes())
    if pictures and not pictures.same_as(Labelled.load(folder / PICTURES)):
        raise OSError(f"{folder} was begun with other pictures. Choose another folder with --out.")


def _split(pictures: Labelled, seed: int) -> tuple[Digits, Digits]:
    """Instances take turns at which pictures they never see."""
    held = (np.arange(len(pictures.labels)) + seed) % HELD_OUT == 0
    return Digits(pictures.images[~held], pictures.labels[~held]), Digits(pictures.images[held], pictures.labels[held])
