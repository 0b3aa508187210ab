"""The monitor's course: find a session, follow it, and find it again after a crash."""

import gc
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from ..analysis import Settings, analyse
from ..analysis.live import Monitor, Status
from ..analysis.live.board import Board, State
from ..analysis.live.page import Page
from ..analysis.live.saving import Destination, stream_input
from ..core.errors import InputError
from ..core.interrupts import StopRequest
from ..trials import Header, Session
from ..trials.dataset import session_dataset
from ..trials.receiver import Offer, Receiver, find_sessions
from ..trials.session_files import SessionFiles
from .terminal import print_result, show_running

IDLE_TIME = 0.25  # an endless wait could not be interrupted by Ctrl+C on Windows
Listener = Callable[[Session, Offer], None] | None


def _conclude(session: Session, settings: Settings, destination: Destination | None) -> int:
    """Fit, print and write what has been received. Returns the number of main trials."""
    n_records = len(session.records)
    dataset = session_dataset(SessionFiles(session, [stream_input(n_records)]))
    if dataset.trials.empty:
        print("No trial of the main blocks was received, so there is no result.")
        return 0
    result = analyse(dataset, settings)
    print_result(result)
    if destination:
        print(f"Report: {destination.write_result(result, session.header, n_records)}")
    return len(dataset.trials)


def _announce(header: Header, destination: Destination | None) -> None:
    print(f"Following {header.participant}{' (simulated)' if header.observer else ''}, session {header.session}.")
    if destination:
        folder = destination.choose_folder(header)
        if folder != destination.out:
            print(f"{destination.out} holds another result, which is kept. This session's will go to {folder}.")


class Follower:
    """Follows one session.

    Args:
        page: Shows the session.
        wait: The seconds that a search lasts.
        unattended: If not, a search also goes on for as long as somebody has the page open.
        stop: Ends a search, or the following, once it is made.
    """

    def __init__(self, page: Page, wait: float, unattended: bool, stop: StopRequest) -> None:
        self._page = page
        self._wait = wait
        self._unattended = unattended
        self._stop = stop

    def run(
        self,
        wanted: str | None,
        settings: Settings,
        destination: Destination | None,
        log_every: int,
        also: Listener = None,
    ) -> bool:
        """Follow one session through its runs, and write its result. False if Ctrl+C came before its end."""
        offer = self.choose(wanted)
        header = offer.header
        _announce(header, destination)
        receiver = Receiver(offer)
        monitor = Monitor(header, settings)
        gc.freeze()  # or each full collection would go through every imported module, and hold up the page by 0.2 s
        while True:
            show_running(self.follow(receiver, monitor, also), log_every)
            closed = receiver.complete
            received = receiver.snapshot()
            if also and self._stop.made:  # trials may have come since the last status
                also(received, receiver.offer)
            if closed:
                self.show("finished" if received.complete else "stopped")
                _conclude(received, settings, destination)
                if self._unattended or received.complete:
                    return True
                print("The session was stopped early. Resume it, or press Ctrl+C to leave.")
            elif self._stop.made:
                print("Leaving the session, which goes on. Analysing the trials so far.")
                _conclude(received, settings, destination)
                return False
            else:
                self.show("lost")
                print(self._page.board.alerts[0])
            offer = self.find_again(received, closed)
            if offer:
                receiver = Receiver(offer, received)
            elif closed:
                return False
            else:
                n_trials = _conclude(received, settings, destination)
                raise InputError(
                    f"The stream was lost with {n_trials} of {header.n_trials} trials received. The journal holds "
                    "every finished trial: fit that, or resume the session and run `howsure live` again."
                )

    def choose(self, wanted: str | None) -> Offer:
        """`wanted` is a participant's or a session's ID. Once several have been seen, only a person may pick."""
        ambiguous = False
        faults = []
        names = ""
        for found, wrong in self._searches(self._wait):
            faults += wrong
            offers = [offer for offer in found if wanted in (None, offer.header.participant, offer.header.session)]
            if len(offers) == 1 and not ambiguous:
                return offers[0]
            for offer in offers:
                if offer.header.session == self._page.chosen:
                    return offer
            headers = tuple(offer.header for offer in offers)
            if headers != self._page.board.candidates:
                self._page.board = Board(candidates=headers)
                ambiguous = True
                if len(headers) > 1:
                    names = ", ".join(sorted(f"{h.participant} (session {h.session})" for h in headers))
                    if self._unattended:
                        break
                    print(f"Several sessions are running: {names}. Which one? Choose on the page, {self._page.url}")
        if self._stop.made:  # there is nothing to save yet
            raise KeyboardInterrupt
        if ambiguous:
            raise InputError(f"Several sessions are running: {names}. Choose one with --session ID.")
        raise InputError(
            f"No LSL stream from {wanted or 'a howsure session'} appeared in {self._wait:g} s. "
            "Start `howsure run`, with the same rig file or LSL config if you use one, or allow longer with --wait."
            + "".join(f" {fault}" for fault in faults[:1])
        )

    def follow(self, receiver: Receiver, monitor: Monitor, also: Listener) -> Iterator[Status]:
        """Each new status, once it is on the page, until this run of the session ends or is lost, or Ctrl+C.

        `also` hears of the session first.
        """
        seen = None
        for session in receiver.updates(IDLE_TIME):
            if self._stop.made:
                return
            state = (len(session.records), session.unreadable, monitor.ready, monitor.refitting)
            if state != seen:
                seen = state
                if also:
                    also(session, receiver.offer)
                yield self._post(monitor.update(session))
        if receiver.complete and seen:
            yield self._post(monitor.update(receiver.snapshot(), wait=True))

    def _post(self, status: Status) -> Status:
        self._page.board = Board("running", status)
        return status

    def show(self, state: State) -> None:
        self._page.board = replace(self._page.board, state=state)

    def find_again(self, session: Session, closed: bool) -> Offer | None:
        """The session's next run. One that was `closed` in good order is awaited without a limit."""
        for offers, _ in self._searches(float("inf") if closed else self._wait):
            for offer in offers:
                if offer.header.session == session.header.session and (not closed or offer.first_record > session.last):
                    return offer
        return None

    def _searches(self, seconds: float) -> Iterator[tuple[list[Offer], list[str]]]:
        deadline = time.monotonic() + seconds
        yield find_sessions()
        while time.monotonic() < deadline and not self._stop.made:
            if self._page.n_viewers and not self._unattended:
                deadline = max(deadline, time.monotonic() + self._wait)
            yield find_sessions()
