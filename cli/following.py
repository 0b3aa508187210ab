"""The monitor's course: find a session, follow it, and find it again after a crash."""

import gc
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..analysis import Settings, analyse, write_result
from ..analysis.live import Monitor, Status
from ..analysis.live.board import Board, State
from ..analysis.live.page import Page
from ..trials import InputError, Session
from ..trials.dataset import session_dataset
from ..trials.receiver import Offer, Receiver, find_sessions
from ..trials.sources import Source
from .terminal import print_result, show_running

IDLE_TIME = 0.25  # an endless wait could not be interrupted by Ctrl+C on Windows
Listener = Callable[[Session, Offer], None] | None


def _conclude(session: Session, settings: Settings, out: Path | None) -> int:
    dataset = session_dataset(Source(session, [{"stream": "LSL"}]))
    if len(dataset.trials):
        print_result(result := analyse(dataset, settings))
        if out:
            print(f"Report: {write_result(result, out)}")
    return len(dataset.trials)


class Follower:
    """A search lasts `wait` seconds, and, unless it is `unattended`, for as long as somebody has the page open."""

    def __init__(self, page: Page, wait: float, unattended: bool) -> None:
        self._page, self._wait, self._unattended = page, wait, unattended

    def run(
        self, wanted: str | None, settings: Settings, out: Path | None, log_every: int, also: Listener = None
    ) -> bool:
        """Follow one session through its runs, and write its result. False if it was left while stopped."""
        header = (offer := self.choose(wanted)).header
        print(f"Following {header.participant}{' (simulated)' if header.observer else ''}, session {header.session}.")
        receiver, monitor = Receiver(offer), Monitor(header, settings)
        gc.freeze()  # or each full collection would go through every imported module, and hold up the page by 0.2 s
        while True:
            show_running(self.follow(receiver, monitor, also), log_every)
            received, offer = receiver.snapshot(), None
            if not receiver.complete:
                self.show("lost")
                print(self._page.board.alerts[0])
            else:
                self.show("finished" if received.complete else "stopped")
                _conclude(received, settings, out)
                if self._unattended or received.complete:
                    return True
                print("The session was stopped early. Resume it, or press Ctrl+C to leave.")
            with suppress(KeyboardInterrupt):
                offer = self.find_again(received, closed=receiver.complete)
            if offer:
                receiver = Receiver(offer, received)
            elif receiver.complete:
                return False
            else:
                n_trials = _conclude(received, settings, out)
                raise InputError(
                    f"The stream was lost with {n_trials} of {header.n_trials} trials received. The journal holds "
                    "every finished trial: fit that, or resume the session and run `howsure live` again."
                )

    def choose(self, wanted: str | None) -> Offer:
        """`wanted` is a participant's or a session's ID. Once several have been seen, only a person may pick."""
        ambiguous, faults, names = False, [], ""
        for found, wrong in self._searches(self._wait):
            faults += wrong
            offers = [offer for offer in found if wanted in (None, offer.header.participant, offer.header.session)]
            if len(offers) == 1 and not ambiguous:
                return offers[0]
            for offer in offers:
                if offer.header.session == self._page.chosen:
                    return offer
            if (headers := tuple(offer.header for offer in offers)) != self._page.board.candidates:
                self._page.board, ambiguous = Board(candidates=headers), True
                if len(headers) > 1:
                    names = ", ".join(sorted(f"{h.participant} (session {h.session})" for h in headers))
                    if self._unattended:
                        break
                    print(f"Several sessions are running: {names}. Which one? Choose on the page, {self._page.url}")
        if ambiguous:
            raise InputError(f"Several sessions are running: {names}. Choose one with --session ID.")
        raise InputError(
            f"No LSL stream from {wanted or 'a howsure session'} appeared in {self._wait:g} s. "
            "Start `howsure run`, with the same rig file or LSL config if you use one, or allow longer with --wait."
            + "".join(f" {fault}" for fault in faults[:1])
        )

    def follow(self, receiver: Receiver, monitor: Monitor, also: Listener) -> Iterator[Status]:
        """Each new status, once it is on the page, until this run of the session ends or is lost.

        `also` hears of the session first.
        """
        seen = None
        for session in receiver.updates(IDLE_TIME):
            if seen != (seen := (len(session.records), session.unreadable, monitor.ready, monitor.refitting)):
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
        while time.monotonic() < deadline:
            if self._page.n_viewers and not self._unattended:
                deadline = max(deadline, time.monotonic() + self._wait)
            yield find_sessions()
