"""A pilot study, from whose fits a plan draws its people."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from ...core.advice import option
from ...core.errors import InputError
from ...trials import Protocol
from ...trials.sources import describe_file
from ..results import Result, load


@dataclass(frozen=True)
class Pilot:
    """The saved result of a fit, and the folder that holds it."""

    folder: Path
    result: Result

    @classmethod
    def open(cls, folder: Path) -> Self:
        """Load a result. Raises InputError if there is none, or if it was analysed in parts."""
        result = load(folder)
        if result.provenance["settings"]["by"]:
            raise InputError(
                f"{folder} was analysed by {' and '.join(result.provenance['settings']['by'])}, and a pilot must be "
                f"of one condition. Fit it again without {option('by')}, with {option('select')} or {option('pool')}."
            )
        return cls(folder.parent if folder.is_file() else folder, result)

    @property
    def provenance(self) -> dict[str, Any]:
        return self.result.provenance

    @property
    def inputs(self) -> list[dict[str, str]]:
        """The paths and hashes of its main files, for the plan's provenance."""
        paths = [self.folder / "result.json", self.folder / "fits.csv"]
        return [describe_file(path) for path in paths if path.exists()]

    def fits(self, model: str) -> pd.DataFrame:
        """The rows of `fits` for each person who was fitted with this model."""
        fits = self.result.tables.get("fits", pd.DataFrame(columns=["model", "aic"]))
        rows = fits[(fits["model"] == model) & fits["aic"].notna()]
        if rows.empty:
            raise InputError(
                f"{self.folder} has no fit of {model}. Fit the pilot with it, or plan for other {option('models')}."
            )
        return rows

    def check_scale(self, protocol: Protocol) -> None:
        """Refuse a protocol with another rating scale.

        Nothing says where the pilot's people would put their criteria on it, and power depends on that.
        """
        n_ratings = self.provenance["scales"][""]["n_ratings"]
        if n_ratings != protocol.n_ratings:
            raise InputError(
                f"The pilot has {n_ratings} ratings and the protocol has {protocol.n_ratings}, so the pilot does not "
                f"show how people would use this scale. Plan for a protocol with {n_ratings} ratings "
                f"(`howsure template {protocol.task}` writes one to edit), or leave out {option('pilot')}."
            )
