"""How far each model's mean confidence lies from people's, in each of the paper's patterns."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ..families import family_of
from ..stats.behaviour import BY_STIMULUS, OBSERVED
from ..stats.groups import compare_pairs

ANALYSES = {  # the patterns that each one adds up
    "difficulty": ["difficulty"],
    "instruction": ["instruction"],
    "folded_x": ["correct trials", "errors"],
    "digits": list(BY_STIMULUS),
}


def beside_observed(patterns: pd.DataFrame) -> pd.DataFrame:
    """Set each predicted mean rating beside the observed one, wherever the person has such trials.

    Args:
        patterns: A result's `patterns.csv`.

    Returns:
        A row for each `pattern`, `level`, `model` and `participant`, with `predicted`, `observed` and the `family`.
    """
    cell = ["pattern", "level", "participant"]
    is_observed = patterns["source"] == OBSERVED
    observed = patterns.loc[is_observed, [*cell, "confidence"]].rename(columns={"confidence": "observed"})
    predicted = patterns[~is_observed].rename(columns={"source": "model", "confidence": "predicted"})
    pairs = predicted.merge(observed, on=cell)
    return pairs.assign(family=pairs["model"].map(family_of)).dropna()


def squared_errors(pairs: pd.DataFrame) -> pd.DataFrame:
    """Compare the models by each person's sum of (predicted - observed)^2 over the cells of an analysis.

    Args:
        pairs: From `beside_observed`.

    Returns:
        A row for each `analysis`, `family` and `model`. `sse` is the mean of those sums over people. `t`, `df` and `p`
        are of a paired test `against` the family's model with the least.
    """
    rows = []
    for analysis, patterns in ANALYSES.items():
        for family, cells in pairs[pairs["pattern"].isin(patterns)].groupby("family", sort=False):
            squares = (cells["predicted"] - cells["observed"]) ** 2
            sums = squares.groupby([cells["participant"], cells["model"]]).sum().unstack()  # [person, model]
            means = sums.mean().sort_values(kind="stable")
            best = means.index[0]
            for model, mean in means.items():
                row = {"analysis": analysis, "family": family, "model": model, "sse": mean, "against": best}
                test = compare_pairs(sums[str(model)], sums[best])
                if test:
                    row |= {"t": test.t, "df": test.df, "p": test.p}
                rows.append(row)
    return pd.DataFrame(rows, columns=["analysis", "family", "model", "sse", "against", "t", "df", "p"])


def mixed_models(pairs: pd.DataFrame) -> pd.DataFrame:
    """Regress observed on predicted confidence over people and digits, with a random intercept for each digit.

    Args:
        pairs: From `beside_observed`.

    Returns:
        A row for each kind of `trials` (correct or errors), `family` and `model`, with the best first. `r` is the
        correlation of the regression's fitted values with the observed ones, and `r_low` and `r_high` are its 95%
        interval. `z` and `p` compare it with the family's highest r, and `delta_aic` is above the family's least.
    """
    rows = []
    by_stimulus = pairs[pairs["pattern"].isin(BY_STIMULUS)]
    for (pattern, family, model), cells in by_stimulus.groupby(["pattern", "family", "model"]):
        trials = str(pattern).removeprefix("stimulus, ")
        rows.append({"trials": trials, "family": family, "model": model} | _mixed_model(cells))
    table = pd.DataFrame(rows, columns=["trials", "family", "model", "n", "intercept", "slope", "r", "aic"])
    rivals = table.groupby(["trials", "family"])
    highest_r = rivals["r"].transform("max")
    least_aic = rivals["aic"].transform("min")

    # Fisher's z = atanh(r) is nearly normal, with a standard error of 1 / sqrt(n - 3).
    fisher_z = np.arctanh(table["r"])
    error = (table["n"] - 3) ** -0.5
    table["r_low"] = np.tanh(fisher_z - 1.96 * error)
    table["r_high"] = np.tanh(fisher_z + 1.96 * error)
    table["z"] = (np.arctanh(highest_r) - fisher_z) / (np.sqrt(2) * error)  # as for independent correlations
    table["p"] = 2 * ndtr(-table["z"])
    table["delta_aic"] = table["aic"] - least_aic
    return table.sort_values(["trials", "family", "delta_aic"], ignore_index=True)


def _mixed_model(cells: pd.DataFrame) -> dict[str, float]:
    """Fit observed = intercept + slope * predicted + the digit's own intercept, by maximum likelihood."""
    from statsmodels.regression.mixed_linear_model import MixedLM  # slow to import
    from statsmodels.tools.sm_exceptions import ConvergenceWarning

    predictors = np.column_stack([np.ones(len(cells)), cells["predicted"]])
    regression = MixedLM(cells["observed"].to_numpy(), predictors, groups=cells["level"].to_numpy())
    # It warns whenever the digits' variance is small, which is no fault here.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = regression.fit(reml=False, method="powell")
    intercept, slope = fit.fe_params
    r = np.corrcoef(fit.fittedvalues, cells["observed"])[0, 1]
    return {"n": len(cells), "intercept": intercept, "slope": slope, "r": r, "aic": fit.aic}
