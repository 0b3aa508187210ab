"""How the ranking of strategies stands up to the settings that can change it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from tqdm import tqdm

from ...model import SUMMED, Bank, Ensemble, cached_bank
from ...trials import INSTRUCTIONS
from ..rtnet.matching import PAPER_THRESHOLDS
from ..stats.comparison import compare
from .fitting import fit_individuals
from .person import Variant


def robustness(
    ensemble: Ensemble, bank: Bank, trials: pd.DataFrame, models: Sequence[str], n_ratings: int, variant: Variant
) -> pd.DataFrame:
    """The comparison again, with one setting changed at a time."""
    other = next(kind for kind in SUMMED if kind != bank.grid.summed)
    variants = {
        f"summed {other}": ({"summed": other}, {}),
        f"read as {'strengths' if variant.totals else 'totals'}": ({}, {"totals": not variant.totals}),
        "another seed": ({"seed": bank.grid.seed + 1}, {"seed": variant.seed + 1}),
        "thresholds 3 and 6": ({}, {"thresholds": {name: PAPER_THRESHOLDS[name] for name in INSTRUCTIONS}}),
        "no RTs": ({}, {"use_rt": False}),
        "no mixing" if variant.mixing else "mixing": ({}, {"mixing": not variant.mixing}),
        **{f"gain {gain:g}": ({}, {"gain": gain}) for gain in np.round(variant.gain * np.array([2 / 3, 1.5]), 2)},
    }
    tables = []
    for name, (grid, changes) in tqdm(variants.items(), "Other settings", delay=2, leave=False, disable=None):
        evidence = cached_bank(ensemble, bank.images, replace(bank.grid, **grid)) if grid else bank
        fitted = fit_individuals(evidence, trials, models, n_ratings, replace(variant, **changes))
        table = compare(fitted.family(), variant.seed)[["model", "mean_aic", "delta_aic", "ci_low", "ci_high"]]
        tables.append(table.assign(variant=name)[["variant", *table.columns]])
    return pd.concat(tables, ignore_index=True)
