"""Finding each trial's picture among those that a lab's own ensemble was trained on.

A number in the image column can be a file's name, a place in the order in which people count files (1, 2, 10), or a
place in the order in which howsure stores them (1, 10, 2). What howsure wrote is read in the last way. In a lab's own
table, every reading that fits the stimuli must give the same pictures.
"""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from ...core.advice import Doubt, Remedy, option, quoted
from ...core.errors import InputError
from ...stimuli import ImageSet, Labelled
from ...trials.dataset import Dataset
from ...trials.journal import images_path
from .picture_names import PictureName, file_paths, numbers_by_name

MAX_RECODED = 60  # pictures; for more, a remedy that lists them all would be too long to paste
# Columns by which a table is known as the work of `howsure export`, or of `howsure rtnet simulate`.
_OUR_COLUMNS = ({"n_ratings", "simulated"}, {"logits_1", "simulated"})
_BY_NAME = "If the numbers are the files' names"
_AS_COUNTED = "If they count the files in the order 1, 2, 10"
_AS_STORED = "If they count the files in the order 1, 10, 2, as howsure's own sessions do"


def picture_numbers(dataset: Dataset, pictures: Labelled) -> np.ndarray:
    """For each of a dataset's trials, the number from 1 of its picture among an ensemble's.

    Raises:
        InputError: If a trial's picture is not among them, or could be more than one of them.
    """
    trials = dataset.trials
    if "image" not in trials:
        raise InputError(
            "This network needs each trial's picture, and there is no column 'image'. "
            f"Give {option('columns', {'image': 'NAME'})}."
        )
    sessions = [source for source in dataset.inputs if "session" in source]
    for session in sessions:
        if "path" in session:
            _check_shown(images_path(Path(session["path"])), pictures)
    if sessions and len(sessions) < len(dataset.inputs):
        raise InputError("Sessions and tables may number their pictures in different ways. Fit them apart.")

    text_of_trial, texts = trials["image"].astype(str).factorize()
    are_numbers = all(text.isdecimal() for text in texts)
    columns = {str(name).lower() for name in dataset.whole.columns}
    if not are_numbers:
        numbers = numbers_by_name(list(texts), pictures)
    elif sessions or any(ours <= columns for ours in _OUR_COLUMNS):
        numbers = [int(text) for text in texts]
    else:
        numbers = _only_reading(list(texts), text_of_trial, dataset, pictures)
    of_trials = np.array(numbers)[text_of_trial]
    check_numbers(of_trials, trials["stimulus"], pictures, dataset.n_choices)
    return of_trials


def check_numbers(numbers: np.ndarray, stimuli: pd.Series, pictures: Labelled, n_choices: int) -> None:
    """Refuse trials' picture numbers unless the ensemble has them all, and each stimulus goes with one category."""
    unknown = numbers[(numbers < 1) | (numbers > len(pictures.files))]
    if len(unknown):
        raise InputError(
            f"A trial shows picture {unknown[0]}, and the ensemble's are numbered from 1 to {len(pictures.files)}. "
            "Train on the pictures that were shown."
        )
    pairs = set(zip(stimuli, pictures.labels[numbers - 1], strict=True))
    n_stimuli = len({stimulus for stimulus, _ in pairs})
    n_categories = len({category for _, category in pairs})
    if not len(pairs) == n_stimuli == n_categories == len(pictures.categories) == n_choices:
        raise InputError(
            f"The trials' {n_choices} stimuli do not pair off with the categories of their pictures "
            f"({', '.join(pictures.categories)}). Check the image column, and train on the pictures that were shown."
        )


def _check_shown(path: Path, pictures: Labelled) -> None:
    """A session numbers the pictures that it keeps at this path, so they must be the ensemble's, in the same order."""
    if not path.is_file():
        return
    shown = Labelled.of_session(ImageSet.load(path), pictures.images.shape[-1])
    same = list(map(PictureName.parse, file_paths(shown))) == list(map(PictureName.parse, file_paths(pictures)))
    if same and pictures.from_session:  # pictures from a folder are cut in another way, so only names can be compared
        # Two computers may round a picture a little differently.
        grey_levels_apart = np.abs(shown.images.astype(int) - pictures.images).mean(axis=(1, 2))
        same = grey_levels_apart.max() < 2
    if not same:
        raise InputError(
            f"The ensemble was not trained on the pictures in {path}. Train one on them, and give it to "
            f"{option('ensemble')}:\n"
            f"    howsure rtnet train --images {quoted(str(path))} --out session-weights"
        )


def _only_reading(texts: list[str], text_of_trial: np.ndarray, dataset: Dataset, pictures: Labelled) -> list[int]:
    """The pictures that the numbers in a lab's own table stand for, if there is no doubt.

    Args:
        texts: The distinct numbers, as written.
        text_of_trial: For each trial, an index into `texts`.
        dataset: For the trials' stimuli.
        pictures: The ensemble's.
    """
    paths = file_paths(pictures)
    files = [PictureName.parse(path) for path in paths]
    written = [int(text) for text in texts]
    readings: dict[str, list[int]] = {}
    with suppress(InputError):
        readings[_BY_NAME] = numbers_by_name(texts, pictures)
    if all(1 <= number <= len(files) for number in written):
        counted = sorted(range(1, len(files) + 1), key=lambda number: files[number - 1].counting_order())
        readings[_AS_COUNTED] = [counted[number - 1] for number in written]
        readings[_AS_STORED] = written

    fitting: dict[str, list[int]] = {}
    for case, numbers in readings.items():
        with suppress(InputError):
            check_numbers(np.array(numbers)[text_of_trial], dataset.trials["stimulus"], pictures, dataset.n_choices)
            if numbers not in fitting.values():
                fitting[case] = numbers
    some_are_names = not {file.plain_stem for file in files}.isdisjoint(map(str, written))
    if not fitting:  # the likelier reading is then refused, with its cause
        return numbers_by_name(texts, pictures) if some_are_names else written
    # Names that fit only in part must not be taken for places in an order, just because those happen to fit.
    if len(fitting) == 1 and (_BY_NAME in fitting or not some_are_names):
        return next(iter(fitting.values()))

    cause = (
        "The numbers in the image column could be the files' names or their places in an order, and these give "
        f"different pictures. Put each picture's folder and name in that column, such as {paths[0]}."
    )
    if len(texts) > MAX_RECODED or any("," in path or "=" in path for path in paths):
        raise InputError(cause)
    remedies = []
    for case, numbers in fitting.items():
        changes = {str(old): paths[number - 1] for old, number in sorted(zip(written, numbers, strict=True))}
        remedies.append(Remedy(case, recode={"image": changes}))
    raise Doubt(cause, *remedies)
