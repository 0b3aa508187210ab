"""The monitor's course: find a session, follow it, and find it again after a crash."""

import gc
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from ...core.advice import option
from ...core.errors import InputError
from ...core.interrupts import StopRequest
from ...trials import Header, Session
from ...trials.dataset import session_dataset
from ...trials.receiver import Offer, Receiver, find_sessions
from ...trials.session_files import SessionFiles
from ..inputs.settings import Settings
from ..results import analyse
from .board import Board, State
from .display import LiveOutput
from .monitor import Monitor, Status
from .page import Page
from .saving import Destination, stream_input
from .settings import LiveSettings

IDLE_TIME = 0.25  # an endless wait could not be interrupted by Ctrl+C on Windows
Listener = Callable[[Session, Offer], None]


class Follower:
    """Follows one session. A *run* is the part of a session between a start or a resume and the task's closing.

    Args:
        live: Which session is wanted, and how long a search lasts. Unless `exit_at_end` is set, a search also goes on
            for as long as somebody has the page open.
        page: Shows the session.
        destination: Where the result is written, if anywhere.
        display: Is told of the progress and the result.
        stop: Ends a search, or the following, once it is made.
    """

    def __init__(
        self, live: LiveSettings, page: Page, destination: Destination | None, display: LiveOutput, stop: StopRequest
    ) -> None:
        self._wanted = live.session
        self._wait = live.wait
        self._unattended = live.exit_at_end
        self._page = page
        self._destination = destination
        self._display = display
        self._stop = stop

    def run(self, settings: Settings, listener: Listener | None = None) -> bool:
        """Follow the session through its runs, and write its result.

        Args:
            settings: How it is fitted.
            listener: Is given the session and its streams whenever there is news, before they are fitted.

        Returns:
            False if Ctrl+C came before the session's end.
        """
        offer = self._choose()
        header = offer.header
        self._announce(header)
        receiver = Receiver(offer)
        monitor = Monitor(header, settings)
        gc.freeze()  # or each full collection would go through every imported module, and hold up the page by 0.2 s
        while True:
            self._display.show_running(self._statuses(receiver, monitor, listener))
            closed = receiver.complete  # in good order, and not by a crash
            received = receiver.snapshot()
            if listener and self._stop.made:  # trials may have come since the last status
                listener(received, receiver.offer)
            if closed:
                self._show_state("finished" if received.complete else "stopped")
                self._conclude(received, settings)
                if self._unattended or received.complete:
                    return True
                self._display.say("The session was stopped early. Resume it, or press Ctrl+C to leave.")
            elif self._stop.made:
                self._display.say("Leaving the session, which goes on. Analysing the trials so far.")
                self._conclude(received, settings)
                return False
            else:
                self._show_state("lost")
                self._display.say(self._page.board.alerts[0])

            offer = self._find_again(received, closed)
            if offer:
                receiver = Receiver(offer, received)
            elif closed:
                return False
            else:
                n_trials = self._conclude(received, settings)
                raise InputError(
                    f"The stream was lost with {n_trials} of {header.n_trials} trials received. The journal holds "
                    "every finished trial: fit that, or resume the session and run `howsure live` again."
                )

    def _choose(self) -> Offer:
        """Find the session to follow. Once several have been seen, only a person may pick."""
        ambiguous = False
        faults = []
        names = ""
        for found, new_faults in self._searches(self._wait):
            faults += new_faults
            offers = [offer for offer in found if self._is_wanted(offer.header)]
            if len(offers) == 1 and not ambiguous:
                return offers[0]
            for offer in offers:
                if offer.header.session == self._page.chosen:
                    return offer
            headers = tuple(offer.header for offer in offers)
            if headers == self._page.board.candidates:
                continue
            self._page.board = Board(candidates=headers)
            ambiguous = True
            if len(headers) > 1:
                names = ", ".join(sorted(f"{header.participant} (session {header.session})" for header in headers))
                if self._unattended:
                    break
                self._display.say(
                    f"Several sessions are running: {names}. Which one? Choose on the page, {self._page.url}"
                )

        if self._stop.made:  # there is nothing to save yet
            raise KeyboardInterrupt
        if ambiguous:
            raise InputError(f"Several sessions are running: {names}. Choose one with {option('session', 'ID')}.")
        message = (
            f"No LSL stream from {self._wanted or 'a howsure session'} appeared in {self._wait:g} s. Start `howsure "
            f"run`, with the same rig file or LSL config if you use one, or allow longer with {option('wait')}."
        )
        if faults:
            message += f" {faults[0]}"
        raise InputError(message)

    def _is_wanted(self, header: Header) -> bool:
        return self._wanted is None or self._wanted in (header.participant, header.session)

    def _announce(self, header: Header) -> None:
        """Say who is followed, and where the result will go if that is not the folder that was named."""
        who = f"{header.participant} (simulated)" if header.observer else header.participant
        self._display.say(f"Following {who}, session {header.session}.")
        if self._destination:
            named = self._destination.out
            folder = self._destination.choose_folder(header)
            if folder != named:
                self._display.say(f"{named} holds another result, which is kept. This session's will go to {folder}.")

    def _statuses(self, receiver: Receiver, monitor: Monitor, listener: Listener | None) -> Iterator[Status]:
        """Each new status, once it is on the page, until this run of the session ends or is lost, or Ctrl+C."""
        last_state = None
        for session in receiver.updates(IDLE_TIME):
            if self._stop.made:
                return
            state = (len(session.records), session.unreadable, monitor.ready, monitor.refitting)
            if state != last_state:
                last_state = state
                if listener:
                    listener(session, receiver.offer)
                yield self._post(monitor.update(session))
        if receiver.complete and last_state:
            yield self._post(monitor.update(receiver.snapshot(), wait=True))

    def _post(self, status: Status) -> Status:
        self._page.board = Board("running", status)
        return status

    def _show_state(self, state: State) -> None:
        self._page.board = replace(self._page.board, state=state)

    def _conclude(self, session: Session, settings: Settings) -> int:
        """Fit, show and write what has been received. Returns the number of main trials."""
        n_records = len(session.records)
        dataset = session_dataset(SessionFiles(session, [stream_input(n_records)]))
        if dataset.trials.empty:
            self._display.say("No trial of the main blocks was received, so there is no result.")
            return 0
        result = analyse(dataset, settings)
        self._display.show_result(result)
        if self._destination:
            report = self._destination.write_result(result, session.header, n_records)
            self._display.say(f"Report: {report}")
        return len(dataset.trials)

    def _find_again(self, session: Session, closed: bool) -> Offer | None:
        """The session's next run. One that was `closed` in good order is awaited without a limit."""
        for offers, _ in self._searches(float("inf") if closed else self._wait):
            for offer in offers:
                # The stream of a run that has closed can still be found for a moment.
                may_go_on = not closed or offer.first_record > session.last
                if offer.header.session == session.header.session and may_go_on:
                    return offer
        return None

    def _searches(self, seconds: float) -> Iterator[tuple[list[Offer], list[str]]]:
        """What each search finds, as from `find_sessions`, until the time is up. There is always one."""
        deadline = time.monotonic() + seconds
        yield find_sessions()
        while time.monotonic() < deadline and not self._stop.made:
            if self._page.n_viewers and not self._unattended:
                deadline = max(deadline, time.monotonic() + self._wait)
            yield find_sessions()
