"""Image-by-image correlations between each person and the individual model, beside the noise ceiling."""

import numpy as np
import pandas as pd
from tqdm import tqdm

from ...model import Bank
from ..individual.fitting import fit_individuals
from ..individual.variant import Variant

N_FOLDS = 5
MEASURES = {"accuracy": "correct", "rt": "rt", "confidence": "confidence"}  # and their columns of trials
_CONDITIONS = ["difficulty", "instruction"]


def predict_unseen(bank: Bank, trials: pd.DataFrame, model: str, n_ratings: int, variant: Variant) -> pd.DataFrame:
    """Predict each trial from a fit that saw nobody's responses to its image.

    Args:
        bank: The network's runs on every image.
        trials: Everyone's.
        model: The name of one model of the individual family.
        n_ratings: The number of points on the scale of confidence.
        variant: The settings of the fit.

    Returns:
        A row for each trial: the probability of being correct (`accuracy`), the expected `rt` and `confidence`, and
        the `fold` in which its image was held out.
    """
    # Images are dealt in this order, so that each fold has every condition and digit alike.
    images = trials.drop_duplicates("image").sort_values([*_CONDITIONS, "stimulus", "image"])["image"]
    fold_of_image = pd.Series(np.arange(len(images)) % N_FOLDS, images)
    folds = trials["image"].map(fold_of_image).to_numpy()
    predicted = np.empty((len(trials), len(MEASURES)))
    for fold in tqdm(range(N_FOLDS), "Unseen images", leave=False, disable=None):
        held_out = folds == fold
        fitted = fit_individuals(bank, trials, [model], n_ratings, variant, held_out)
        accuracy = fitted.predicted_accuracy()
        rating_if_wrong, rating_if_correct = fitted.predicted_ratings(model).T
        confidence = rating_if_wrong + accuracy * (rating_if_correct - rating_if_wrong)
        measures = np.column_stack([accuracy, fitted.predicted_rt(), confidence])
        predicted[held_out] = measures[held_out]
    return pd.DataFrame(predicted, trials.index, list(MEASURES)).assign(fold=folds)


def image_correlations(trials: pd.DataFrame, predicted: pd.DataFrame) -> pd.DataFrame:
    """Correlate each person's mean for each image with the model's, and with the other people's.

    Args:
        trials: Everyone's.
        predicted: From `predict_unseen`.

    Returns:
        A row for each `participant`, `measure` and `scope`, which is "all images" or "within condition" (a mean of the
        conditions' correlations). `model` is r with the model, and `ceiling` is r with the mean of the other people.
    """
    cell = [trials["participant"], trials["difficulty"], trials["instruction"], predicted["fold"], trials["image"]]
    scopes = {"within condition": ["participant", *_CONDITIONS], "all images": ["participant"]}
    tables = []
    for measure, column in MEASURES.items():
        values = pd.DataFrame({"own": trials[column].astype(float), "model": predicted[measure]})
        means = values.groupby(cell).mean()
        by_image = means["own"].groupby("image")
        means["ceiling"] = (by_image.transform("sum") - means["own"]) / (by_image.transform("size") - 1)
        for scope, within in scopes.items():
            r = _correlations(means, within).groupby("participant").mean()
            tables.append(r.reset_index().assign(measure=measure, scope=scope))
    return pd.concat(tables, ignore_index=True)[["participant", "measure", "scope", "model", "ceiling"]]


def _correlations(means: pd.DataFrame, within: list[str]) -> pd.DataFrame:
    """Pearson's r of the column `own` with `model` and with `ceiling`, in each group of these levels of the index."""
    # A fit to the other folds is low wherever this fold is high, so each fold is centred on its own.
    centred = means - means.groupby([*within, "fold"]).transform("mean")
    products = centred.mul(centred["own"], axis=0).groupby(within).sum()
    squares = (centred**2).groupby(within).sum()
    r = products / squares.mul(squares["own"], axis=0) ** 0.5
    varied = squares["own"] > 1e-12  # or the person always gave the same
    return r.loc[varied, ["model", "ceiling"]]
