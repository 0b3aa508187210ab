"""What a user can choose about decoding."""

from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator

from ...core.advice import option
from ...core.errors import InputError
from ...core.settings import Names, ValidatedSettings

STEP = 0.01  # seconds between time points
MAX_SPAN = 5.0  # of the window, in seconds
MAX_BANDS = 8
MAX_PERMUTATIONS = 10_000
MAX_FOLDS = 50
MAX_TRIALS = 5000  # of one participant

Band = tuple[float, float]


class DecodeSettings(ValidatedSettings):
    """The settings of `read_recordings` and `decode`. Each is given by keyword, and is checked at once.

    Attributes:
        bands: The low and the high edge, in Hz, of each band whose power is decoded. With none, voltage is decoded.
        window: Its start and its end, in seconds from the onset of the stimulus.
        reference: "auto", "average", "none", or the names of channels joined by commas.
        line: The mains frequency in Hz, in place of the file's. If neither gives one, 50 and 60 Hz are removed.
        bad: Channels to leave out, beside those that are found.
        reject: A channel has an artefact on a trial if its log range is this many robust SDs high. 0 keeps every trial.
        folds: The number of folds of cross-validation, or a column whose levels are left out in turn.
        cost: The SVM's C times the number of features.
        permutations: The number for each test, or 0 for no test.
        seed: The seed of the permutations.
        events: The markers of the two stimuli. Join several markers of one stimulus with +.
        stream: The name of the neural stream, in an XDF file that has several.
        electrodes: A table of the electrodes' names, with x, y and z in mm or with lobes.
        keep: Channels to decode although they would be left out.
        markers: The stream or the trigger channel that marks the stimuli, or "annotations", or "none".
    """

    bands: tuple[Band, ...] = ((80.0, 120.0),)
    window: tuple[float, float] = (-0.2, 1.0)
    reference: str = "auto"
    line: float | None = Field(default=None, ge=10, le=400)
    bad: Names = ()
    reject: float = 4.0
    folds: int | str = 5
    cost: float = Field(default=0.1, ge=1e-4, le=1e4)
    permutations: int = 200
    seed: int = Field(default=0, ge=0)
    events: Names = ()
    stream: str | None = None
    electrodes: Path | None = None
    keep: Names = ()
    markers: str | None = None

    @field_validator("bands")
    @classmethod
    def _check_bands(cls, bands: tuple[Band, ...]) -> tuple[Band, ...]:
        if len(bands) > MAX_BANDS:
            raise InputError(f"There are {len(bands)} bands. Give at most {MAX_BANDS}.")
        for low, high in bands:
            if low < 1 or high - low < 2:
                raise InputError(
                    f"The band from {low:g} to {high:g} Hz cannot be used. "
                    "Give each band from 1 Hz or higher, and at least 2 Hz wide."
                )
        return bands

    @field_validator("window")
    @classmethod
    def _check_window(cls, window: tuple[float, float]) -> tuple[float, float]:
        start, end = window
        if start > 0 or end < 0.1 or end - start > MAX_SPAN:
            raise InputError(
                f"{option('window')} cannot run from {start:g} to {end:g} s. "
                f"Give a window from before 0 to 0.1 s or later, and at most {MAX_SPAN:g} s long."
            )
        return window

    @field_validator("reject")
    @classmethod
    def _check_reject(cls, reject: float) -> float:
        if reject != 0 and reject < 2:
            raise InputError(f"{option('reject')} cannot be {reject:g}. Give 2 or more, or 0 to keep every trial.")
        return reject

    @field_validator("folds")
    @classmethod
    def _check_folds(cls, folds: int | str) -> int | str:
        if isinstance(folds, int) and not 3 <= folds <= MAX_FOLDS:
            raise InputError(f"{option('folds')} cannot be {folds}. Give 3 to {MAX_FOLDS} folds, or a column's name.")
        return folds

    @field_validator("permutations")
    @classmethod
    def _check_permutations(cls, permutations: int) -> int:
        if permutations != 0 and not 20 <= permutations <= MAX_PERMUTATIONS:
            raise InputError(
                f"{option('permutations')} cannot be {permutations}. "
                f"Give 20 to {MAX_PERMUTATIONS:,} permutations, or 0 for no test."
            )
        return permutations

    @field_validator("events")
    @classmethod
    def _check_events(cls, events: tuple[str, ...]) -> tuple[str, ...]:
        if events and (len(events) != 2 or events[0] == events[1]):
            raise InputError(
                f"{option('events')} takes the markers of two stimuli, such as {option('events', ['face', 'house'])}"
            )
        return events

    @model_validator(mode="after")
    def _check_channels(self) -> Self:
        bad = {name.casefold() for name in self.bad}
        for name in self.keep:
            if name.casefold() in bad:
                raise InputError(f"{name} is given to both {option('keep')} and {option('bad')}. Take it out of one.")
        return self
