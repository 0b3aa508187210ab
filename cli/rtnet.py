"""`howsure rtnet`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import BadParameter, Option

from .options import EnsembleFolder, Jobs, Scheduler, parse_thresholds

app = typer.Typer(help="Train RTNet, or have it do an experiment.", no_args_is_help=True)
Device = Annotated[str, Option(metavar="cpu|cuda", help="Run the networks on the processor or on a CUDA GPU.")]


class ArchitectureName(StrEnum):
    compact = "compact"
    alexnet = "alexnet"


class RecipeName(StrEnum):
    default = "default"
    published = "published"


@app.command()
def train(
    out: Annotated[Path, Option(metavar="DIR", help="Write the weights to this folder, for `fit --ensemble`.")],
    instances: Annotated[int, Option(min=1, help="Train this many networks.")] = 16,
    architecture: Annotated[
        ArchitectureName, Option(help="Choose the layers. The paper's network is alexnet.")
    ] = ArchitectureName.compact,
    recipe: Annotated[
        RecipeName, Option(help="Choose how to train. The published recipe has clean images and the paper's noise.")
    ] = RecipeName.default,
    images: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="Train on a folder with a subfolder for each category, or a session's images.npz.  [default: MNIST]",
        ),
    ] = None,
    epochs: Annotated[
        int | None, Option(min=1, help="Pass through the training set this many times.  [default: 5; alexnet 3]")
    ] = None,
    subset: Annotated[int | None, Option(min=8, metavar="N", help="Train on only this many images.")] = None,
    device: Device = "cpu",
    seed: Annotated[int, Option(min=0, help="Give the first network this seed. The others count up from it.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Train an ensemble on MNIST's digits 1-8, or on your pictures. Run it again to go on after an interruption."""
    from ..model.parallel import workers
    from ..model.training import prepare_training, train_ensemble

    chosen_recipe, pictures = prepare_training(architecture.value, recipe.value, epochs, images)
    if pictures:
        print(f"{len(pictures.labels):,} pictures of {', '.join(pictures.categories)}")
    seeds = range(seed, seed + instances)
    trained = train_ensemble(out, seeds, chosen_recipe, architecture.value, pictures, subset, device)
    tested_on = "pictures that it never saw" if pictures else "clean test digits"
    with workers(jobs, scheduler):
        for n_done, instance in enumerate(trained, 1):
            print(f"{n_done}/{instances} {instance.path}: {instance.accuracy:.1%} correct on {tested_on}")


@app.command()
def simulate(
    out: Annotated[Path, Option(metavar="FILE", help="Write a row for each trial to this new CSV file.")],
    ensemble: EnsembleFolder = None,
    noise: Annotated[
        str, Option(metavar="EASY,DIFFICULT", help="Use these noise levels, in the units of the ensemble's recipe.")
    ] = "2.3,3.5",
    thresholds: Annotated[
        str, Option(metavar="SPEED,ACCURACY", help="Decide when a summed softmax output reaches these totals.")
    ] = "3,6",
    images: Annotated[
        int, Option(min=1, max=800, metavar="N", help="Show up to this many images of each category.")
    ] = 15,
    repeats: Annotated[
        int, Option(min=1, max=1000, metavar="N", help="Show each image this many times in each condition.")
    ] = 2,
    device: Device = "cpu",
    seed: Annotated[int, Option(min=0, help="Draw the noise and the samples from this seed.")] = 0,
) -> None:
    """Have each instance do an experiment. Run it again to go on after an interruption."""
    from functools import partial

    from ..model import Ensemble
    from ..model.experiment import ExperimentDesign, write_experiment
    from ..trials.export import csv_bytes

    networks = Ensemble.load(ensemble)
    design = ExperimentDesign(
        images=networks.some_images(images),
        noise=_parse_noise(noise),
        thresholds=parse_thresholds(thresholds) or {},
        repeats=repeats,
        seed=seed,
    )
    trials = write_experiment(networks, design, out, partial(csv_bytes, float_format="%.4f"), device)
    means = trials.groupby(["difficulty", "instruction"])[["correct", "steps"]].mean()
    print(means.round(3).to_string())
    print(f"Wrote {len(trials):,} simulated trials to {out}.")


def _parse_noise(text: str) -> dict[str, float]:
    from ..trials import DIFFICULTIES

    try:
        return dict(zip(DIFFICULTIES, map(float, text.split(",")), strict=True))
    except ValueError:
        raise BadParameter("give two numbers, such as 2.3,3.5.", param_hint="--noise") from None
