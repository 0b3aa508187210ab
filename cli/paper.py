"""`howsure paper`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from .options import EnsembleFolder, Evidence, Lapse, Seed, Thresholds, parse_thresholds
from .rtnet import Device


def paper(
    out: Annotated[Path, Option(metavar="DIR", help="Write the figures and their tables to this folder.")] = Path(
        "paper"
    ),
    lapse: Lapse = 0.05,
    thresholds: Thresholds = None,
    evidence: Evidence = "softmax",
    ensemble: EnsembleFolder = None,
    seed: Seed = 0,
    device: Device = "cpu",
) -> None:
    """Download the data of Shekhar et al. 2025, and make each of its analyses."""
    from ..analysis import Settings
    from ..analysis.paper import reproduce

    settings = Settings(
        lapse=lapse, thresholds=parse_thresholds(thresholds), evidence=evidence, ensemble=ensemble, seed=seed
    )
    page = reproduce(out, settings, device)
    print(f"Figures and tables: {page}")
