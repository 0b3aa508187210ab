"""The one preparation of both estimators: the trials' pictures are checked, and the network's banks are fetched."""

from collections.abc import Collection
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...core.advice import option
from ...core.errors import InputError
from ...model import Bank, Grid, cached_bank, load_network
from ...model.device import device_kind
from ...stimuli import task_digits
from ...trials.dataset import Dataset
from ..inputs.settings import Settings
from ..strategies import PARTS_WITHOUT_BIAS, STRATEGIES, strategies_for
from .matching import Matcher, describe_matching
from .pictures import picture_numbers
from .posterior import RIDGE, EvidenceMoments
from .sample import held_out_moments

MAX_DIFFICULTIES = 12


def prepare_trials(dataset: Dataset, settings: Settings) -> Dataset:
    """Return the dataset with its images numbered as the network numbers them.

    Raises:
        InputError: If the network cannot be fitted to these trials.
    """
    pictures = load_network(settings.network, settings.ensemble).own
    if pictures:
        trials = dataset.trials.assign(image=picture_numbers(dataset, pictures))
        images = set(trials["image"].tolist())
        # A session that stores its pictures has also announced those that it has yet to show.
        if dataset.facts and dataset.facts.pictures == "stored":
            images |= dataset.images
        dataset = replace(dataset, trials=trials, images=images)

    trials = dataset.trials
    if trials["response"].isna().any():
        raise InputError(
            f"The strategies need to know each error's response. Give {option('columns', {'response': 'NAME'})}, "
            f"or {option('models', 'nchoice')}."
        )
    if not pictures:
        _check_digits(trials)
    n_difficulties = trials["difficulty"].nunique() if "difficulty" in trials else 1
    if n_difficulties > MAX_DIFFICULTIES:
        raise InputError(
            f"There are {n_difficulties:,} levels of difficulty. Group them into {MAX_DIFFICULTIES} or fewer."
        )
    return dataset


def _check_digits(trials: pd.DataFrame) -> None:
    """Refuse trials whose MNIST image does not show their stimulus."""
    wrong = trials[task_digits(trials["image"]).labels != trials["stimulus"]]
    if wrong.empty:
        return
    image = wrong["image"].iloc[0]
    stimulus = wrong["stimulus"].iloc[0]
    raise InputError(
        f"In {len(wrong):,} trials the image does not show the stimulus: MNIST test image {image} is a "
        f"{task_digits(image).labels}, not a {stimulus}. Images must be numbered from 1, in the test set's order. "
        f"If they are not MNIST's, give {option('columns', {'image': 'none'})}."
    )


class Preparation:
    """The slow set-up, done once for a set of images and shared by both estimators.

    Args:
        images: The numbers of the task's images.
        practice_images: Those of images that were shown only in practice. The posteriors leave them out too.
        settings: They must name their models in full, or name none.

    Attributes:
        network: The observer.
        bank: Its runs on the task's images, with the kind of evidence that the settings chose.
        strategies: The names of those that the paper's procedure is to fit.
        moments: Those of its evidence on other images. Only the paper's procedure has these and the `matcher`.
    """

    def __init__(self, images: Collection[int], practice_images: Collection[int], settings: Settings) -> None:
        self.settings = settings
        self.network = load_network(settings.network, settings.ensemble)
        if self.network.own:
            self.strategies = ()
        elif settings.models is None:
            self.strategies = strategies_for(PARTS_WITHOUT_BIAS)
        else:
            self.strategies = tuple(name for name in settings.models if name in STRATEGIES)

        grid = Grid(seed=settings.seed, summed=settings.evidence)
        self._task_images = np.array([*images, *practice_images])
        if self.strategies:  # first, because this can refuse the design
            self.moments = held_out_moments(self.network, grid, self._task_images)
        self.bank = cached_bank(self.network, np.array([*images]), grid)
        if self.strategies:
            self.matcher = Matcher(self.bank, settings.lapse, settings.thresholds)

    @cached_property
    def other_bank(self) -> Bank:
        """The same runs, with the kind of summed evidence that the settings did not choose."""
        grid = replace(self.bank.grid, summed=self.bank.grid.other_summed)
        return cached_bank(self.network, self.bank.images, grid)

    @cached_property
    def other_moments(self) -> EvidenceMoments:
        """The `moments` of that other kind of evidence."""
        return held_out_moments(self.network, self.other_bank.grid, self._task_images)

    def describe(self) -> dict[str, Any]:
        """Return all that can change a ranking, beyond the settings, as plain data for `result.json`."""
        return {
            **self.network.describe(),
            "network": self.network.name,
            "title": self.network.title,
            "methods": self.network.methods(self.bank.grid.summed),
            "bank": asdict(self.bank.grid),
            "device": device_kind(),
            "n_images": len(self.bank.images),
            "n_held_out_images": self.moments.n_images if self.strategies else None,
            "covariance_ridge": RIDGE,
            "matching": describe_matching(),
        }
