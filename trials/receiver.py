"""The monitor's side of LSL: find one session, and collect all its records however late we join."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from pylsl import util as lsl_errors

from . import lsl
from .errors import InputError
from .lsl import pylsl
from .records import Header, Session, parse_header

SEARCH_TIME = 0.7  # discovery takes up to half a second
CONNECT_TIME = 3.0
RETRY_TIME = 3.0
_GONE = (lsl_errors.LostError, lsl_errors.TimeoutError)


def _inlet(info: pylsl.StreamInfo) -> pylsl.StreamInlet:
    # Recovery would hide a crashed runner. Raw bytes leave bad text to the record parser.
    return pylsl.StreamInlet(info, recover=False, as_numpy=True)


class _Offer(NamedTuple):
    header: Header
    first_record: int  # of this run of the session; an earlier run may have left an end record before it
    trials: pylsl.StreamInlet
    backlog: pylsl.StreamInlet


def _offers() -> Iterator[_Offer]:
    query = f"name='{lsl.TRIALS}' or name='{lsl.BACKLOG}'"
    streams = {info.source_id(): info for info in pylsl.resolve_bypred(query, 1024, SEARCH_TIME)}
    for source_id, info in streams.items():
        if backlog := streams.get(f"{source_id}-backlog"):
            with suppress(*_GONE):
                trials = _inlet(info)
                described = trials.info(CONNECT_TIME)  # must outlive its elements
                header, first = map(described.desc().child_value, ("header", "first_record"))
                source = f"The LSL stream from {info.hostname()}"
                yield _Offer(parse_header(header, source), int(first), trials, _inlet(backlog))


class Receiver:
    """Follows one session in a background thread, so that a slow fit loses no record."""

    def __init__(self, wait: float, wanted: str | None = None) -> None:
        """Wait up to `wait` seconds for a session; `wanted` is a participant's or a session's ID."""
        lsl.configure()
        deadline = time.monotonic() + wait
        while not (found := [o for o in _offers() if wanted in (None, o.header.participant, o.header.session)]):
            if time.monotonic() > deadline:
                raise InputError(
                    f"No LSL stream from {wanted or 'a howsure session'} appeared in {wait:g} s. "
                    "Start `howsure run`, with the same LSLAPICFG if you use one, or allow longer with --wait."
                )
        if len(found) > 1:
            names = ", ".join(sorted(f"{header.participant} (session {header.session})" for header, *_ in found))
            raise InputError(f"Several sessions are running: {names}. Choose one with --session ID.")
        self.header, self._first_record, self._trials, self._backlog = found[0]
        self._session = Session(self.header)
        self._changed = threading.Condition()
        self._finished = False
        threading.Thread(target=self._collect, daemon=True).start()

    @property
    def complete(self) -> bool:
        """Whether the runner has closed the session and every record has arrived."""
        return self._caught_up and self._session.ended

    @property
    def _caught_up(self) -> bool:
        return self._session.last >= max(self._first_record, 1) and not self._session.n_missing

    def snapshot(self) -> Session:
        with self._changed:
            return self._session.copy()

    def updates(self) -> Iterator[Session]:
        """The session, now and whenever it has grown, until it has ended or its stream is lost."""
        seen, finished = 0, False
        while not finished:
            with self._changed:
                # An endless wait could not be interrupted by Ctrl+C on Windows.
                if not (self._finished or len(self._session.records) > seen):
                    self._changed.wait(0.25)
                    continue
                session, finished = self.snapshot(), self._finished
            seen = len(session.records)
            yield session

    def _collect(self) -> None:
        request, asked = None, 0.0
        try:
            for inlet in (self._backlog, self._trials):
                inlet.open_stream(CONNECT_TIME)
            while not self.complete:
                if self._caught_up:
                    request = None
                elif request is None or time.monotonic() > asked + RETRY_TIME:
                    request = lsl.open_outlet(f"{lsl.REQUEST}-{self.header.session}", "Request", uuid.uuid4().hex)
                    asked = time.monotonic()
                for inlet, timeout in ((self._trials, 0.05), (self._backlog, 0.0)):
                    self._take(inlet, timeout)
        except _GONE:
            pass  # `complete` tells the caller
        finally:
            del self._trials, self._backlog  # lets the runner stop waiting for us
            with self._changed:
                self._finished = True
                self._changed.notify_all()

    def _take(self, inlet: pylsl.StreamInlet, timeout: float) -> None:
        while (sample := inlet.pull_sample(timeout)[0]) is not None:
            with self._changed:
                self._session.add(sample[0])
                self._changed.notify_all()
            timeout = 0.0
