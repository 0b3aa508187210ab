"""What the experimenter should act on now, in plain words."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...trials import Pause, Session, Trial
from ..inputs.counts import chance_p

RECENT = 60  # trials on which an alert is judged
ENOUGH = 40  # trials, before behaviour is judged at all
ONE_RATING = 0.95  # the share of ratings at one end of the scale that counts as a ceiling or a floor
CHANCE_P = 0.1  # accuracy counts as chance if guessing would reach it more often than this
DROPPING_TRIALS = 3  # recent trials with dropped frames


def alerts(session: Session) -> list[str]:
    """Return a sentence or two on each thing that is wrong at this point of a session, with what to do about it."""
    trials = session.trials
    main = [trial for trial in trials if trial.phase == "main"]
    found = list(_waiting(session))
    if len(main) >= ENOUGH:
        protocol = session.header.settings
        found += _one_rating(main[-RECENT:], protocol.n_ratings)
        found += _guessing(main[-RECENT:], protocol.n_choices)
        found += _speed_ignored(main)
    found += _equipment(session, trials[-RECENT:])
    return found


def _waiting(session: Session) -> Iterator[str]:
    """Why the task has stopped for the experimenter."""
    outcome = session.outcome
    if outcome and outcome.status == "undecided":
        yield f"Thresholding needs your decision, at the task's keyboard. {outcome.problem}"
    last = session.records[session.last]
    if not isinstance(last, Pause):
        return
    if last.reason == "recorder":
        yield "The task is waiting for a recorder. Start recording the howsure-markers stream."
    elif last.reason == "focus":
        yield "Another program has taken the keyboard from the task. Click on the task's screen."
    else:
        yield "The session is paused. The space bar goes on."


def _one_rating(recent: Sequence[Trial], n_ratings: int) -> Iterator[str]:
    for name, end, rating in (("Ceiling", "highest", n_ratings), ("Floor", "lowest", 1)):
        count = sum(trial.confidence == rating for trial in recent)
        if count >= ONE_RATING * len(recent):
            yield (
                f"{name} confidence: {count} of the last {len(recent)} ratings were the {end}. "
                "Ask them to use the whole scale."
            )


def _guessing(recent: Sequence[Trial], n_choices: int) -> Iterator[str]:
    n_correct = sum(trial.correct for trial in recent)
    if chance_p(n_correct, len(recent), n_choices) > CHANCE_P:
        yield (
            f"Chance accuracy: {n_correct} of the last {len(recent)} answers were correct. "
            "Check that they can see the screen and have the keys the right way round."
        )


def _speed_ignored(main: Sequence[Trial]) -> Iterator[str]:
    def recent_rts(instruction: str) -> list[float]:
        rts = [trial.rt for trial in main if trial.instruction == instruction and not trial.lost_focus]
        return rts[-2 * RECENT :]

    speed_rts = recent_rts("speed")
    accuracy_rts = recent_rts("accuracy")
    if min(len(speed_rts), len(accuracy_rts)) < ENOUGH:
        return
    speed_median = np.median(speed_rts)
    accuracy_median = np.median(accuracy_rts)
    if speed_median >= accuracy_median:
        yield (
            f"Speed instruction ignored: answers take {speed_median:.2f} s in speed blocks and "
            f"{accuracy_median:.2f} s in accuracy blocks. Remind them at the next break."
        )


def _equipment(session: Session, recent: Sequence[Trial]) -> Iterator[str]:
    n_dropping = sum(bool(trial.dropped_frames) for trial in recent)
    if n_dropping >= DROPPING_TRIALS:
        yield f"Dropped frames in {n_dropping} of the last {len(recent)} trials. Close other programs on the task's PC."
    if session.screen and session.screen.get("vsync") is False:
        yield "The screen has no vsync, so onsets are uncertain by up to a frame. Run howsure check afterwards."
    if recent and recent[-1].recorded is False and any(trial.recorded for trial in session.trials):
        yield "The recorder has stopped taking markers. Press P at the task's keyboard, and start it again."
