"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

OneTask = Annotated[str | None, Option(metavar="NAME", help="Take only the sessions of this task, such as faces.")]
DataFolder = Annotated[Path, Option(metavar="DIR", help="Keep the journals in this folder.")]
RigFile = Annotated[
    Path | None,
    Option(metavar="FILE", help="Read this room's equipment from this file.  [default: rig.toml, if there is one]"),
]

Models = Annotated[
    str | None,
    Option(
        metavar="LIST",
        help="Fit these models or families, joined by commas. The built-in families are individual, strategies, sdt "
        "and nchoice, and none fits no model.  [default: those that suit the data]",
    ),
]
Lapse = Annotated[
    float,
    Option(metavar="P", help="The strategies and nchoice allow a random choice and rating with this probability."),
]
Thresholds = Annotated[
    str | None,
    Option(metavar="SPEED,ACCURACY", help="Fix RTNet's two thresholds, such as 3,6, and match only its noise."),
]
Evidence = Annotated[
    str, Option(metavar="softmax|logits", help="RTNet sums this output over its steps, as the evidence for confidence.")
]
NetworkName = Annotated[
    str, Option(metavar="NAME", help="This observer network supplies the evidence for the strategies.")
]
EnsembleFolder = Annotated[
    Path | None,
    Option(metavar="DIR", help="Use the weights that `rtnet train` wrote here, in place of the shipped ones."),
]
Seed = Annotated[
    int, Option(min=0, max=2**31, metavar="N", help="Seed the simulation of RTNet, the bootstrap and the folds.")
]
Jobs = Annotated[int | None, Option(min=1, max=4096, metavar="N", help="Use this many cores.  [default: all]")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster at this address, and not on this machine.")
]

Bands = Annotated[
    str, Option(metavar="LOW-HIGH,...|voltage", help="Decode the power in these bands, in Hz, or the plain voltage.")
]
Window = Annotated[
    str, Option(metavar="START,END", help="Decode between these times, in seconds from the onset of the stimulus.")
]
Reference = Annotated[
    str,
    Option(
        metavar="auto|average|none|NAMES",
        help="Subtract this reference from each channel. auto takes the average if there are 16 channels or more, "
        "and otherwise none.",
    ),
]
BadChannels = Annotated[
    str | None, Option(metavar="NAMES", help="Leave out these channels, beside those that are found to be bad.")
]
KeptChannels = Annotated[
    str | None, Option(metavar="NAMES", help="Decode these channels, even if they would be left out.")
]
Events = Annotated[
    str | None,
    Option(metavar="A,B", help="These markers stand for the two stimuli. Join several for one stimulus with +."),
]


def _two_numbers(text: str, separator: str, option: str, form: str) -> tuple[float, float]:
    """`form` tells the user what `option` takes, if the text is something else."""
    try:
        first, second = text.split(separator)
        return float(first), float(second)
    except ValueError:
        raise BadParameter(f"give {form}.", param_hint=option) from None


def parse_models(text: str | None) -> tuple[str, ...] | None:
    """Return the names in `--models`, or None if it was not given."""
    return None if text is None else tuple(text.split(","))


def parse_thresholds(text: str | None) -> dict[str, float] | None:
    """Return the threshold for each instruction in `--thresholds`, or None if it was not given."""
    if not text:
        return None
    speed, accuracy = _two_numbers(text, ",", "--thresholds", "two numbers, such as 3,6")
    return {"speed": speed, "accuracy": accuracy}


def parse_bands(text: str) -> tuple[tuple[float, float], ...]:
    """Return the low and the high edge of each band in `--band`, in Hz. Plain voltage has no band."""
    if text.lower() == "voltage":
        return ()
    form = "LOW-HIGH in Hz, such as 80-120, or voltage"
    return tuple(_two_numbers(band, "-", "--band", form) for band in text.split(","))


def parse_window(text: str) -> tuple[float, float]:
    """Return the start and the end in `--window`, in seconds."""
    return _two_numbers(text, ",", "--window", "START,END in seconds, such as --window=-0.2,1")


def parse_names(text: str | None) -> tuple[str, ...]:
    """Return the names between the commas, exactly as they were typed. No text gives no names."""
    return tuple(text.split(",")) if text else ()


def parse_list(text: str | None) -> list[str] | None:
    """Return the items between the commas, or None if there is no text."""
    return text.split(",") if text else None


def parse_pair(text: str, option: str, form: str) -> tuple[str, str]:
    """Return the two sides of NAME=VALUE. `form` tells the user what `option` takes, if the text is something else."""
    name, _, value = text.partition("=")
    if not (name.strip() and value):
        raise BadParameter(f"give {form}.", param_hint=option)
    return name.strip(), value
