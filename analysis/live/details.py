"""The words, numbers and figures of each part of the live page. Its template only lays them out."""

import json
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...trials import Header, Session, Trial
from ..families import FAMILIES
from ..report.figures.frame import as_svg
from ..report.figures.models import aic_figure
from ..report.figures.staircase import staircase_figure
from ..report.templates import interval, number
from ..stats.behaviour import condition_means
from .monitor import Status


class PageRow(NamedTuple):
    """A row of a table on the page.

    Attributes:
        label: What it is about.
        value: Its value, with the unit.
        name: The `id` of the value's cell, if it has one.
        interval: The value's 95% interval, if it has one.
    """

    label: str
    value: str
    name: str = ""
    interval: str = ""


def describe_candidate(header: Header) -> str:
    """Return a session's task and start, by which a person can tell it from the others that are running."""
    task = header.settings.facts.title
    if header.observer:
        task += ", simulated"
    day_and_minute = header.created[:16].replace("T", " ")
    return f"{task}, begun {day_and_minute}"


def session_details(status: Status) -> dict[str, Any]:
    """Return everything that `board.html` shows of a session, by the template's names for it."""
    session = status.session
    header = session.header
    protocol = header.settings
    trials = session.trials
    run = session.latest_run  # of thresholding
    n_main = len(status.trials)
    n_practice = sum(trial.phase == "practice" for trial in trials)
    # Until thresholding has ended, the progress bar allows for its longest course.
    n_thresholding = len(run) if session.levels else protocol.thresholding.max_trials
    task = protocol.facts.title
    if header.visit > 1:
        task += f", visit {header.visit}"
    return {
        "participant": header.participant,
        "task": task,
        "warning_tags": _warning_tags(header),
        "last_record": session.last,
        "progress": _progress(header, trials, len(run), n_main),
        "n_done": n_practice + len(run) + n_main,
        "n_planned": protocol.design.practice_trials + n_thresholding + header.n_trials,
        "conditions": _conditions(status),
        "n_ratings": protocol.n_ratings,
        "timing": [*_screen_rows(session, trials), *_stream_rows(session, trials)],
        "thresholding": _thresholding(session, run),
        "staircase": _staircase_svg(tuple(run), protocol.level_name) if run else "",
        "reason_unfittable": status.reason_unfittable,
        "measures": _measures(status),
        "note_on_measures": status.measures.get("note", ""),
        "verdicts": status.verdicts,
        "n_judged": status.n_judged,
        "verdicts_are_behind": bool(status.verdicts) and status.n_judged < n_main,
        "comparisons": [_comparison(table) for table in status.comparisons],
    }


def _warning_tags(header: Header) -> list[str]:
    tags = []
    if header.observer:
        tags.append("Simulated data")
    if header.image_set == "drawn":
        tags.append("Drawings, not photographs")
    return tags


def _progress(header: Header, trials: Sequence[Trial], n_thresholding: int, n_main: int) -> str:
    if not trials:
        return "Instructions"
    latest = trials[-1]
    if latest.phase == "practice":
        return f"Practice: trial {latest.trial} of {header.settings.design.practice_trials}"
    if latest.phase == "thresholding":
        return f"Thresholding: trial {n_thresholding} of at most {header.settings.thresholding.max_trials}"
    n_blocks = header.n_trials // header.block_length
    return f"Trial {n_main} of {header.n_trials}, in block {latest.block} of {n_blocks}"


def _conditions(status: Status) -> list[list[str]]:
    """For each condition: its name, trials, accuracy, median RT and mean confidence."""
    several_instructions = len(status.session.header.settings.design.instructions) > 1
    rows = []
    for cell in condition_means(status.trials).to_dict("records"):
        name = f"{cell['difficulty']}, {cell['instruction']}" if several_instructions else cell["difficulty"]
        rt = f"{number(cell['median_rt'], 2)} s"
        rows.append([name, str(cell["n_trials"]), f"{cell['accuracy']:.0%}", rt, number(cell["mean_confidence"], 2)])
    return rows


