"""A session's records, gathered from a journal, a stream or a recording."""

import copy
from typing import Annotated, Any, Self, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from ..core.limits import MAX_MESSAGE_KB
from .records import End, Header, Levels, Record, Start, Trial

_PARSER = TypeAdapter[Record](Annotated[Record, Field(discriminator="kind")])
Kind = TypeVar("Kind", bound=Record)


def _parsed(line: bytes | str) -> Record | None:
    """The record on a line, or None if the line is too long or is no record."""
    if len(line) > 1000 * MAX_MESSAGE_KB:
        return None
    try:
        return _PARSER.validate_json(line)
    except ValidationError:
        return None


class Session:
    """The records received so far, in any order and with any repeats.

    Attributes:
        header: What was to be run.
        records: Each record by its number.
        last: The highest number among them.
    """

    def __init__(self, header: Header) -> None:
        self.header = header
        self.records: dict[int, Record] = {0: header}
        self.last = 0
        self._unreadable: set[int] = set()  # hashes, as a damaged line may be sent again
        self._images = set(header.images)

    def add(self, line: bytes | str) -> None:
        """Take a line of JSON. One that is no record of this session is counted and skipped."""
        record = _parsed(line)
        if record is not None and self._belongs(record):
            self.keep(record)
        else:
            self._unreadable.add(hash(line))

    def keep(self, record: Record) -> None:
        """Take a record that is known to be sound. Of two with one number, the first stays."""
        self.records.setdefault(record.record, record)
        self.last = max(self.last, record.record)

    def _belongs(self, record: Record) -> bool:
        """Whether a record fits this session's header."""
        if isinstance(record, Header):
            return record == self.header
        if not isinstance(record, Trial):
            return True
        protocol = self.header.settings
        if max(record.stimulus, record.response) > protocol.n_choices or record.confidence > protocol.n_ratings:
            return False
        if record.phase != "main":
            return True
        return record.image in self._images and record.trial <= self.header.n_trials

    def copy(self) -> Self:
        """A session that does not grow when this one does."""
        duplicate = copy.copy(self)
        duplicate.records = dict(self.records)
        duplicate._unreadable = set(self._unreadable)
        return duplicate

    def of_kind(self, kind: type[Kind]) -> list[Kind]:
        """The records of one class, such as `Trial`, in the order of their numbers."""
        in_order = [self.records[number] for number in sorted(self.records)]
        return [record for record in in_order if type(record) is kind]  # isinstance is slow on pydantic's classes

    @property
    def trials(self) -> list[Trial]:
        """Each trial once. One that was run again, because its line was damaged, counts as first answered."""
        first: dict[tuple[str, int], Trial] = {}
        for trial in self.of_kind(Trial):
            first.setdefault((trial.phase, trial.trial), trial)
        return list(first.values())

    @property
    def outcome(self) -> Levels | None:
        """The latest word on thresholding."""
        return next(reversed(self.of_kind(Levels)), None)

    @property
    def latest_run(self) -> list[Trial]:
        """The thresholding trials since the experimenter last rejected a run."""
        since = max((outcome.record for outcome in self.of_kind(Levels) if outcome.status == "rejected"), default=0)
        return [trial for trial in self.trials if trial.phase == "thresholding" and trial.record > since]

    @property
    def levels(self) -> dict[str, float] | None:
        """Those of the main blocks, or None while thresholding has not settled them."""
        if self.header.reused:
            return dict(self.header.reused.levels)
        if not self.header.settings.thresholding.enabled:
            return self.header.settings.levels
        outcome = self.outcome
        if outcome and outcome.status in ("converged", "accepted"):
            return dict(outcome.estimate.levels)
        return None

    @property
    def screen(self) -> dict[str, Any] | None:
        """The description of the screen at the latest start, or None if there was no window."""
        return next((start.screen for start in reversed(self.of_kind(Start))), None)

    @property
    def had_rig_file(self) -> bool:
        """Whether any start had a window whose sizes came from a rig file."""
        return any((start.screen or {}).get("monitor_assumed") is False for start in self.of_kind(Start))

    @property
    def unreadable(self) -> int:
        """The number of distinct lines that were skipped."""
        return len(self._unreadable)

    @property
    def n_missing(self) -> int:
        """The number of gaps among the records' numbers."""
        return self.last + 1 - len(self.records)

    @property
    def ended(self) -> bool:
        """Whether the runner closed it, after the last trial or earlier."""
        return isinstance(self.records[self.last], End)

    @property
    def complete(self) -> bool:
        """Whether the runner closed it after the last trial."""
        last = self.records[self.last]
        return isinstance(last, End) and last.complete
