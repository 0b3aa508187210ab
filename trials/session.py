"""A session's records, gathered from a journal, a stream or a recording."""

import copy
from typing import Annotated, Any, Self, TypeVar

from pydantic import Field, TypeAdapter, ValidationError

from ..core.limits import MAX_MESSAGE_KB
from .records import End, Header, Levels, Record, Start, Trial

_PARSER = TypeAdapter[Record](Annotated[Record, Field(discriminator="kind")])
Kind = TypeVar("Kind", bound=Record)


class Session:
    """The records received so far, in any order and with any repeats."""

    def __init__(self, header: Header) -> None:
        self.header = header
        self.records: dict[int, Record] = {0: header}
        self.last = 0
        self._unreadable: set[int] = set()  # hashes, as a damaged line may be sent again
        self._images = set(header.images)

    def add(self, line: bytes | str) -> None:
        """Take a line of JSON. One that is no record of this session is counted and skipped."""
        try:
            record = _PARSER.validate_json(line) if len(line) <= 1000 * MAX_MESSAGE_KB else None
        except ValidationError:
            record = None
        if record is not None and self._belongs(record):
            self.keep(record)
        else:
            self._unreadable.add(hash(line))

    def keep(self, record: Record) -> None:
        self.records.setdefault(record.record, record)
        self.last = max(self.last, record.record)

    def _belongs(self, record: Record) -> bool:
        if isinstance(record, Header):
            return record == self.header
        if not isinstance(record, Trial):
            return True
        protocol = self.header.settings
        return (
            max(record.stimulus, record.response) <= protocol.n_choices
            and record.confidence <= protocol.n_ratings
            and (record.phase != "main" or (record.image in self._images and record.trial <= self.header.n_trials))
        )

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.records, twin._unreadable = dict(self.records), set(self._unreadable)
        return twin

    def of_kind(self, kind: type[Kind]) -> list[Kind]:
        # isinstance is slow on pydantic's classes.
        return [record for number in sorted(self.records) if type(record := self.records[number]) is kind]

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
        if (outcome := self.outcome) and outcome.status in ("converged", "accepted"):
            return dict(outcome.estimate.levels)
        return None

    @property
    def screen(self) -> dict[str, Any] | None:
        """At the latest start."""
        return next((start.screen for start in reversed(self.of_kind(Start))), None)

    @property
    def had_rig_file(self) -> bool:
        return any((start.screen or {}).get("monitor_assumed") is False for start in self.of_kind(Start))

    @property
    def unreadable(self) -> int:
        return len(self._unreadable)

    @property
    def n_missing(self) -> int:
        return self.last + 1 - len(self.records)

    @property
    def ended(self) -> bool:
        """Whether the runner closed it, after the last trial or earlier."""
        return isinstance(self.records[self.last], End)

    @property
    def complete(self) -> bool:
        return isinstance(last := self.records[self.last], End) and last.complete
