"""The runner's side of LSL. It never waits for a listener in mid-session."""

import json
import threading
import time
from typing import Self

from . import lsl
from .journal import Journal
from .lsl import pylsl
from .records import Header, Record

DISCOVERY_TIME = 2.0  # for a listener that is already searching to connect
DELIVERY_TIME = 0.5  # closing an outlet sooner drops its last samples
CATCH_UP_TIME = 5.0


class Sender:
    """A session's outlets, as a context manager.

    LSL keeps no history. A monitor that has missed records opens a request stream, and a background thread
    answers by sending the journal over the backlog stream. The trial stream thus carries each record once.
    """

    def __init__(self, header: Header, journal: Journal) -> None:
        self._session, self._journal = header.session, journal.path
        self._n_markers = 0
        self._closing = threading.Event()
        self._backlog = lsl.open_outlet(lsl.BACKLOG, "Backlog", f"{header.session}-backlog")
        self._markers = lsl.open_outlet(
            lsl.MARKERS,
            "Markers",
            f"{header.session}-markers",
            participant=header.participant,
            simulated=json.dumps(header.observer is not None),
        )
        self._trials = lsl.open_outlet(
            lsl.TRIALS, "Trials", header.session, header=header.model_dump_json(), first_record=str(journal.next_record)
        )
        self._server = threading.Thread(target=self._answer_requests, daemon=True)

    def __enter__(self) -> Self:
        self._server.start()
        deadline = time.monotonic() + DISCOVERY_TIME
        for outlet in (self._trials, self._markers):
            outlet.wait_for_consumers(max(deadline - time.monotonic(), 0))
        return self

    def send(self, record: Record) -> None:
        self._trials.push_sample([record.model_dump_json()])

    def mark(self, event: str, at: float, **details: object) -> None:
        """Send an event marker, stamped with the LSL time at which the event happened."""
        self._n_markers += 1
        self._markers.push_sample([json.dumps({"marker": self._n_markers, "event": event, **details})], at)

    def _answer_requests(self) -> None:
        resolver = pylsl.ContinuousResolver("name", f"{lsl.REQUEST}-{self._session}")
        answered: set[str] = set()
        while not self._closing.wait(0.1):
            if requests := {request.source_id() for request in resolver.results()} - answered:
                answered |= requests
                # What follows the last newline is still being written, and will go out on the trial stream.
                for line in self._journal.read_bytes().split(b"\n")[:-1]:
                    self._backlog.push_sample([line])

    def __exit__(self, *_: object) -> None:
        # A monitor leaves once it has every record; a recorder stays, hence the deadline.
        deadline = time.monotonic() + CATCH_UP_TIME
        time.sleep(DELIVERY_TIME)
        while self._backlog.have_consumers() and time.monotonic() < deadline:
            time.sleep(0.05)
        self._closing.set()
        self._server.join()
        del self._trials, self._markers, self._backlog
