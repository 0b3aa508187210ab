"""The numbered records of a session. The journal and the LSL stream carry the same ones, as JSON."""

from datetime import datetime
from functools import cached_property
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, computed_field

from ..core.errors import InputError
from ..core.limits import MAX_MESSAGE_KB
from .protocol import Protocol, parse_protocol
from .sections import DIFFICULTIES, INSTRUCTIONS

JOURNAL_VERSION = 3
PHASES = ("practice", "thresholding", "main")
N_IMAGES = 10_000  # in the MNIST test set, the largest set


def _both_difficulties(values: dict[str, float]) -> dict[str, float]:
    if set(values) != set(DIFFICULTIES):
        raise ValueError("each difficulty needs a value")
    return values


def _one_of(*names: str) -> Any:
    return Field(pattern=f"^({'|'.join(names)})$")


Image = Annotated[int, Field(ge=1, le=N_IMAGES)]
ByDifficulty = Annotated[dict[str, float], AfterValidator(_both_difficulties)]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class _Record(_Frozen):
    record: int = Field(ge=0, le=1_000_000)  # counts from 0 without gaps, so that a loss shows


def now() -> str:
    return datetime.now().astimezone().isoformat(timespec="seconds")


class _Event(_Record):
    time: str = Field(default_factory=now)


class Group(_Frozen):
    """A participant's cell of the counterbalanced design."""

    keys_reversed: bool = False
    first_instruction: str | None = None  # None leaves it to the seed


class ReusedLevels(_Frozen):
    session: str
    levels: ByDifficulty


class Header(_Record):
    """What was to be run, and by whom."""

    kind: Literal["header"] = "header"
    format: Literal["howsure-journal"] = "howsure-journal"
    version: int = JOURNAL_VERSION
    session: str
    participant: str
    visit: int = 1
    created: str
    seed: int
    protocol: dict[str, Any]
    group: Group = Group()
    reused: ReusedLevels | None = None
    image_set: str = "mnist"
    image_set_sha256: str | None = None
    images: list[Image]
    practice_images: list[Image]
    n_trials: int = Field(ge=1)  # of the main phase
    block_length: int = Field(ge=1)
    observer: dict[str, Any] | None  # a simulated observer's true parameters; None for a person

    @cached_property
    def settings(self) -> Protocol:
        """The protocol, brought up to the present version."""
        return parse_protocol(self.protocol, f"The protocol of session {self.session}")

    @property
    def conditions(self) -> dict[str, Any]:
        """The settings that make this session's task what it is, by their dotted names."""
        return self.settings.conditions() | {"stimulus.images": self.image_set}


class Start(_Event):
    """The runner began, or went on after an interruption. Clock times are comparable only within one start."""

    kind: Literal["start"] = "start"
    screen: dict[str, Any] | None
    software: dict[str, str]


class PlannedTrial(_Frozen):
    """A trial before it is shown."""

    phase: str = _one_of(*PHASES)
    trial: int = Field(ge=1)  # within its phase
    block: int = Field(ge=0)  # from 1 in the main phase, and 0 before it
    instruction: str = _one_of(*INSTRUCTIONS)
    difficulty: str = _one_of(*DIFFICULTIES)
    stimulus: int = Field(ge=1)
    image: Image
    repeat: int  # 0 for an image's first showing
    contrast: float | None = None  # of a face or a house
    noise_level: float
    noise_seed: int
    fixation: float

    @property
    def level(self) -> float:
        """What sets the difficulty."""
        return self.noise_level if self.contrast is None else self.contrast


class Estimate(_Frozen):
    """The staircase's levels for the two targets, and the SD of the accuracy that each would give."""

    levels: ByDifficulty
    sd: ByDifficulty

    def __hash__(self) -> int:
        return hash(tuple(self.levels.values()))


class Trial(PlannedTrial, _Record):
    """A finished trial. Onsets are seconds on the LSL clock."""

    kind: Literal["trial"] = "trial"
    fingerprint: str
    response: int = Field(ge=1)
    confidence: int = Field(ge=1)
    rt: float  # from the stimulus's onset
    confidence_rt: float | None  # from the confidence prompt's onset, where there is one
    response_key: str
    confidence_key: str
    fixation_onset: float
    stimulus_onset: float
    stimulus_offset: float
    dropped_frames: int | None = None  # from fixation onset to stimulus offset
    after_gap: bool = False  # the first trial after a pause or a resume
    lost_focus: bool = False  # after the stimulus appeared, so a press may have been lost and the RTs mean nothing
    recorded: bool | None = None  # whether anything was taking the markers
    estimate: Estimate | None = None  # after this trial, in thresholding

    @computed_field
    @property
    def duration(self) -> float:
        return self.stimulus_offset - self.stimulus_onset

    @property
    def correct(self) -> bool:
        return self.response == self.stimulus


class Levels(_Event):
    """How a run of thresholding ended, or what the experimenter made of one that had a problem."""

    kind: Literal["levels"] = "levels"
    status: Literal["converged", "undecided", "accepted", "rejected"]
    estimate: Estimate
    problem: str


PauseReason = Literal["key", "recorder", "focus"]


class Pause(_Event):
    kind: Literal["pause"] = "pause"
    reason: PauseReason


class End(_Event):
    """The runner closed the session, after the last trial or earlier."""

    kind: Literal["end"] = "end"
    complete: bool


Record = Header | Start | Trial | Levels | Pause | End


class _Versioned(BaseModel):
    """The part of a header that no later version may change."""

    format: Literal["howsure-journal"]
    version: int


def parse_header(line: bytes | str, source: str) -> Header:
    if len(line) > 1000 * MAX_MESSAGE_KB:
        raise InputError(f"{source} has a header over the limit of {MAX_MESSAGE_KB:,} kB. Give one made by howsure.")
    try:
        if _Versioned.model_validate_json(line).version > JOURNAL_VERSION:
            raise InputError(f"{source} comes from a newer howsure. Upgrade howsure to read it.")
        header = Header.model_validate_json(line)
    except ValidationError:
        raise InputError(f"{source} does not start with a howsure header. Give one made by `howsure run`.") from None
    _ = header.settings  # a bad protocol is refused now, and not in mid-analysis
    return header
