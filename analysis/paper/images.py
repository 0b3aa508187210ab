"""Image-by-image correlations between each person and the individual model, beside the noise ceiling."""

import numpy as np
import pandas as pd
from tqdm import tqdm

from ...model import Bank
from ..individual.fitting import fit_individuals
from ..individual.person import Variant

N_FOLDS = 5
MEASURES = {"accuracy": "correct", "rt": "rt", "confidence": "confidence"}


def predict_unseen(bank: Bank, trials: pd.DataFrame, model: str, n_ratings: int, variant: Variant) -> pd.DataFrame:
    """For each trial, the measures as predicted by a fit that saw nobody's responses to its image."""
    images = trials.drop_duplicates("image").sort_values(["difficulty", "instruction", "stimulus", "image"])["image"]
    folds = trials["image"].map(pd.Series(np.arange(len(images)) % N_FOLDS, images)).to_numpy()
    predicted = np.empty((len(trials), len(MEASURES)))
    for fold in tqdm(range(N_FOLDS), "Unseen images", leave=False, disable=None):
        fitted = fit_individuals(bank, trials, [model], n_ratings, variant, held := folds == fold)
        accuracy, (errors, correct) = fitted.predicted("accuracy"), fitted.predicted(fitted.rules[model]).T
        predicted[held] = np.column_stack([accuracy, fitted.predicted("rt"), errors + accuracy * (correct - errors)])[
            held
        ]
    return pd.DataFrame(predicted, trials.index, list(MEASURES)).assign(fold=folds)


def image_correlations(trials: pd.DataFrame, predicted: pd.DataFrame) -> pd.DataFrame:
    """Each person's r with the model, and with the mean of the other people: over all images, and within conditions."""
    conditions = ["difficulty", "instruction"]
    keys = [trials["participant"], *(trials[role] for role in conditions), predicted["fold"], trials["image"]]
    tables = []
    for measure, column in MEASURES.items():
        means = pd.DataFrame({"own": trials[column].astype(float), "model": predicted[measure]}).groupby(keys).mean()
        shown = means["own"].groupby("image")
        means["ceiling"] = (shown.transform("sum") - means["own"]) / (shown.transform("size") - 1)
        for scope, levels in (("within condition", ["participant", *conditions]), ("all images", ["participant"])):
            # A fit to the other folds is low wherever this fold is high, so each fold is centred on its own.
            centred = means - means.groupby([*levels, "fold"]).transform("mean")
            products, squares = (
                part.groupby(levels).sum() for part in (centred.mul(centred["own"], axis=0), centred**2)
            )
            varied = squares["own"] > 1e-12  # or the person always gave the same
            r = (products / squares.mul(squares["own"], axis=0) ** 0.5)[varied].groupby("participant").mean()
            tables.append(r[["model", "ceiling"]].reset_index().assign(measure=measure, scope=scope))
    return pd.concat(tables, ignore_index=True)[["participant", "measure", "scope", "model", "ceiling"]]
