"""The options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option


class TaskName(StrEnum):
    digits = "digits"
    faces = "faces"


OneTask = Annotated[TaskName | None, Option(help="Take only this task's sessions.")]
DataFolder = Annotated[Path, Option(metavar="DIR", help="Folder for the journals.")]
RigFile = Annotated[Path | None, Option(metavar="FILE", help="This room's rig file.  [default: rig.toml, if any]")]

Models = Annotated[
    str | None,
    Option(metavar="LIST", help="Names, or individual, strategies, sdt, nchoice, none.  [default: what suits]"),
]
Lapse = Annotated[
    float, Option(metavar="P", help="Probability of a random choice and rating, for strategies and nchoice.")
]
Thresholds = Annotated[
    str | None, Option(metavar="SPEED,ACCURACY", help="Fix RTNet's thresholds, such as 3,6, and match noise alone.")
]
Evidence = Annotated[str, Option(metavar="softmax|logits", help="What RTNet sums over steps for confidence.")]
EnsembleFolder = Annotated[
    Path | None, Option(metavar="DIR", help="Weights from `rtnet train`, in place of the shipped ones.")
]
Seed = Annotated[int, Option(min=0, max=2**31, metavar="N", help="Seed of the RTNet simulation, bootstrap and folds.")]
Jobs = Annotated[int | None, Option(min=1, max=4096, metavar="N", help="Cores to use.  [default: all]")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Of a Dask cluster, to use in their place.")]

Bands = Annotated[str, Option(metavar="LOW-HIGH,...|voltage", help="Power in these bands, in Hz, or plain voltage.")]
Window = Annotated[str, Option(metavar="START,END", help="Seconds from the onset of the stimulus.")]
Reference = Annotated[str, Option(metavar="auto|average|none|NAMES", help="auto averages 16 channels or more.")]
BadChannels = Annotated[str | None, Option(metavar="NAMES", help="Channels to leave out, beside those found.")]
Events = Annotated[str | None, Option(metavar="A,B", help="The markers of the two stimuli; + joins several.")]


def parse_models(text: str | None) -> tuple[str, ...] | None:
    return None if text is None else tuple(text.split(","))


def parse_thresholds(text: str | None) -> dict[str, float] | None:
    try:
        return dict(zip(("speed", "accuracy"), map(float, text.split(",")), strict=True)) if text else None
    except ValueError:
        raise BadParameter("give two numbers, such as 3,6.", param_hint="--thresholds") from None


def parse_list(text: str | None) -> list[str] | None:
    return text.split(",") if text else None


def parse_pair(text: str, option: str, form: str) -> tuple[str, str]:
    name, _, value = text.partition("=")
    if not (name.strip() and value):
        raise BadParameter(f"give {form}.", param_hint=option)
    return name.strip(), value
