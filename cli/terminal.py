"""Results as text."""

from collections.abc import Iterable

import pandas as pd
from rich import box
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from ..analysis import Result
from ..analysis.live import Status
from ..analysis.live.alerts import alerts
from ..analysis.strategies.comparison import verdict


def comparison_table(comparison: pd.DataFrame) -> Table:
    table = Table("Strategy", "Mean AIC", "Above best", "95% interval", "Same model as", box=box.SIMPLE_HEAD)
    for column in table.columns[1:4]:
        column.justify = "right"
    for row in comparison.to_dict("records"):
        interval = f"{row['ci_low']:z.1f} to {row['ci_high']:z.1f}" if row["delta_aic"] else ""
        table.add_row(row["model"], f"{row['mean_aic']:.1f}", f"{row['delta_aic']:.1f}", interval, row["tied_with"])
    return table


def print_result(result: Result) -> None:
    print(*result.provenance["notes"], sep="\n")
    for participant, reason in result.unfitted.items():
        print(f"{participant} was not fitted: {reason}")
    if result.comparison is not None:
        Console().print(comparison_table(result.comparison))
    print("Simulated data. " * result.provenance["simulated"] + result.verdict)


def status_line(status: Status) -> str:
    header, trials = status.session.header, status.trials
    line = f"{header.participant}: trial {len(trials)} of {header.n_trials}"
    if len(trials):
        line += f", {trials['correct'].mean():.0%} correct, mean confidence {trials['confidence'].mean():.2f}"
    return line


def fit_line(status: Status) -> str:
    if status.obstacle:
        return f"no fit yet: {status.obstacle}"
    if status.comparison is None:
        return "d' {d_prime:.2f}, meta-d' {meta_d:.2f}, M-ratio {m_ratio:.2f}".format_map(status.measures)
    ranking = zip(status.comparison["model"], status.comparison["delta_aic"], strict=True)
    return "AIC above best: " + ", ".join(f"{name} {delta:.1f}" for name, delta in ranking)


def status_view(status: Status) -> Group:
    lines = [Text(status_line(status), "bold"), *(Text(alert, "bold red") for alert in alerts(status.session))]
    if status.comparison is None:
        return Group(*lines, Text(fit_line(status)))
    return Group(*lines, comparison_table(status.comparison), Text(verdict(status.comparison)))


def show_running(statuses: Iterable[Status], log_every: int) -> None:
    """Redraw a table in a terminal. Anywhere else, log a line every `log_every` trials, and each new alert."""
    if (console := Console()).is_terminal:
        with Live(console=console, transient=True, auto_refresh=False) as screen:
            for status in statuses:
                screen.update(status_view(status), refresh=True)
        return
    logged, standing = None, {}
    for status in statuses:
        if logged != (logged := (len(status.trials) // log_every, status.obstacle)):
            print(f"{status_line(status)}; {fit_line(status)}")
        earlier, standing = standing, {alert[:14]: alert for alert in alerts(status.session)}
        for kind in standing.keys() - earlier.keys():
            print(f"Alert: {standing[kind]}")
