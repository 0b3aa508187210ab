"""Results as text."""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

import pandas as pd
from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ..analysis import Result
from ..analysis.live import Status
from ..analysis.live.alerts import alerts
from ..analysis.report.templates import interval
from ..core.labels import listed

MAX_LINES = 20


def comparison_table(comparison: pd.DataFrame) -> Table:
    kind = {"strategies": "Strategy", "individual": "Individual"}.get(comparison["family"].iloc[0], "Model")
    table = Table(kind, "Mean AIC", "Above best", "95% interval", "Same model as", box=box.SIMPLE_HEAD)
    for column in table.columns[1:4]:
        column.justify = "right"
    for row in comparison.to_dict("records"):
        limits = interval(row["ci_low"], row["ci_high"], 1) if row["delta_aic"] else ""
        name, twins = (row[key].replace(f"{row['family']}:", "") for key in ("model", "tied_with"))
        table.add_row(name, f"{row['mean_aic']:.1f}", f"{row['delta_aic']:z.1f}", limits, twins)
    return table


def print_result(result: Result, notes_shown: int = 0) -> None:
    for note in result.provenance["notes"][notes_shown:]:
        print(note)
    lines = [f"{participant} was excluded: {reason}" for participant, reason in result.provenance["excluded"].items()]
    for reason, people in groupby(sorted(result.unfitted.items(), key=itemgetter(1)), itemgetter(1)):
        names = [name for name, _ in people]
        lines.append(f"{listed(names, 8)} {'was' if len(names) == 1 else 'were'} not fitted: {reason}")
    for line in lines[:MAX_LINES] + [f"participants.csv has {len(lines) - MAX_LINES:,} more such notes."] * (
        len(lines) > MAX_LINES
    ):
        print(line)
    if result.comparison is not None and not result.provenance["settings"]["by"]:
        Console().print(*(comparison_table(table) for _, table in result.comparison.groupby("family", sort=False)))
    print("Simulated data. " * result.provenance["simulated"] + result.verdict)


def status_line(status: Status) -> str:
    header, trials = status.session.header, status.trials
    line = f"{header.participant}: trial {len(trials)} of {header.n_trials}"
    if len(trials):
        line += f", {trials['correct'].mean():.0%} correct, mean confidence {trials['confidence'].mean():.2f}"
    return line


def fit_line(status: Status) -> str:
    if status.reason_unfittable:
        return f"no fit yet: {status.reason_unfittable}"
    parts = [_measures(status)] if status.measures else []
    for table in status.comparisons:
        ranking = zip(table["model"], table["delta_aic"], strict=True)
        parts.append("AIC above best: " + ", ".join(f"{name} {delta:z.1f}" for name, delta in ranking))
    return "; ".join(parts)


def _measures(status: Status) -> str:
    line = "d' {d_prime:.2f}, meta-d' {meta_d:.2f} ({meta_d_low:.2f} to {meta_d_high:.2f}), M-ratio {m_ratio:.2f}"
    return status.measures["note"] or line.format_map(status.measures)


def status_view(status: Status) -> Group:
    lines = [Text(status_line(status), "bold"), *(Text(alert, "bold red") for alert in alerts(status.session))]
    if not status.comparisons:
        return Group(*lines, Text(fit_line(status)))
    lines += [Text(_measures(status))] if status.measures else []
    # Only the last family has its table, as the screen is redrawn after every trial.
    return Group(*lines, comparison_table(status.comparisons[-1]), *map(Text, status.verdicts))


def show_running(statuses: Iterable[Status], log_every: int) -> None:
    """Redraw a table in a terminal. Anywhere else, log a line every `log_every` trials, and each new alert."""
    if (console := Console()).is_terminal:
        with Live(console=console, transient=True, auto_refresh=False) as screen:
            for status in statuses:
                screen.update(status_view(status), refresh=True)
        return
    logged, standing = None, {}
    for status in statuses:
        if logged != (logged := (len(status.trials) // log_every, status.reason_unfittable)):
            print(f"{status_line(status)}; {fit_line(status)}")
        earlier, standing = standing, {alert[:14]: alert for alert in alerts(status.session)}
        for kind in standing.keys() - earlier.keys():
            print(f"Alert: {standing[kind]}")
