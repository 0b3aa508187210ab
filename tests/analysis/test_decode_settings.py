"""What a user may choose about decoding, and what the result records of it."""

import json

import pytest

from howsure.analysis.neural import DecodeSettings, decode, write_decoded
from howsure.analysis.neural.simulation import Patient, simulate_features
from howsure.core.advice import option, spelt_as_flags
from howsure.core.errors import InputError


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"bands": [(120, 80)]}, "The band from 120 to 80 Hz cannot be used"),
        ({"window": (0.2, 1)}, "window cannot run from 0.2 to 1 s"),
        ({"folds": 2}, "folds cannot be 2. Give 3 to 50 folds"),
        ({"permutations": 5}, "permutations cannot be 5. Give 20 to 10,000"),
        ({"reject": 1}, "reject cannot be 1. Give 2 or more"),
        ({"cost": float("nan")}, "cost cannot be nan"),
        ({"line": 5}, "line cannot be 5. Give a number that is at least 10 and at most 400"),
        ({"events": ["face", "face"]}, "events takes the markers of two stimuli"),
        ({"bad": "Cz", "keep": "cz"}, "cz is given to both keep and bad"),
        ({"permutation": 20}, "Did you mean permutations"),
    ],
)
def test_a_setting_that_cannot_be_used_is_refused_under_its_name_in_python(given, message):
    with spelt_as_flags(False), pytest.raises(InputError, match=message):
        DecodeSettings(**given)


def test_a_string_names_channels_and_is_not_taken_for_its_letters():
    assert DecodeSettings(bad="Cz,Pz").bad == ("Cz", "Pz")


def test_advice_on_bands_is_spelt_as_the_command_takes_it():
    assert option("bands", ((8.0, 12.0), (80.0, 120.0))) == "--band 8-12,80-120"
    assert option("bands", ()) == "--band voltage"


def test_the_result_and_its_methods_state_the_settings_and_the_constants(tmp_path):
    settings = DecodeSettings(bands=[(8, 12), (30, 70)], folds=4, permutations=0)
    result = decode([simulate_features(Patient(), n_trials=60, n_channels=4, step=0.3)], settings)
    page = write_decoded(result, tmp_path).read_text(encoding="utf-8")
    stored = json.loads((tmp_path / "result.json").read_text())
    assert DecodeSettings(**stored["settings"]) == settings
    assert set(stored["constants"]["halfway_alpha"]) == {"balance", "congruent"}
    assert "log power at 8-12, 30-70 Hz" in page
    assert "in 4 stratified folds" in page
    assert "permutations." not in page
