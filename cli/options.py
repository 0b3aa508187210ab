"""The options that `fit` and `live` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

if TYPE_CHECKING:
    from ..analysis import Settings

Models = Annotated[str, Option(metavar="LIST", help="Strategies by name, with commas; or `strategies`, or `none`.")]
Lapse = Annotated[float | None, Option(metavar="P", help="Probability of a random choice and rating.  [default: 0.05]")]
Thresholds = Annotated[
    str | None, Option(metavar="SPEED,ACCURACY", help="Fix RTNet's thresholds, such as 3,6, and match noise alone.")
]
EnsembleFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Weights from `rtnet train`, in place of the shipped ones.")
]


def settings_from(
    models: str, lapse: float | None, thresholds: str | None, ensemble: Path | None, exclusions: str | None = None
) -> "Settings":
    from ..analysis import Settings
    from ..trials import INSTRUCTIONS

    try:
        fixed = dict(zip(INSTRUCTIONS, map(float, thresholds.split(",")), strict=True)) if thresholds else None
    except ValueError:
        raise BadParameter("give two numbers, such as 3,6.", param_hint="--thresholds") from None
    return Settings(tuple(models.split(",")), exclusions, Settings.lapse if lapse is None else lapse, fixed, ensemble)
