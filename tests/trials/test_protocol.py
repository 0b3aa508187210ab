import pytest

from howsure.trials import InputError, load_protocol

START = 'version = 1\ntask = "digits"\n'


def test_a_file_changes_only_what_it_names(tmp_path):
    (path := tmp_path / "own.toml").write_text(START + '[text]\nchoice = "どの数字"', encoding="utf-8-sig")
    own, default = load_protocol(path), load_protocol("digits")
    assert own.text.choice == "どの数字"
    assert (own.text.confidence, own.timing) == (default.text.confidence, default.timing)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + "[timing]\nstimulos = 0.2", "timing.stimulos: there is no such setting"),
        (START + "[timing]\nstimulus = 300", "timing.stimulus: Input should be less than or equal to 60"),
        (START + "[design]\nblock_length = 50", "block_length must divide the 240 images"),
        (START + "[noise]\neasy = 4", "easy must not have more noise than difficult"),
        (START + "[noise]\neasy = 1,5", "not valid TOML"),
        ('task = "digits"', "version: Field required"),
    ],
)
def test_a_mistake_is_named(text, message, tmp_path):
    (path := tmp_path / "own.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_protocol(path)
