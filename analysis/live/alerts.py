"""What the experimenter should act on now, in plain words."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...trials import INSTRUCTIONS, Pause, Session, Trial
from ..counts import chance_p

RECENT = 60  # trials on which an alert is judged
ENOUGH = 40
ONE_RATING = 0.95
CHANCE_P = 0.1
DROPPING_TRIALS = 3


def alerts(session: Session) -> list[str]:
    trials = session.trials
    main = [trial for trial in trials if trial.phase == "main"]
    return [*_waiting(session), *_behaviour(session, main), *_equipment(session, trials[-RECENT:])]


def _waiting(session: Session) -> Iterator[str]:
    if (outcome := session.outcome) and outcome.status == "undecided":
        yield f"Thresholding needs your decision, at the task's keyboard. {outcome.problem}"
    if isinstance(last := session.records[session.last], Pause):
        if last.reason == "recorder":
            yield "The task is waiting for a recorder. Start recording the howsure-markers stream."
        elif last.reason == "focus":
            yield "Another program has taken the keyboard from the task. Click on the task's screen."
        else:
            yield "The session is paused. The space bar goes on."


def _behaviour(session: Session, main: Sequence[Trial]) -> Iterator[str]:
    protocol, recent = session.header.settings, main[-RECENT:]
    if (n := len(recent)) < ENOUGH:
        return
    for name, end, rating in (("Ceiling", "highest", protocol.n_ratings), ("Floor", "lowest", 1)):
        if (count := sum(trial.confidence == rating for trial in recent)) >= ONE_RATING * n:
            yield f"{name} confidence: {count} of the last {n} ratings were the {end}. Ask them to use the whole scale."
    if chance_p(n_correct := sum(trial.correct for trial in recent), n, protocol.n_choices) > CHANCE_P:
        yield (
            f"Chance accuracy: {n_correct} of the last {n} answers were correct. "
            "Check that they can see the screen and have the keys the right way round."
        )
    timed = [trial for trial in main if not trial.lost_focus]
    speed, accuracy = ([t.rt for t in timed if t.instruction == name][-2 * RECENT :] for name in INSTRUCTIONS)
    if min(len(speed), len(accuracy)) >= ENOUGH and (fast := np.median(speed)) >= (careful := np.median(accuracy)):
        yield (
            f"Speed instruction ignored: answers take {fast:.2f} s in speed blocks and {careful:.2f} s in accuracy "
            "blocks. Remind them at the next break."
        )


def _equipment(session: Session, recent: Sequence[Trial]) -> Iterator[str]:
    if (count := sum(bool(trial.dropped_frames) for trial in recent)) >= DROPPING_TRIALS:
        yield f"Dropped frames in {count} of the last {len(recent)} trials. Close other programs on the task's PC."
    if (session.screen or {}).get("vsync") is False:
        yield "The screen has no vsync, so onsets are uncertain by up to a frame. Run howsure check afterwards."
    if recent and recent[-1].recorded is False and any(trial.recorded for trial in session.trials):
        yield "The recorder has stopped taking markers. Press P at the task's keyboard, and start it again."
