"""How far each model's mean confidence lies from people's, in each of the paper's patterns."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ..families import family_of
from ..stats.behaviour import BY_STIMULUS, OBSERVED
from ..stats.groups import compare_pairs

ANALYSES = {
    "difficulty": ["difficulty"],
    "instruction": ["instruction"],
    "folded_x": ["correct trials", "errors"],
    "digits": list(BY_STIMULUS),
}


def beside_observed(patterns: pd.DataFrame) -> pd.DataFrame:
    """Each predicted mean with the observed one, where the person has such trials."""
    keys, is_observed = ["pattern", "level", "participant"], patterns["source"] == OBSERVED
    observed = patterns.loc[is_observed, [*keys, "confidence"]].rename(columns={"confidence": "observed"})
    pairs = (
        patterns[~is_observed].rename(columns={"source": "model", "confidence": "predicted"}).merge(observed, on=keys)
    )
    return pairs.assign(family=pairs["model"].map(family_of)).dropna()


def squared_errors(pairs: pd.DataFrame) -> pd.DataFrame:
    """The mean over people of their summed squared error, and a paired t test against the family's least."""
    rows = []
    for analysis, patterns in ANALYSES.items():
        for family, cells in pairs[pairs["pattern"].isin(patterns)].groupby("family", sort=False):
            squares = (cells["predicted"] - cells["observed"]) ** 2
            sums = squares.groupby([cells["participant"], cells["model"]]).sum().unstack()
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
    """Observed on predicted confidence for each person and digit, with a random intercept for the digit."""
    import warnings

    from statsmodels.regression.mixed_linear_model import MixedLM  # slow to import
    from statsmodels.tools.sm_exceptions import ConvergenceWarning

    rows = []
    for (pattern, family, model), cells in pairs[pairs["pattern"].isin(BY_STIMULUS)].groupby(
        ["pattern", "family", "model"]
    ):
        design = np.column_stack([np.ones(len(cells)), cells["predicted"]])
        # It warns whenever the digits' variance is small, which is no fault here.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fit = MixedLM(cells["observed"].to_numpy(), design, cells["level"].to_numpy()).fit(
                reml=False, method="powell"
            )
        r = np.corrcoef(fit.fittedvalues, cells["observed"])[0, 1]
        rows.append((str(pattern).removeprefix("stimulus, "), family, model, len(cells), *fit.fe_params, r, fit.aic))
    table = pd.DataFrame(rows, columns=["trials", "family", "model", "n", "intercept", "slope", "r", "aic"])
    rivals, z, error = table.groupby(["trials", "family"]), np.arctanh(table["r"]), (table["n"] - 3) ** -0.5
    lead = (np.arctanh(rivals["r"].transform("max")) - z) / (np.sqrt(2) * error)  # as independent correlations
    table = table.assign(r_low=np.tanh(z - 1.96 * error), r_high=np.tanh(z + 1.96 * error), z=lead, p=2 * ndtr(-lead))
    table["delta_aic"] = table["aic"] - rivals["aic"].transform("min")
    return table.sort_values(["trials", "family", "delta_aic"], ignore_index=True)
