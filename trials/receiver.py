"""The monitor's side of LSL: find sessions, and collect all of one's records however late we join."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from pylsl import util as lsl_errors

from . import lsl, streams
from .lsl import pylsl
from .records import Header, parse_header
from .session import Session

SEARCH_TIME = 0.7  # discovery takes up to half a second
CONNECT_TIME = 3.0
RETRY_TIME = 3.0
SILENCE_TIME = 8.0  # a pulled cable or a hung runner raises no error, but stops answering searches
GONE = (lsl_errors.LostError, lsl_errors.TimeoutError)


def _inlet(info: pylsl.StreamInfo) -> pylsl.StreamInlet:
    # Recovery would hide a crashed runner. Raw bytes leave bad text to the record parser.
    return pylsl.StreamInlet(info, recover=False, as_numpy=True)


class Offer(NamedTuple):
    """A session that is running now."""

    header: Header
    first_record: int  # of this run of the session; an earlier run may have left an end record before it
    damaged_records: int  # that the runner's journal cannot supply
    trials: pylsl.StreamInfo
    backlog: pylsl.StreamInfo


def find_sessions() -> tuple[list[Offer], list[str]]:
    """The running sessions, and what is wrong with any other stream that bears our name."""
    lsl.configure()
    query = f"(name='{streams.TRIALS}' or name='{streams.BACKLOG}')"  # liblsl puts "session_id=... and" before it
    found = {info.source_id(): info for info in pylsl.resolve_bypred(query, 1024, SEARCH_TIME)}
    offers, faults = [], []
    for source_id, info in sorted(found.items()):
        backlog = found.get(f"{source_id}-backlog")
        if backlog and not source_id.startswith(streams.CHECK_PREFIX):
            with suppress(*GONE):
                inlet = _inlet(info)
                described = inlet.info(CONNECT_TIME)  # must outlive its elements
                value = described.desc().child_value
                try:
                    header = parse_header(value("header"), f"The LSL stream from {info.hostname()}")
                    numbers = (int(value(name) or 0) for name in ("first_record", "damaged_records"))
                    offers.append(Offer(header, *numbers, trials=info, backlog=backlog))
                except ValueError as error:
                    faults.append(str(error))
    return offers, faults


class Receiver:
    """Follows one run of a session in a background thread, so that a slow fit loses no record."""

    def __init__(self, offer: Offer, earlier: Session | None = None) -> None:
        self.offer = offer
        self._session = earlier.copy() if earlier else Session(offer.header)
        self._changed = threading.Condition()
        self._finished = False
        threading.Thread(target=self._collect, daemon=True).start()

    @property
    def complete(self) -> bool:
        """Whether the runner has closed the session and every record has arrived."""
        return self._caught_up and self._session.ended

    @property
    def _caught_up(self) -> bool:
        session, offer = self._session, self.offer
        return session.last >= max(offer.first_record, 1) and session.n_missing <= offer.damaged_records

    def snapshot(self) -> Session:
        with self._changed:
            return self._session.copy()

    def updates(self, idle: float) -> Iterator[Session]:
        """The session, whenever it has grown or `idle` seconds have passed, until it has ended or is lost."""
        seen, finished = None, False
        while not finished:
            with self._changed:
                if not self._finished and self._size() == seen:
                    self._changed.wait(idle)
                session, seen, finished = self.snapshot(), self._size(), self._finished
            yield session

    def _size(self) -> int:
        return len(self._session.records) + self._session.unreadable

    def _collect(self) -> None:
        trials, backlog = _inlet(self.offer.trials), _inlet(self.offer.backlog)
        search = pylsl.ContinuousResolver("source_id", self.offer.trials.source_id(), forget_after=SILENCE_TIME / 2)
        request, asked, heard = None, 0.0, time.monotonic()
        try:
            for inlet in (backlog, trials):
                inlet.open_stream(CONNECT_TIME)
            while not self.complete and time.monotonic() < heard + SILENCE_TIME / 2:
                if self._caught_up:
                    request = None
                elif request is None or time.monotonic() > asked + RETRY_TIME:
                    name = f"{streams.REQUEST}-{self.offer.header.session}"
                    request, asked = lsl.open_outlet(name, "Request", uuid.uuid4().hex), time.monotonic()
                if self._take(trials, 0.05) + self._take(backlog, 0.0) or search.results():
                    heard = time.monotonic()
        except GONE:
            pass  # `complete` tells the caller
        finally:
            trials = backlog = inlet = None  # lets the runner stop waiting for us
            with self._changed:
                self._finished = True
                self._changed.notify_all()

    def _take(self, inlet: pylsl.StreamInlet, timeout: float) -> int:
        taken = 0
        while (sample := inlet.pull_sample(0.0 if taken else timeout)[0]) is not None:
            with self._changed:
                self._session.add(sample[0])
                self._changed.notify_all()
            taken += 1
        return taken
