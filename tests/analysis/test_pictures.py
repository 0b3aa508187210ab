import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from howsure.analysis import read_dataset
from howsure.analysis.rtnet.pictures import picture_numbers
from howsure.core.advice import Doubt
from howsure.stimuli import ImageSet, Labelled
from howsure.trials import InputError, read_journal
from howsure.trials.dataset import Dataset
from howsure.trials.export import write_confdb, write_csv
from howsure.trials.tables import Scale

NUMBERED = [f"{'faces' if n <= 12 else 'houses'}/{n}.png" for n in range(1, 25)]


def ensemble_of(files):
    """Pictures with these paths, in the order in which they are read from a folder."""
    files = sorted(files)
    labels, categories = pd.factorize(pd.Series([file.partition("/")[0] for file in files]))
    return Labelled(np.zeros((len(files), 28, 28), np.uint8), labels + 1, np.array(categories), np.array(files))


def paired(names, files):
    """The files that are found for a lab's names, of which the first half are of one stimulus."""
    trials = pd.DataFrame({"image": names, "stimulus": np.repeat([1, 2], len(names) // 2)})
    pictures = ensemble_of(files)
    dataset = Dataset(trials, [], [], scales={"": Scale(("a", "b"), 4)})
    return pictures.files[picture_numbers(dataset, pictures) - 1].tolist()


@pytest.mark.parametrize(
    ("names", "files"),
    [
        (["C:\\stim\\Faces\\1.PNG", "houses/1"], ["faces/1.png", "houses/1.png"]),
        (["stimuli/a.jpg", "stimuli/b.jpg"], ["faces/a.png", "houses/b.png"]),
        (["a.png", "a.jpg"], ["faces/a.png", "houses/a.jpg"]),
        (["m0", "m0.5"], ["faces/m0.png", "houses/m0.5.png"]),
        (["Zoe\u0308", "b"], ["faces/Zoë.png", "houses/b.png"]),
        (["7", "10"], ["faces/007.png", "houses/010.png"]),
        (["0", "1", "2", "3"], ["faces/0.png", "faces/1.png", "houses/2.png", "houses/3.png"]),
        (["1", "2", "3", "4"], ["faces/a.png", "faces/b.png", "houses/a.png", "houses/b.png"]),
    ],
)
def test_each_name_finds_its_file(names, files):
    assert paired(names, files) == files


@pytest.mark.parametrize(
    ("names", "files", "cause"),
    [
        (["1.png", "1.png"], ["faces/1.png", "houses/1.png"], "is several"),
        (["m0.5", "b"], ["faces/m0.png", "houses/b.png"], "is none"),
        (["faces/b.png", "houses/a.png"], ["faces/a.png", "houses/b.png"], "is none"),
        (["old/a.png", "new/a.png", "b", "b"], ["faces/a.png", "houses/b.png"], "would both be"),
        (["a", "b", "b", "a"], ["faces/a.png", "houses/b.png"], "do not pair off"),
        (["1", "3"], ["faces/a.png", "houses/b.png"], "numbered from 1 to 2"),
        (["1", "2", "3", "4"], ["faces/2.png", "faces/5.png", "houses/3.png", "houses/4.png"], "could be"),
        (list(map(str, range(1, 25))), [file.replace("/", "/img") for file in NUMBERED], "could be"),
    ],
)
def test_a_pairing_that_is_in_doubt_is_refused(names, files, cause):
    with pytest.raises(InputError, match=cause):
        paired(names, files)


def test_numbers_that_may_be_names_are_refused_and_each_remedy_gives_its_pairing(two_choice_trials, tmp_path):
    trials = two_choice_trials(1, 240)
    trials["image"] = 12 * (trials["stimulus"] - 1) + trials.index % 12 + 1
    trials.to_csv(tmp_path / "trials.csv", index=False)
    pictures = ensemble_of(NUMBERED)
    with pytest.raises(Doubt) as caught:
        picture_numbers(read_dataset([tmp_path / "trials.csv"]), pictures)
    for remedy, order in zip(caught.value.remedies, (NUMBERED, sorted(NUMBERED)), strict=True):
        numbers = picture_numbers(read_dataset([tmp_path / "trials.csv"], **remedy.options), pictures)
        assert pictures.files[numbers - 1].tolist() == [order[number - 1] for number in trials["image"]]


@pytest.fixture
def session(faces_journal, tmp_path):
    """A journal whose pictures had numbers for names, and those pictures."""
    shown = ImageSet.load(faces_journal.with_suffix(".images.npz"))
    numbers = np.arange(1, len(shown.files) + 1)
    names = [sorted(f"{n}.png" for n in numbers[shown.categories == category]) for category in (1, 2)]
    shown = replace(shown, files=np.concatenate(names))
    (tmp_path / "faces.images.npz").write_bytes(shown.to_bytes())
    return shutil.copy(faces_journal, tmp_path / "faces.jsonl"), shown


def test_a_sessions_numbers_are_never_taken_for_names(session, tmp_path):
    journal, shown = session
    folders = np.where(shown.categories == 1, "faces/", "houses/")
    [exported] = write_csv([read_journal(journal)], tmp_path / "trials.csv")
    confdb, _ = write_confdb([read_journal(journal)], tmp_path / "confdb")
    expected = [trial.image for trial in read_journal(journal).trials if trial.phase == "main"]
    for pictures in (Labelled.of_session(shown, 28), ensemble_of(np.char.add(folders, shown.files))):
        for path in (journal, exported, confdb):
            assert picture_numbers(read_dataset([path]), pictures).tolist() == expected


def test_an_ensemble_of_other_pictures_than_the_sessions_is_refused(session):
    journal, shown = session
    pictures = Labelled.of_session(shown, 28)
    renamed = replace(pictures, files=np.char.add("other", pictures.files))
    same_names = replace(pictures, images=np.roll(pictures.images, 1, axis=0))
    for other in (renamed, same_names):
        with pytest.raises(InputError, match="was not trained on the pictures in"):
            picture_numbers(read_dataset([journal]), other)
