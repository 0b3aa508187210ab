"""What users stored with a released version still opens. Never rewrite a file in `fixtures`."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from howsure.analysis import Settings, analyse, read_dataset
from howsure.analysis.inputs.exclusions import load_rules
from howsure.analysis.neural import report as decoding_report
from howsure.analysis.neural import result as decoding
from howsure.analysis.pipeline.provenance import RESULT_VERSION
from howsure.analysis.planning import PlanSettings
from howsure.analysis.planning import result as planning
from howsure.analysis.planning.pilot import Pilot
from howsure.analysis.planning.two_choice import TwoChoicePopulation
from howsure.analysis.report import output
from howsure.trials import load_protocol, load_rig, read_journal
from howsure.trials.protocol import parse_protocol
from howsure.trials.records import JOURNAL_VERSION

FIXTURES = Path(__file__).parent / "fixtures"


def test_every_journal_version_has_a_fixture_that_opens_whole():
    journals = {path: read_journal(path) for path in FIXTURES.rglob("*.jsonl")}
    assert {session.header.version for session in journals.values()} == set(range(1, JOURNAL_VERSION + 1))
    for path, session in journals.items():
        assert (len(session.records), session.unreadable) == (len(path.read_bytes().splitlines()), 0)


def test_settings_files_keep_their_meaning():
    old, digits, faces = (load_protocol(str(FIXTURES / "settings" / f"{n}.toml")) for n in ("v1", "digits", "faces"))
    assert (old.thresholding.enabled, old.levels) == (False, {"easy": 1.5, "difficult": 3.0})
    assert (digits.design.images_per_digit, digits.thresholding.easy, digits.n_ratings) == (15, 0.81, 4)
    assert (faces.design.blocks, faces.timing.stimulus, faces.n_ratings) == (8, 0.3, 2)
    assert not load_rig(FIXTURES / "settings" / "rig.toml").lsl.require_recorder
    assert load_rules(FIXTURES / "settings" / "exclusions.toml").trials.max_rt == 1.5


@pytest.mark.parametrize(
    ("name", "version", "prepare"),
    [
        ("result", RESULT_VERSION, output.prepare_folder),
        ("decoding", decoding.VERSION, decoding_report.LAYOUT.prepare),
        ("plan", planning.VERSION, planning.LAYOUT.prepare),
    ],
)
def test_the_current_results_have_a_fixture_and_all_are_known_as_ours(name, version, prepare, tmp_path):
    assert (FIXTURES / f"{name}_v{version}").is_dir()
    for stored in FIXTURES.glob(f"{name}_v*"):
        folder = shutil.copytree(stored, tmp_path / stored.name)
        assert prepare(folder) == sorted(path.name for path in stored.iterdir())


def test_a_stored_result_serves_as_a_pilot_and_its_columns_are_still_written(two_choice_trials, tmp_path):
    stored = FIXTURES / "result_v3"
    three_ratings = {"keys": {"answer": list("123456")}, "text": {"ratings": ["low", "middle", "high"]}}
    protocol = parse_protocol({"version": 2, "task": "faces"} | three_ratings, "The pilot's protocol")
    population = TwoChoicePopulation.of(protocol, ("SDT", "RCE"), Pilot.open(stored), PlanSettings())
    fitted = pd.read_csv(stored / "fits.csv").query("model == 'SDT'")
    assert list(population.kinds[0].parameters["d_1"]) == pytest.approx(list(fitted["d_1"]), abs=1e-12)
    two_choice_trials().to_csv(tmp_path / "trials.csv")
    result = analyse(read_dataset([tmp_path / "trials.csv"]), Settings(("SDT", "RCE", "ITGcm")))
    for path in stored.glob("*.csv"):
        assert set(pd.read_csv(path)) - {"simulated"} <= set(getattr(result, path.stem))
    assert set(json.loads((stored / "result.json").read_text())) - {"files", "methods"} <= set(result.provenance)
