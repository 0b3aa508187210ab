"""The benchmark that compares forms of the normals, which is otherwise run only on a GPU."""

from dataclasses import replace

import numpy as np
import pandas as pd
from normals import OF_POSTERIOR, fit_all

from howsure.model import Ensemble, Grid
from howsure.model.experiment import ExperimentDesign, simulate_experiment


def test_an_observer_who_rates_by_top2diff_is_fitted_by_it_under_every_form(tmp_path, monkeypatch):
    monkeypatch.setenv("HOWSURE_CACHE", str(tmp_path))
    shipped = Ensemble.load()
    ensemble = replace(shipped, instances=shipped.instances[:1])
    design = ExperimentDesign(
        images=ensemble.some_images(10), noise={"difficult": 3.5}, thresholds={"speed": 3}, repeats=12
    )
    trials = simulate_experiment(ensemble, design)
    ranked = np.sort(trials.filter(like="evidence_"))
    trials["confidence"] = 1 + pd.qcut(ranked[:, -1] - ranked[:, -2], 4, labels=False)

    _, gaps = fit_all(ensemble, trials, Grid(noise=(3.5,), thresholds=(3,), trials=8000))

    summed_softmax = gaps[gaps["summed"] == "softmax"]
    assert (summed_softmax["Top2Diff"] == 0).all()
    assert (summed_softmax[list(OF_POSTERIOR)] > 0).all(axis=None)
