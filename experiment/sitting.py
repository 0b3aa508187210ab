"""One sitting at a session, as the experimenter sees it: the last checks, the window, progress and the outcome."""

from collections.abc import Iterable
from contextlib import ExitStack, suppress

from tqdm import tqdm

from ..core.advice import option
from ..core.errors import InputError
from ..trials import Journal, Levels, Pause, Record, Rig
from .display import Display, NoWindow
from .plans import SessionPlan
from .presenter import Stopped
from .responders import Responder
from .runner import Decision, Runner

WAITING_FOR_RECORDER = (
    "Waiting for a recorder, as the rig file requires. "
    "In LabRecorder press Update, tick howsure-markers and howsure-trials, and press Start."
)


class Sitting:
    """Runs a session from its start, or from where it stopped, until it ends or is stopped again.

    Args:
        journal: The session's, opened.
        plan: From `open_plan`.
        rig: The testing room.
        in_window: False for a simulation that shows nothing.
        decision: The experimenter's, on a run of thresholding that had ended with a problem.

    Attributes:
        nothing_to_do: Whether the session had been completed and closed before.
    """

    def __init__(
        self, journal: Journal, plan: SessionPlan, rig: Rig, in_window: bool, decision: Decision | None = None
    ) -> None:
        self._path = journal.path
        self._plan = plan
        self._rig = rig
        self._in_window = in_window
        self._decision: Decision | None = decision
        self.runner = Runner(journal, plan, rig.lsl.require_recorder)
        earlier = journal.earlier
        self.nothing_to_do = self.runner.complete and earlier is not None and earlier.complete
        if self.nothing_to_do:
            return
        if decision and not self.runner.problem:
            raise InputError(f"No run of thresholding is waiting for a decision. Leave out {option('decision')}.")
        if rig.assumed and in_window and earlier and earlier.had_rig_file:
            raise InputError(
                f"{self._path} began with a rig file, and its sizes would change. Name the file with {option('rig')}."
            )

    def run(self, responder: Responder, reach: str, stand_in: Display | None = None) -> None:
        """Run the trials that remain, and print their progress. Escape and Ctrl+C end it in good order.

        Args:
            responder: Who answers.
            reach: A sentence on how far LSL reaches, for the first line.
            stand_in: The display of a sitting that is not in a window.
        """
        runner = self.runner
        display = stand_in or NoWindow()
        needs_recorder = self._rig.lsl.require_recorder
        window = None
        if self._in_window and not runner.complete:
            from .window import Window  # loads PsychoPy

            window = Window(self._plan.task, self._rig)
        with ExitStack() as stack:
            # The window opens before the journal is begun, so that a failure leaves the ID free. But it would hide
            # a recorder, which can be started only once the session's streams exist.
            if window and not needs_recorder:
                display = stack.enter_context(window)
            with suppress(Stopped, KeyboardInterrupt), runner:
                self._introduce(reach)
                if runner.complete:
                    return
                if runner.lacks_recorder:
                    print(WAITING_FOR_RECORDER)
                    runner.wait_for_recorder()
                if window and needs_recorder:
                    display = stack.enter_context(window)
                self._show_progress(runner.run(display, responder, self._decision))

    @property
    def outcome(self) -> str:
        """How the sitting ended, and what to do next."""
        runner = self.runner
        if self.nothing_to_do:
            return f"{self._path} is complete, so there is nothing to resume."
        if runner.complete:
            n_main = self._plan.header.n_trials
            return f"Done: all {runner.n_done} trials are saved, {n_main} of them in the main blocks."
        again = f"the same command with {option('resume')}"
        if runner.problem:
            decisions = f"{option('decision', 'repeat')} or {option('decision', 'accept')}"
            return f"Stopped for your decision. {runner.problem}\nRun {again}, and {decisions}."
        return f"Stopped with {runner.n_remaining} trials to go. To go on, run {again}."

    def _introduce(self, reach: str) -> None:
        header = self._plan.header
        kind = "Session" if header.observer is None else "Simulated session"
        print(f"{kind} {header.session}, saved in {self._path}. {reach}")
        if self._rig.assumed and self._in_window:
            print("There is no rig file, so sizes rest on an assumed monitor. `howsure template rig` writes one.")
        if header.image_set == "drawn":
            print("This session shows drawings, not photographs.")

    def _show_progress(self, records: Iterable[Record]) -> None:
        """Take the runner's records one by one, which is what makes it run."""
        runner = self.runner
        total = runner.n_done + runner.n_remaining
        with tqdm(total=total, initial=runner.n_done, unit=" trials", disable=None, leave=False) as bar:
            for record in records:
                bar.total = runner.n_done + runner.n_remaining  # thresholding may stop early, or be repeated
                bar.update(runner.n_done - bar.n)
                if isinstance(record, Levels):
                    bar.write(runner.problem or f"Thresholding {record.status}: {record.estimate.summary}.")
                elif isinstance(record, Pause):
                    bar.write(WAITING_FOR_RECORDER)