def _screen_rows(session: Session, trials: Sequence[Trial]) -> list[PageRow]:
    rows = []
    if session.screen and session.screen.get("vsync") is False:
        rows.append(PageRow("Screen", "no vsync"))
    elif session.screen:
        rows.append(PageRow("Screen", f"{1 / session.screen['frame_s']:.1f} Hz"))
    elif trials:
        rows.append(PageRow("Screen", "none"))

    timed = [trial for trial in trials if trial.dropped_frames is not None]
    if timed:
        planned_ms = 1000 * session.header.settings.timing.stimulus
        shown_ms = 1000 * np.array([trial.duration for trial in timed])
        durations = f"{np.median(shown_ms):,.1f} ms ({shown_ms.min():,.0f} to {shown_ms.max():,.0f})"
        rows.append(PageRow(f"Stimulus duration, planned {planned_ms:,.0f} ms", durations))
        n_dropping = sum(bool(trial.dropped_frames) for trial in timed)
        rows.append(PageRow("Trials with dropped frames", f"{n_dropping} of {len(timed)}"))
    return rows


def _stream_rows(session: Session, trials: Sequence[Trial]) -> list[PageRow]:
    rows = [
        PageRow("Pauses and resumes", str(sum(trial.after_gap for trial in trials))),
        PageRow("Recorder", "taking markers" if trials and trials[-1].recorded else "none seen"),
        PageRow("Malformed messages skipped", str(session.unreadable), name="malformed"),
    ]
    if session.n_missing:
        rows.append(PageRow("Records still missing", str(session.n_missing)))
    return rows


def _thresholding(session: Session, run: Sequence[Trial]) -> str:
    """The stimulus levels and where they come from, or "" if there are none yet."""
    protocol = session.header.settings
    levels = session.levels
    if not levels and run and run[-1].estimate:
        levels = run[-1].estimate.levels
    if not levels:
        return ""

    if session.header.reused:
        origin = "from an earlier session"
    elif not protocol.thresholding.enabled:
        origin = "fixed by the protocol"
    elif session.levels:
        origin = f"frozen after {len(run)} trials"
    else:
        origin = "so far"
    text = (
        f"{protocol.level_name.capitalize()} {origin}: easy {levels['easy']:.3g}, difficult {levels['difficult']:.3g}."
    )
    if run:
        text += f" The aims are {protocol.thresholding.easy:.0%} and {protocol.thresholding.difficult:.0%} correct."
    return text


def _measures(status: Status) -> list[PageRow]:
    """The signal detection measures of a two-choice task."""
    measures = status.measures
    if not measures:
        return []
    first_choice = status.session.header.settings.facts.choices[0]
    labels = {
        "d_prime": "d\N{PRIME}",
        "criterion": f"Criterion (above 0 favours {first_choice})",
        "meta_d": "Meta-d\N{PRIME}",
        "m_ratio": "M-ratio",
    }
    rows = []
    for name, label in labels.items():
        limits = interval(measures.get(f"{name}_low"), measures.get(f"{name}_high"), 2)
        rows.append(PageRow(label, number(measures[name], 2), name, limits))
    return rows


def _comparison(table: pd.DataFrame) -> tuple[str, str]:
    """A family's title, and its figure as SVG."""
    return FAMILIES[table["family"].iloc[0]].title, _aic_svg(table.to_json())


@lru_cache(1)  # a finished staircase is drawn only once
def _staircase_svg(run: tuple[Trial, ...], level_name: str) -> str:
    return as_svg(staircase_figure(run, level_name))


@lru_cache(4)  # a slow family's fit changes only now and then. The table comes as JSON, which can be a cache's key
def _aic_svg(comparison: str) -> str:
    return as_svg(aic_figure(pd.DataFrame(json.loads(comparison))))
