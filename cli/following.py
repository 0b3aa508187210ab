"""The monitor's course: find a session, follow it, and find it again after a crash."""

import time
from collections.abc import Iterator
from dataclasses import replace

from ..analysis.live import Monitor, Status
from ..analysis.live.board import Board, State
from ..analysis.live.page import Page
from ..trials import InputError, Session
from ..trials.receiver import Offer, Receiver, find_sessions

IDLE_TIME = 0.25  # an endless wait could not be interrupted by Ctrl+C on Windows


class Follower:
    """A search lasts `wait` seconds, and, unless it is `unattended`, for as long as somebody has the page open."""

    def __init__(self, page: Page, wait: float, unattended: bool) -> None:
        self._page, self._wait, self._unattended = page, wait, unattended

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

    def follow(self, receiver: Receiver, monitor: Monitor) -> Iterator[Status]:
        """Each new status, once it is on the page, until this run of the session ends or is lost."""
        seen = None
        for session in receiver.updates(IDLE_TIME):
            if seen != (seen := (len(session.records), session.unreadable, monitor.ready, monitor.refitting)):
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
