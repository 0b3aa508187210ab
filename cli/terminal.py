"""Results, and a running session's state, as text in the terminal."""

from collections.abc import Iterable

import pandas as pd
from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ..analysis import Result
from ..analysis.families import FAMILIES
from ..analysis.live import Status
from ..analysis.live.alerts import alerts
from ..analysis.report.templates import interval
from ..core.labels import listed

MAX_LINES = 20
MAX_NAMES = 8
_KIND_OF_ALERT = slice(14)  # an alert's first letters stay the same while its numbers change


def comparison_table(comparison: pd.DataFrame) -> Table:
    """Lay out one family's rows of a result's `comparison`."""
    family = FAMILIES[comparison["family"].iloc[0]]
    prefix = f"{family.name}:"
    table = Table(family.heading, "Mean AIC", "Above best", "95% interval", "Same model as", box=box.SIMPLE_HEAD)
    for column in table.columns[1:4]:
        column.justify = "right"
    for row in comparison.to_dict("records"):
        is_best = row["delta_aic"] == 0
        table.add_row(
            Text(row["model"].removeprefix(prefix)),
            f"{row['mean_aic']:.1f}",
            f"{row['delta_aic']:z.1f}",
            "" if is_best else interval(row["ci_low"], row["ci_high"], 1),
            Text(row["tied_with"].replace(prefix, "")),
        )
    return table


def print_result(result: Result, with_notes: bool = True) -> None:
    """Print who was left out, each family's comparison, and the verdict.

    Args:
        result: Of a fit.
        with_notes: Whether to start with the notes on the data. Give False if they have been printed already.
    """
    if with_notes:
        for note in result.provenance["notes"]:
            print(note)
    lines = _people_left_out(result)
    for line in lines[:MAX_LINES]:
        print(line)
    if len(lines) > MAX_LINES:
        print(f"participants.csv has {len(lines) - MAX_LINES:,} more such notes.")
    if result.comparison is not None and not result.factors:
        tables = [comparison_table(rows) for _, rows in result.comparison.groupby("family", sort=False)]
        Console().print(*tables)
    opening = "Simulated data. " if result.provenance["simulated"] else ""
    print(opening + result.verdict)


def _people_left_out(result: Result) -> list[str]:
    """A line for each person who was excluded, and one for each reason why some were not fitted."""
    lines = [f"{participant} was excluded: {reason}" for participant, reason in result.provenance["excluded"].items()]
    people_by_reason: dict[str, list[str]] = {}
    for participant, reason in result.unfitted.items():
        people_by_reason.setdefault(reason, []).append(participant)
    for reason, people in sorted(people_by_reason.items()):
        verb = "was" if len(people) == 1 else "were"
        lines.append(f"{listed(people, MAX_NAMES)} {verb} not fitted: {reason}")
    return lines


def status_line(status: Status) -> str:
    """Say how far a session has come, and how its participant is doing."""
    header = status.session.header
    trials = status.trials
    line = f"{header.participant}: trial {len(trials)} of {header.n_trials}"
    if len(trials):
        line += f", {trials['correct'].mean():.0%} correct, mean confidence {trials['confidence'].mean():.2f}"
    return line


def fit_line(status: Status) -> str:
    """Give a session's current measures and ranking of models in one line, or the reason why there are none."""
    if status.reason_unfittable:
        return f"no fit yet: {status.reason_unfittable}"
    parts = [_measures(status)] if status.measures else []
    for table in status.comparisons:
        ranking = zip(table["model"], table["delta_aic"], strict=True)
        parts.append("AIC above best: " + ", ".join(f"{model} {delta_aic:z.1f}" for model, delta_aic in ranking))
    return "; ".join(parts)


def _measures(status: Status) -> str:
    line = "d' {d_prime:.2f}, meta-d' {meta_d:.2f} ({meta_d_low:.2f} to {meta_d_high:.2f}), M-ratio {m_ratio:.2f}"
    return status.measures["note"] or line.format_map(status.measures)


def status_view(status: Status) -> Group:
    """Lay out what the terminal shows of a running session: its progress, its alerts and its current fit."""
    lines = [Text(status_line(status), "bold")]
    lines += [Text(alert, "bold red") for alert in alerts(status.session)]
    if not status.comparisons:
        return Group(*lines, Text(fit_line(status)))
    if status.measures:
        lines.append(Text(_measures(status)))
    # Only the last family has its table, as the screen is redrawn after every trial.
    return Group(*lines, comparison_table(status.comparisons[-1]), *map(Text, status.verdicts))


def show_running(statuses: Iterable[Status], log_every: int) -> None:
    """Redraw a table in a terminal. Anywhere else, log a line every `log_every` trials, and each new alert."""
    console = Console()
    if not console.is_terminal:
        _log(statuses, log_every)
        return
    with Live(console=console, transient=True, auto_refresh=False) as screen:
        for status in statuses:
            screen.update(status_view(status), refresh=True)


def _log(statuses: Iterable[Status], log_every: int) -> None:
    logged_stage = None
    standing_alerts: dict[str, str] = {}
    for status in statuses:
        stage = (len(status.trials) // log_every, status.reason_unfittable)
        if stage != logged_stage:
            print(f"{status_line(status)}; {fit_line(status)}")
            logged_stage = stage
        current_alerts = {alert[_KIND_OF_ALERT]: alert for alert in alerts(status.session)}
        for kind, alert in current_alerts.items():
            if kind not in standing_alerts:
                print(f"Alert: {alert}")
        standing_alerts = current_alerts
