"""`howsure rtnet`."""

from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import BadParameter, Option

from .options import EnsembleFolder, Jobs, Scheduler, parse_thresholds

app = typer.Typer(help="Train RTNet, or have it do an experiment.", no_args_is_help=True)
Device = Annotated[str, Option(metavar="cpu|cuda", help="Where the networks run.")]
SHIFT = 2


class ArchitectureName(StrEnum):
    compact = "compact"
    alexnet = "alexnet"


class RecipeName(StrEnum):
    default = "default"
    published = "published"


@app.command()
def train(
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the weights, for `fit --ensemble`.")],
    instances: Annotated[int, Option(min=1, help="Number of networks.")] = 16,
    architecture: Annotated[ArchitectureName, Option(help="alexnet is the paper's.")] = ArchitectureName.compact,
    recipe: Annotated[
        RecipeName, Option(help="published: clean training, and the paper's noise.")
    ] = RecipeName.default,
    images: Annotated[
        Path | None,
        Option(metavar="PATH", help="A subfolder for each category, or a session's images.npz.  [default: MNIST]"),
    ] = None,
    epochs: Annotated[
        int | None, Option(min=1, help="Passes through the training set.  [default: 5; alexnet 3]")
    ] = None,
    subset: Annotated[int | None, Option(min=8, metavar="N", help="Train on only this many images.")] = None,
    device: Device = "cpu",
    seed: Annotated[int, Option(min=0, help="Seed of the first network; the others count up.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Train an ensemble on MNIST's digits 1-8, or on your pictures. Run it again to go on after an interruption."""
    from ..model import recipe_for
    from ..model.layers import LAYOUTS
    from ..model.parallel import workers
    from ..model.training import train_ensemble
    from ..stimuli import Labelled

    settings, pictures = recipe_for(architecture, recipe), None
    settings = replace(settings, epochs=epochs or settings.epochs)
    if images:
        pictures = Labelled.prepare(images, LAYOUTS[architecture].side)
        mean, sd = (round(float(value) / 255, 4) for value in (pictures.images.mean(), pictures.images.std()))
        settings = replace(settings, pixel_mean=mean, pixel_sd=sd, shift=SHIFT)
        print(f"{len(pictures.labels):,} pictures of {', '.join(pictures.categories)}")
    trained = train_ensemble(out, range(seed, seed + instances), settings, architecture.value, pictures, subset, device)
    tested = "pictures that it never saw" if images else "clean test digits"
    with workers(jobs, scheduler):
        for done, instance in enumerate(trained, 1):
            print(f"{done}/{instances} {instance.path}: {instance.accuracy:.1%} correct on {tested}")


@app.command()
def simulate(
    out: Annotated[Path, Option(metavar="FILE", help="A new CSV file, with a row for each trial.")],
    ensemble: EnsembleFolder = None,
    noise: Annotated[str, Option(metavar="EASY,DIFFICULT", help="In the units of the ensemble's recipe.")] = "2.3,3.5",
    thresholds: Annotated[str, Option(metavar="SPEED,ACCURACY", help="Of the summed softmax.")] = "3,6",
    images: Annotated[int, Option(min=1, max=800, metavar="N", help="Of each category, at most.")] = 15,
    repeats: Annotated[int, Option(min=1, max=1000, metavar="N", help="Of each image in each condition.")] = 2,
    device: Device = "cpu",
    seed: Annotated[int, Option(min=0, help="Of the noise and the samples.")] = 0,
) -> None:
    """Have each instance do an experiment. Run it again to go on after an interruption."""
    import shutil

    from ..core.errors import InputError
    from ..core.writing import write_file
    from ..model import Ensemble
    from ..model.experiment import Design, simulate_experiment
    from ..trials import DIFFICULTIES
    from ..trials.export import csv_bytes

    try:
        levels = dict(zip(DIFFICULTIES, map(float, noise.split(",")), strict=True))
    except ValueError:
        raise BadParameter("give two numbers, such as 2.3,3.5.", param_hint="--noise") from None
    limits = parse_thresholds(thresholds) or {}
    if not all(0 <= level <= 100 for level in levels.values()) or not all(
        0 < limit <= 100 for limit in limits.values()
    ):
        raise InputError("Give noise from 0 to 100, and thresholds above 0 and up to 100.")
    if out.exists():
        raise InputError(f"{out} exists already. Name a new file with --out.")
    networks = Ensemble.load(ensemble)
    parts = out.with_name(f".{out.name}.howsure-parts")
    design = Design(networks.some_images(images), levels, limits, repeats, seed)
    trials = simulate_experiment(networks, design, device, parts)
    write_file(out, csv_bytes(trials, float_format="%.4f"))
    shutil.rmtree(parts, ignore_errors=True)
    print(trials.groupby(["difficulty", "instruction"])[["correct", "steps"]].mean().round(3).to_string())
    print(f"Wrote {len(trials):,} simulated trials to {out}.")
