import pytest

from howsure.trials import InputError, load_protocol, load_rig

START = 'version = 1\ntask = "digits"\n'
FACES = 'version = 2\ntask = "faces"\n'


def test_a_file_changes_only_what_it_names(tmp_path):
    (path := tmp_path / "own.toml").write_text(START + '[text]\nchoice = "どの数字"', encoding="utf-8-sig")
    own, default = load_protocol(path), load_protocol("digits")
    assert own.text.choice == "どの数字"
    assert (own.text.confidence, own.timing) == (default.text.confidence, default.timing)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (START + "[timing]\nstimulos = 0.2", "timing.stimulos: there is no such setting .is it timing.stimulus"),
        (START + "[timing]\nstimulus = 300", "timing.stimulus: Input should be less than or equal to 60"),
        (START + "[design]\nblock_length = 50", "block_length must divide the 240 images"),
        (START + "[noise]\neasy = 4", "easy must not have more noise than difficult"),
        (START + "[noise]\neasy = 1,5", "not valid TOML"),
        (START + "[keys]\nconfidence = [1, 2, 2]", "keys.confidence: each may appear only once"),
        (START + "[keys]\nconfidence = ['P', 'q']", "p is taken"),
        (START + "[keys]\nconfidence = ['one', 'two']", "a key is a digit, a letter or"),
        (START + "[counterbalance]\nkeys = true\n[text]\nconfidence = '1 to 4'", "must hold {lowest} and {highest}"),
        (FACES + "[text]\nwelcome = 'Press 1 for a face'", "text.welcome must hold {keys}"),
        (FACES + "[text]\nratings = ['low', 'middle', 'high']", "keys.answer needs 6 keys"),
        (FACES + "[thresholding]\neasy = 87", "thresholding.easy: Input should be less than 1"),
        (FACES + "[thresholding]\ndifficult = 0.5", "must be 0.55 or more"),
        (FACES + "[noise]\neasy = 1", "noise: there is no such setting"),
        (FACES.replace("2", "3"), "for a newer howsure"),
        ("version = 2", "names no task"),
        ('task = "digits"', "version: Field required"),
    ],
)
def test_a_mistake_is_named(text, message, tmp_path):
    (path := tmp_path / "own.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_protocol(path)


def test_a_first_release_protocol_keeps_its_fixed_levels_and_size(tmp_path):
    (path := tmp_path / "own.toml").write_text(START + "[noise]\ndifficult = 2.6")
    own = load_protocol(path)
    assert (own.thresholding.enabled, own.levels, own.stimulus.height) == (False, {"easy": 2, "difficult": 2.6}, 0.2)
    assert load_protocol("digits").thresholding.enabled


def test_a_folder_of_pictures_is_found_from_the_file_and_its_path_is_not_shared(tmp_path):
    (path := tmp_path / "own.toml").write_text(FACES + "[stimulus]\nimages = 'jane-doe/pictures'")
    own = load_protocol(path)
    assert own.stimulus.images == str(tmp_path / "jane-doe" / "pictures")
    assert "jane" not in str(own.shareable())


def test_the_rig_file_is_found_in_the_working_folder_and_checked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_rig().assumed
    (tmp_path / "rig.toml").write_text("version = 1\n[monitor]\ndistance_cm = 57.3")
    assert not load_rig().assumed
    assert load_rig().monitor.centimetres(1) == pytest.approx(1, abs=1e-3)
    (tmp_path / "rig.toml").write_text("version = 1\n[lsl]\npeers = ['a}\\n[x]']")
    with pytest.raises(InputError, match=r"rig\.toml: lsl\.peers\.0"):
        load_rig()
