"""The numbered records of a session. The journal and the LSL stream carry the same ones, as JSON."""

import copy
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from .errors import InputError
from .protocol import N_CHOICES, N_IMAGES, N_RATINGS

JOURNAL_VERSION = 1

Digit = Annotated[int, Field(ge=1, le=N_CHOICES)]
Image = Annotated[int, Field(ge=1, le=N_IMAGES)]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class _Record(_Frozen):
    record: int = Field(ge=0, le=1_000_000)  # counts from 0 without gaps, so that a loss shows


class Header(_Record):
    """What was to be run, and by whom."""

    kind: Literal["header"] = "header"
    format: Literal["howsure-journal"] = "howsure-journal"
    version: int = JOURNAL_VERSION
    session: str
    participant: str
    created: str
    seed: int
    protocol: dict[str, Any]
    images: list[Image]
    practice_images: list[Image]
    n_trials: int  # without practice
    block_length: int
    observer: dict[str, Any] | None  # a simulated observer's true parameters; None for a person


class Start(_Record):
    """The runner began, or went on after an interruption. Clock times are comparable only within one start."""

    kind: Literal["start"] = "start"
    time: str
    screen: dict[str, Any] | None
    software: dict[str, str]


class PlannedTrial(_Frozen):
    """A trial before it is shown."""

    phase: Literal["practice", "main"]
    trial: int  # from 1 within its phase
    block: int  # from 1; practice is 0
    instruction: str
    difficulty: str
    stimulus: Digit
    image: Image
    repeat: int  # 0 for an image's first showing
    noise_level: float
    noise_seed: int
    fixation: float


class Trial(PlannedTrial, _Record):
    """A finished trial. Onsets are seconds on the LSL clock."""

    kind: Literal["trial"] = "trial"
    fingerprint: str
    response: Digit
    confidence: int = Field(ge=1, le=N_RATINGS)
    rt: float  # from the stimulus's onset
    confidence_rt: float  # from the confidence prompt's onset
    response_key: str
    confidence_key: str
    fixation_onset: float
    stimulus_onset: float
    stimulus_offset: float


class End(_Record):
    """The runner closed the session, after the last trial or earlier."""

    kind: Literal["end"] = "end"
    time: str
    complete: bool


Record = Header | Start | Trial | End
_PARSER = TypeAdapter[Record](Annotated[Record, Field(discriminator="kind")])


class _Versioned(BaseModel):
    """The part of a header that no later version may change."""

    format: Literal["howsure-journal"]
    version: int


def parse_header(line: bytes | str, source: str) -> Header:
    try:
        if _Versioned.model_validate_json(line).version > JOURNAL_VERSION:
            raise InputError(f"{source} comes from a newer howsure. Upgrade howsure to read it.")
        return Header.model_validate_json(line)
    except ValidationError:
        raise InputError(f"{source} does not start with a howsure header. Give one made by `howsure run`.") from None


class Session:
    """The records received so far, in any order and with any repeats."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.records: dict[int, Record] = {0: header}
        self.last = 0
        self.unreadable = 0

    def add(self, line: bytes | str) -> None:
        try:
            record = _PARSER.validate_json(line)
        except ValidationError:
            self.unreadable += 1
        else:
            self.records.setdefault(record.record, record)
            self.last = max(self.last, record.record)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.records = dict(self.records)
        return twin

    @property
    def trials(self) -> list[Trial]:
        return [record for _, record in sorted(self.records.items()) if isinstance(record, Trial)]

    @property
    def n_missing(self) -> int:
        return self.last + 1 - len(self.records)

    @property
    def ended(self) -> bool:
        return isinstance(self.records[self.last], End)
