"""The options that `fit` and `live` share."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

Models = Annotated[str, Option(metavar="LIST", help="Strategies by name, with commas; or `strategies`, or `none`.")]
Lapse = Annotated[float, Option(metavar="P", help="Probability of a random choice and rating.")]
Thresholds = Annotated[
    str | None, Option(metavar="SPEED,ACCURACY", help="Fix RTNet's thresholds, such as 3,6, and match noise alone.")
]
Evidence = Annotated[str, Option(metavar="softmax|logits", help="What RTNet sums over steps for confidence.")]
EnsembleFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Weights from `rtnet train`, in place of the shipped ones.")
]
Seed = Annotated[int, Option(min=0, max=2**31, metavar="N", help="Seed of the RTNet simulation and the bootstrap.")]


def parse_thresholds(text: str | None) -> dict[str, float] | None:
    try:
        return dict(zip(("speed", "accuracy"), map(float, text.split(",")), strict=True)) if text else None
    except ValueError:
        raise BadParameter("give two numbers, such as 3,6.", param_hint="--thresholds") from None
