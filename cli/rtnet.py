"""`howsure rtnet`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

app = typer.Typer(help="Train RTNet.", no_args_is_help=True)


@app.command()
def train(
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the weights, for `fit --ensemble`.")],
    instances: Annotated[int, Option(min=1, help="Number of networks.")] = 16,
    epochs: Annotated[int | None, Option(min=1, help="Passes through the training set.  [default: 5]")] = None,
    seed: Annotated[int, Option(min=0, help="Seed of the first network; the others count up.")] = 0,
) -> None:
    """Train an ensemble on MNIST's digits 1-8. Run it again to go on after an interruption."""
    from ..model import Recipe
    from ..model.training import train_ensemble

    trained = train_ensemble(out, range(seed, seed + instances), Recipe(epochs=epochs or Recipe.epochs))
    for done, instance in enumerate(trained, 1):
        print(f"{done}/{instances} {instance.path}: {instance.accuracy:.1%} correct on clean test digits")
