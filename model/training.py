"""Training an ensemble: one RTNet for each seed, side by side where that pays, into one folder."""

import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

from ..core.advice import option
from ..core.writing import blamed_on, check_writable, write_file
from ..stimuli import DIGITS, Digits, Labelled, task_digits, task_pool, training_digits
from .device import CPU
from .ensemble import PICTURES, WEIGHT_FILES
from .gpu import device_named, explain_full_gpu, fast_products
from .instance import Instance
from .layers import LAYOUTS
from .network import RTNet
from .optimising import train
from .parallel import on_cluster, parallel_map
from .recipe import Recipe, check_architecture, recipe_for

HELD_OUT = 5  # one in this many of a lab's pictures is kept from an instance, to score it
SHIFT = 2  # in 28ths of the side; a lab has few pictures, so they are moved about in training


def prepare_training(
    architecture: str, recipe_name: str = "default", epochs: int | None = None, images: Path | None = None
) -> tuple[Recipe, Labelled | None]:
    """Read a lab's pictures, if it has any, and suit a named recipe to them.

    Args:
        architecture: "compact" or "alexnet".
        recipe_name: "default" or "published".
        epochs: The number of passes through the training pictures, in place of the recipe's.
        images: A folder with a subfolder for each category, or a session's images.npz. None stands for MNIST.

    Returns:
        The recipe and the pictures, for `train_ensemble`.
    """
    recipe = recipe_for(architecture, recipe_name)
    if epochs is not None:
        recipe = recipe.changed(epochs=epochs)
    if images is None:
        return recipe, None
    pictures = Labelled.prepare(images, LAYOUTS[architecture].side)
    pixel_mean = round(float(pictures.images.mean()) / 255, 4)
    pixel_sd = round(float(pictures.images.std()) / 255, 4)
    if pixel_sd == 0:
        raise OSError(f"Every picture in {images} is blank. Give {option('images')} the pictures that were shown.")
    return recipe.changed(pixel_mean=pixel_mean, pixel_sd=pixel_sd, shift=SHIFT), pictures


def train_ensemble(
    folder: Path,
    seeds: range,
    recipe: Recipe,
    architecture: str = "compact",
    pictures: Labelled | None = None,
    subset: int | None = None,
    device: str = CPU,
) -> Iterator[Instance]:
    """Train and save an instance for each seed. Instances that are already in the folder are kept.

    Args:
        folder: Where the weights go.
        seeds: One for each instance.
        recipe: How to train them.
        architecture: "compact" or "alexnet".
        pictures: A lab's own pictures, or None for MNIST.
        subset: The number of training pictures, to cut it down for a quick trial.
        device: "cpu" or "cuda".

    Yields:
        Each instance in the order of the seeds, as soon as it is saved.
    """
    check_architecture(architecture)
    device_named(device)
    _prepare_folder(folder, recipe, architecture, pictures, subset)
    paths = {seed: folder / f"seed-{seed:03}.safetensors" for seed in seeds}
    missing = {seed: path.absolute() for seed, path in paths.items() if not path.exists()}
    if missing:
        with blamed_on(folder):
            check_writable(folder)  # now, and not after the first network is trained
    if missing and not pictures:
        training_digits()  # downloads them once, and not in each worker

    work = partial(_train_one, recipe, architecture, pictures, subset, device)
    jobs = list(missing.items())
    # An AlexNet takes all of a machine's cores or its GPU, and so runs side by side with others only on a cluster.
    fills_a_machine = architecture != "compact" or device != CPU
    one_at_a_time = fills_a_machine and not on_cluster()
    finished = map(work, jobs) if one_at_a_time else parallel_map(work, jobs, long=True)
    for seed, path in paths.items():
        if seed in missing:
            next(finished)
        if not path.exists():
            raise OSError(
                f"A worker saved {path} where this machine cannot see it. Give {option('out')} a shared folder."
            )
        yield Instance.open(path)
    list(finished)  # lets the workers end in good order


@explain_full_gpu()
def _train_one(
    recipe: Recipe, architecture: str, pictures: Labelled | None, subset: int | None, device: str, job: tuple[int, Path]
) -> None:
    """Train, score and save the instance of one job, which is its seed and its file."""
    seed, path = job
    torch_device = device_named(device)
    n_categories = len(pictures.categories) if pictures else len(DIGITS)
    torch_threads = torch.get_num_threads()
    if architecture == "compact":
        torch.set_num_threads(1)  # so that the weights do not depend on the number of cores
    try:
        examples, test = _examples_and_test(pictures, subset, seed)
        network = RTNet(architecture, seed, recipe, n_categories).to(torch_device)
        settings_hash = zlib.crc32(repr((architecture, recipe, subset, torch_device.type)).encode())
        checkpoint = path.with_suffix(f".{settings_hash:08x}.checkpoint")
        with fast_products(torch_device):
            train(network, examples, seed, checkpoint)
        weights = {name: tensor.cpu().numpy() for name, tensor in network.half().state_dict().items()}
        # Scored after rounding to half precision, as that is what is stored.
        choices = network.float().decide(test.images, noise=0, threshold=1, max_steps=1, seed=seed).choice
        accuracy = float((choices == test.labels).mean())
        Instance(path, architecture, recipe, seed, accuracy, n_categories, bool(pictures), subset).save(weights)
        checkpoint.unlink(missing_ok=True)
    finally:
        torch.set_num_threads(torch_threads)


def _examples_and_test(pictures: Labelled | None, subset: int | None, seed: int) -> tuple[Digits, Digits]:
    """The pictures that an instance learns from, and those on which it is scored."""
    if pictures:
        # Instances take turns at which pictures they never see.
        held_out = (np.arange(len(pictures.labels)) + seed) % HELD_OUT == 0
        examples = Digits(pictures.images[~held_out], pictures.labels[~held_out])
        test = Digits(pictures.images[held_out], pictures.labels[held_out])
    else:
        examples = training_digits()
        test = task_digits(task_pool())
    if subset:
        chosen = np.random.default_rng(seed).permutation(len(examples.labels))[:subset]
        examples = Digits(examples.images[chosen], examples.labels[chosen])
        stride = 1 + len(test.labels) // subset
        test = Digits(test.images[::stride], test.labels[::stride])
    return examples, test


def _prepare_folder(
    folder: Path, recipe: Recipe, architecture: str, pictures: Labelled | None, subset: int | None
) -> None:
    """Make the folder and put the pictures in it. Refuse one that holds the work of other settings."""
    folder.mkdir(parents=True, exist_ok=True)
    remedy = f"Choose another folder with {option('out')}."
    wanted = (recipe, architecture, bool(pictures), subset)
    for instance in map(Instance.open, folder.glob(WEIGHT_FILES)):
        found = (instance.recipe, instance.architecture, instance.own_pictures, instance.subset)
        if found != wanted:
            raise OSError(f"{instance.path} was trained with other settings. {remedy}")
    if not pictures:
        return
    if not (folder / PICTURES).exists():
        write_file(folder / PICTURES, pictures.to_bytes())
    if not pictures.same_as(Labelled.load(folder / PICTURES)):
        raise OSError(f"{folder} was begun with other pictures. {remedy}")
