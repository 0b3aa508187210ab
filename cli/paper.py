"""`howsure paper`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from .options import EnsembleFolder, Evidence, Lapse, Seed, Thresholds, parse_thresholds


def paper(
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the figures and their tables.")] = Path("paper"),
    lapse: Lapse = 0.05,
    thresholds: Thresholds = None,
    evidence: Evidence = "softmax",
    ensemble: EnsembleFolder = None,
    seed: Seed = 0,
) -> None:
    """Download the data of Shekhar et al. 2025, and make each of its analyses."""
    from ..analysis import Settings
    from ..analysis.paper import reproduce

    settings = Settings(None, None, lapse, parse_thresholds(thresholds), evidence, ensemble, seed)
    print(f"Figures and tables: {reproduce(out, settings)}")
