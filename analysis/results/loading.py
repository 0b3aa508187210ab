"""Reading a result back from its folder, whichever release saved it."""

import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.errors import InputError
from ...core.labels import column_names, listed
from ..families import FAMILIES
from ..pipeline.levels import ALWAYS_PRESENT
from ..pipeline.provenance import RESULT_VERSION
from ..report.output import FORMAT
from ..verdicts.verdict import Verdict, verdict_table
from .columns import from_text, guess_dtype, unguarded, with_plain_dtypes
from .result import Result

OLDEST_VERSION = 3
# Versions 3 and 4 do not state their dtypes. These columns are text, although they may be blank or look like numbers.
_TEXT_COLUMNS = (
    *("participant", "difficulty", "instruction", "note", "left_out_because", "reason"),
    *("winner", "tied", "rejected", "tied_with", "lenient_settings", "largest_miss"),
)


def load(folder: Path | str) -> Result:
    """Read the result that `Result.save`, `howsure fit` or `howsure live` wrote.

    Args:
        folder: The result's folder, or its `result.json`.

    Returns:
        A result that equals the one that was saved. One from an earlier release has that release's numbers.

    Raises:
        InputError: If the folder holds no result of a fit, or one that is damaged or too old to be a `Result`.
    """
    folder = Path(folder)
    if folder.name == "result.json" and folder.is_file():
        folder = folder.parent
    provenance = _read_provenance(folder)
    try:
        files = provenance.pop("files")
        dtypes = provenance.pop("dtypes", {})
        factors = column_names(provenance["settings"]["by"])  # version 3 has one name, or None
        provenance["settings"]["by"] = list(factors)
        names = [file.removesuffix(".csv") for file in files if file.endswith(".csv") and Path(file).name == file]
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{folder / 'result.json'} is damaged. Restore it, or fit the data again.") from None

    tables = {}
    for name in names:
        text_columns = [*_TEXT_COLUMNS, *factors, *(f"by_{factor}" for factor in factors)]
        if name == "patterns":  # in `conditions`, a level is the amount of noise
            text_columns.append("level")
        tables[name] = _read_table(folder / f"{name}.csv", dtypes.get(name, {}), text_columns)
    if provenance["version"] == 3 and "participants" in tables and "verdicts" not in tables:
        tables |= _added_since_version_3(tables, provenance)
    missing = [f"{name}.csv" for name in ALWAYS_PRESENT if name not in tables]
    if missing:
        raise InputError(
            f"{folder / 'result.json'} does not list {listed(missing)}. Restore it, or fit the data again."
        )
    return Result.of(tables, provenance)


def _read_provenance(folder: Path) -> dict[str, Any]:
    """What `result.json` holds, if it is of a fit and of a version that can be read."""
    path = folder / "result.json"
    if not path.is_file():
        raise InputError(
            f"{folder} is no folder with a result.json. Give the folder that a result was saved in. "
            "To analyse trials, call howsure.fit."
        )
    try:
        provenance = json.loads(path.read_bytes())
    except ValueError:
        raise InputError(f"{path} is damaged. Restore it, or fit the data again.") from None
    by_hand = "Its tables are plain CSV files, which pandas.read_csv opens"
    if not isinstance(provenance, dict) or provenance.get("format") != FORMAT:
        raise InputError(f"{folder} does not hold the result of a fit, and only those can be loaded. {by_hand}.")
    version = provenance.get("version")
    if not isinstance(version, int) or version > RESULT_VERSION:
        raise InputError(f"{folder} was written by a later howsure (version {version} of its format). Upgrade howsure.")
    if version < OLDEST_VERSION:
        raise InputError(
            f"{folder} has version {version} of the result's format, which lacks tables that a Result needs. "
            f"{by_hand}. For a Result, give howsure.fit the files that its result.json lists under 'inputs'."
        )
    return provenance


def _read_table(path: Path, dtypes: Mapping[str, str], text_columns: Collection[str]) -> pd.DataFrame:
    """Every cell is first read as text, so that the IDs "007" and "NA" stay as they are."""
    try:
        text = pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")
        text = text.drop(columns="simulated", errors="ignore").rename(columns=unguarded)  # provenance says that
        lost = [name for name in dtypes if name not in text and name != "simulated"]
        if lost:
            raise ValueError(f"it has no column {lost[0]}")
        columns = {}
        for name, column in text.items():
            columns[name] = from_text(column, dtypes.get(str(name)) or guess_dtype(column, text_columns))
    except FileNotFoundError:
        raise InputError(f"{path} is missing from its result. Restore it, or fit the data again.") from None
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} has been changed ({error}). Restore it, or fit the data again.") from None
    return pd.DataFrame(columns)


def _added_since_version_3(
    tables: Mapping[str, pd.DataFrame], provenance: Mapping[str, Any]
) -> dict[str, pd.DataFrame]:
    """The tables that version 3 lacks, in whole or in part. They say what it did, and nothing is worked out anew."""
    # Its group was everybody who was included.
    participants = tables["participants"]
    added = {"participants": participants.assign(in_group=participants["included"], left_out_because="")}
    for name in ("contrasts", "ratios"):
        if name in tables:
            added[name] = tables[name].assign(n_first=np.nan, n_second=np.nan)

    factors = provenance["settings"]["by"]
    reason = (
        f"No model is named, because howsure {provenance['software']['howsure']}, which saved this result, did not "
        "check its models. Fit the data again for a verdict."
    )
    comparison = tables.get("comparison", pd.DataFrame(columns=["family", *factors]))
    # The headline leaves the families of strategies to the one overall answer, so they need that question too.
    of_strategies = comparison["family"].isin([name for name, family in FAMILIES.items() if family.estimator])
    comparison = pd.concat([comparison[of_strategies].assign(family="strategy"), comparison], ignore_index=True)
    verdicts = verdict_table(Verdict(question=family, reason=reason) for family in comparison["family"])
    for factor in factors:
        verdicts[f"by_{factor}"] = comparison.get(f"by_{factor}", comparison.get(factor))
    added["verdicts"] = with_plain_dtypes(verdicts.drop_duplicates())
    return added
