"""`live --ensemble`. The monitor runs in this process, so that its evidence banks can be made tiny."""

import json
import shutil

import pandas as pd
import pytest

from howsure.analysis import Settings, analyse, read_dataset
from howsure.analysis.live import following, run
from howsure.cli import app
from howsure.model import Ensemble, Grid
from howsure.model.ensemble import SHIPPED

MODEL = "individual:Top2Diff"


def ensemble_of_one(folder, instance):
    folder.mkdir()
    shutil.copy(sorted(SHIPPED.glob("*.safetensors"))[instance], folder)
    return folder


def test_live_fits_with_the_ensemble_that_it_is_given(howsure, short_protocol, tmp_path, monkeypatch):
    given = ensemble_of_one(tmp_path / "given", 0)
    another = ensemble_of_one(tmp_path / "another", 1)
    short_protocol.write_text(short_protocol.read_text().replace("showings = 1", "showings = 2"))
    data = tmp_path / "data"
    session = howsure.start(
        "run", short_protocol, "--participant", "p1", "--data", data, "--seed", 1, "--simulate", "--no-window"
    )

    monkeypatch.setenv("HOWSURE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Grid, "runs", lambda grid, n_images: 4)
    # These two would last beyond the test.
    monkeypatch.setattr(run.os, "nice", lambda increment: 0, raising=False)
    monkeypatch.setattr(following.gc, "freeze", lambda: None)
    out = tmp_path / "live"
    options = ["--ensemble", given, "--models", MODEL, "--out", out, "--exit-at-end", "--port", 0, "--wait", 90]
    app(["live", *map(str, options)], standalone_mode=False)
    howsure.finish(session)

    def offline_score(ensemble):
        return analyse(read_dataset([data]), Settings(MODEL, ensemble=ensemble)).fits["log_likelihood"].item()

    live_score = pd.read_csv(out / "fits.csv")["log_likelihood"].item()
    assert live_score == pytest.approx(offline_score(given))
    assert live_score != pytest.approx(offline_score(another), abs=0.1)
    assert json.loads((out / "result.json").read_text())["rtnet"]["ensemble_sha256"] == Ensemble.load(given).sha256
