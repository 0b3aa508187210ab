"""How the ranking of strategies stands up to the settings that can change it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from tqdm import tqdm

from ...model import Bank, Grid, ObserverNetwork, cached_bank
from ...trials import INSTRUCTIONS
from ..rtnet.matching import PAPER_THRESHOLDS
from ..stats.comparison import compare
from .fitting import fit_individuals
from .variant import Variant

GAIN_FACTORS = (2 / 3, 1.5)
_COLUMNS = ["variant", "model", "mean_aic", "delta_aic", "ci_low", "ci_high"]


def robustness(
    network: ObserverNetwork, bank: Bank, trials: pd.DataFrame, models: Sequence[str], n_ratings: int, variant: Variant
) -> pd.DataFrame:
    """Return `robustness.csv`: the comparison of the models again, with one setting changed at a time.

    Args:
        network: The observer, which supplies any other bank.
        bank: The one that the reported fit used.
        trials: As for `fit_individuals`, without any that are held out.
        models: Names such as "individual:PE".
        n_ratings: The number of points on the scale.
        variant: That of the reported fit.
    """
    changes = list(_changes(bank.grid, variant))
    tables = []
    for name, grid, changed in tqdm(changes, "Other settings", delay=2, leave=False, disable=None):
        changed_bank = bank if grid == bank.grid else cached_bank(network, bank.images, grid)
        fitted = fit_individuals(changed_bank, trials, models, n_ratings, changed, predict_ratings=False)
        comparison = compare(fitted.family(), variant.seed)
        tables.append(comparison.assign(variant=name)[_COLUMNS])
    return pd.concat(tables, ignore_index=True)


def _changes(grid: Grid, variant: Variant) -> Iterator[tuple[str, Grid, Variant]]:
    """Each change's name, with the grid and the variant that it gives."""
    yield f"summed {grid.other_summed}", replace(grid, summed=grid.other_summed), variant
    other_evidence = "strengths" if variant.totals else "totals"
    yield f"read as {other_evidence}", grid, replace(variant, totals=not variant.totals)
    yield "another seed", replace(grid, seed=grid.seed + 1), replace(variant, seed=variant.seed + 1)
    papers = {name: PAPER_THRESHOLDS[name] for name in INSTRUCTIONS}
    yield "thresholds 3 and 6", grid, replace(variant, thresholds=papers)
    yield "no RTs", grid, replace(variant, use_rt=False)
    other_mixing = "no mixing" if variant.mixing else "mixing"
    yield other_mixing, grid, replace(variant, mixing=not variant.mixing)
    for gain in np.round(variant.gain * np.array(GAIN_FACTORS), 2):
        yield f"gain {gain:g}", grid, replace(variant, gain=gain)
