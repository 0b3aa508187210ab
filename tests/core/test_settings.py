import pickle

import pytest
from pydantic import Field, ValidationError, model_validator

from howsure.core.advice import spelt_as_flags
from howsure.core.errors import InputError
from howsure.core.settings import Names, ValidatedSettings


class Example(ValidatedSettings):
    sdt_lapse: float | None = Field(None, ge=0, le=0.5)
    models: Names = ()
    folds: int = 5

    @model_validator(mode="after")
    def _folds_need_models(self):
        if self.folds > 5 and not self.models:
            raise InputError("So many folds need a model.")
        return self


@pytest.mark.parametrize(
    ("given", "as_flags", "message"),
    [
        ({"sdt_lapse": 1.5}, False, "sdt_lapse cannot be 1.5. Give a number that is at least 0 and at most 0.5."),
        ({"sdt_lapse": -1}, True, "--sdt-lapse cannot be -1. Give a number that is at least 0 and at most 0.5."),
        ({"modles": "A"}, False, "There is no setting 'modles'. Did you mean models?"),
        ({"x": 1}, False, "There is no setting 'x'. The settings are: sdt_lapse, models, folds."),
        (
            {"folds": 2.5},
            True,
            "--folds cannot be 2.5. It should be a valid integer, got a number with a fractional part.",
        ),
        ({"folds": 6}, False, "So many folds need a model."),
    ],
)
def test_a_bad_setting_is_named_as_its_user_spells_it(given, as_flags, message):
    with spelt_as_flags(as_flags), pytest.raises(InputError) as raised:
        Example(**given)
    assert str(raised.value) == message


def test_a_string_is_a_list_of_names():
    assert Example(models="SDT, GN").models == Example(models=["SDT", "GN"]).models == ("SDT", "GN")


def test_a_changed_copy_is_checked_and_the_original_stays():
    settings = Example(models="SDT", folds=10)
    assert settings.changed(sdt_lapse=0.1) == Example(models="SDT", folds=10, sdt_lapse=0.1)
    assert pickle.loads(pickle.dumps(settings)) == Example(models="SDT", folds=10)
    with pytest.raises(InputError, match="need a model"):
        settings.changed(models=())
    with pytest.raises(ValidationError, match="frozen"):
        settings.folds = 2
