"""The runner's side of LSL. It never waits for a listener in mid-session."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

from . import lsl, streams
from .journal import Journal
from .lsl import pylsl
from .records import Header, Record

DISCOVERY_TIME = 2.0  # for a listener that is already searching to connect
DELIVERY_TIME = 0.5  # closing an outlet sooner drops its last samples
CATCH_UP_TIME = 5.0


class Outlets(NamedTuple):
    """The three streams of a session."""

    backlog: pylsl.StreamOutlet
    markers: pylsl.StreamOutlet
    trials: pylsl.StreamOutlet


def open_outlets(session: str, about_markers: dict[str, str], about_trials: dict[str, str]) -> Outlets:
    """Open a session's streams. `howsure check` does so too, so that it meets what a session would.

    Args:
        session: The session's ID, with which each source ID starts.
        about_markers: The description of the marker stream.
        about_trials: The description of the trial stream.
    """
    return Outlets(
        backlog=lsl.open_outlet(streams.BACKLOG, "Backlog", f"{session}-backlog"),
        markers=lsl.open_outlet(streams.MARKERS, "Markers", f"{session}-markers", **about_markers),
        trials=lsl.open_outlet(streams.TRIALS, "Trials", session, **about_trials),
    )


class Sender:
    """A session's outlets, as a context manager.

    LSL keeps no history. A monitor that has missed records opens a request stream, and a background thread
    answers by sending the journal over the backlog stream. The trial stream thus carries each record once.
    """

    def __init__(self, header: Header, journal: Journal) -> None:
        self._session = header.session
        self._journal = journal.path
        self._n_markers = 0
        self._closing = threading.Event()
        self._untimed = threading.Event()
        self._untimed.set()
        about_markers = {"participant": header.participant, "simulated": json.dumps(header.observer is not None)}
        about_trials = {
            "header": header.model_dump_json(),
            "first_record": str(journal.next_record),
            "damaged_records": str(journal.earlier.n_missing if journal.earlier else 0),
        }
        self._backlog, self._markers, self._trials = open_outlets(header.session, about_markers, about_trials)
        self._server = threading.Thread(target=self._answer_requests, daemon=True)

    def __enter__(self) -> Self:
        self._server.start()
        deadline = time.monotonic() + DISCOVERY_TIME
        for outlet in (self._trials, self._markers):
            outlet.wait_for_consumers(max(deadline - time.monotonic(), 0))
        return self

    @property
    def recorded(self) -> bool:
        """Whether anything takes the markers. Our own monitor does not, so it cannot pass for a recorder."""
        return self._markers.have_consumers()

    def wait_for_recorder(self) -> None:
        """Return once something takes the markers, and has had time to take the trials too."""
        while not self.recorded:
            time.sleep(0.05)  # liblsl's own wait cannot be ended with Ctrl+C
        self._trials.wait_for_consumers(DISCOVERY_TIME)

    def send(self, record: Record) -> None:
        self._trials.push_sample([record.model_dump_json()])

    def mark(self, event: str, at: float, **details: object) -> None:
        """Send an event marker, stamped with the LSL time at which the event happened."""
        self._n_markers += 1
        self._markers.push_sample([json.dumps({"marker": self._n_markers, "event": event, **details})], at)

    @contextmanager
    def quiet(self) -> Iterator[None]:
        """Hold the backlog back, so that it cannot cost a frame."""
        self._untimed.clear()
        try:
            yield
        finally:
            self._untimed.set()

    def _answer_requests(self) -> None:
        resolver = pylsl.ContinuousResolver("name", f"{streams.REQUEST}-{self._session}")
        answered: set[str] = set()
        while not self._closing.wait(0.1) and self._untimed.wait():
            requests = {request.source_id() for request in resolver.results()}
            if requests - answered:
                self._send_backlog()
            answered = requests

    def _send_backlog(self) -> None:
        with self._journal.open("rb") as lines:
            # A line without its newline is still being written, and will go out on the trial stream.
            for line in lines:
                if line.endswith(b"\n") and line.strip():
                    self._untimed.wait()
                    self._backlog.push_sample([line[:-1]])

    def __exit__(self, *_: object) -> None:
        # A monitor leaves once it has every record; a recorder stays, hence the deadline.
        deadline = time.monotonic() + CATCH_UP_TIME
        time.sleep(DELIVERY_TIME)
        while self._backlog.have_consumers() and time.monotonic() < deadline:
            time.sleep(0.05)
        self._closing.set()
        self._server.join()
        del self._trials, self._markers, self._backlog
