"""What a user can choose about decoding."""

from dataclasses import dataclass
from pathlib import Path

from ...core.errors import InputError

STEP = 0.01  # seconds between time points
MAX_SPAN = 5.0
MAX_PERMUTATIONS = 10_000
MAX_FOLDS = 50
MAX_TRIALS = 5000  # of one participant


@dataclass(frozen=True)
class DecodeSettings:
    bands: tuple[tuple[float, float], ...] = ((80, 120),)  # in Hz; none for plain voltage
    window: tuple[float, float] = (-0.2, 1.0)  # seconds from the stimulus's onset
    reference: str = "auto"  # or average, none, or channels' names with commas
    line: float | None = None  # the mains frequency, in place of the file's; failing both, 50 and 60 Hz are removed
    bad: tuple[str, ...] = ()  # channels to leave out, beside those found
    reject: float = 4.0  # robust SDs of a channel's log range, above which a trial has an artefact; 0 keeps all
    folds: int | str = 5  # or a column whose levels are left out in turn
    cost: float = 0.1  # the SVM's C times the number of features
    permutations: int = 200
    seed: int = 0
    events: tuple[str, ...] = ()  # the markers of the two stimuli; + joins several for one
    stream: str | None = None  # the name of an XDF file's neural stream
    electrodes: Path | None = None  # a table of their names, with x, y and z in mm, or lobes
    keep: tuple[str, ...] = ()  # channels to decode although they would be left out
    markers: str | None = None  # the stream or trigger channel that marks the stimuli, or `annotations`, or `none`

    def __post_init__(self) -> None:
        start, end = self.window
        checks = {
            "Give each band as LOW-HIGH in Hz, from 1 and at least 2 wide, and at most 8 bands.": len(self.bands) <= 8
            and all(1 <= low <= high - 2 for low, high in self.bands),
            f"Give a window from before 0 to 0.1 s or later, and at most {MAX_SPAN:g} s long.": start <= 0
            and 0.1 <= end <= start + MAX_SPAN,
            f"Give 3 to {MAX_FOLDS} folds, or a column's name.": isinstance(self.folds, str)
            or 3 <= self.folds <= MAX_FOLDS,
            "Give a cost from 0.0001 to 10,000.": 1e-4 <= self.cost <= 1e4,
            f"Give 20 to {MAX_PERMUTATIONS:,} permutations, or 0 for no test.": self.permutations == 0
            or 20 <= self.permutations <= MAX_PERMUTATIONS,
            "Give --reject 2 or more, or 0 to keep every trial.": self.reject == 0 or self.reject >= 2,
            "Give a mains frequency from 10 to 400 Hz.": self.line is None or 10 <= self.line <= 400,
            "Give --events the markers of two stimuli, such as face,house.": len(set(self.events)) == len(self.events)
            and len(self.events) in (0, 2),
            "Give no channel to both --keep and --bad.": not (
                {name.casefold() for name in self.keep} & {name.casefold() for name in self.bad}
            ),
        }
        for remedy, sound in checks.items():
            if not sound:
                raise InputError(remedy)
