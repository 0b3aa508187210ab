import numpy as np
import pytest
from PIL import features

from howsure.experiment.lettering import draw_text, find_font
from howsure.trials import InputError


def ink(text, room=(600, 400)):
    return np.array(draw_text(text, find_font(text, ""), 20, room))[..., 3]


def test_a_long_text_is_wrapped_and_shrunk_to_fit():
    page = ink("Насколько вы уверены; πόσο σίγουροι είστε; " * 40)
    assert page.shape[0] <= 400
    assert 500 < page.shape[1] <= 606


@pytest.mark.parametrize("fribidi", [True, False])
def test_hebrew_runs_from_right_to_left(fribidi, monkeypatch):
    if not fribidi:
        monkeypatch.setattr("PIL.ImageFont.core.HAVE_RAQM", False)
        monkeypatch.setattr(features, "check", lambda _: False)
    left, right = np.array_split(ink("ששש" + " " * 9 + "\N{HEBREW LETTER YOD}"), 2, axis=1)
    assert right.sum() > 5 * left.sum() > 0


def test_a_letter_that_would_show_as_a_box_is_refused():
    with pytest.raises(
        InputError, match="DejaVu Sans does not have all the letters of the protocol's text, such as 顔"
    ):
        find_font("顔 face", "DejaVu Sans")
    with pytest.raises(InputError, match="Nonesuch is not installed"):
        find_font("face", "Nonesuch")
