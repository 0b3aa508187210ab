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
from ..analysis.strategies.comparison import verdict
from ..trials import Header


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
    print("Simulated data. " * result.provenance["simulated"] + verdict(result.comparison))


def status_line(header: Header, status: Status) -> str:
    trials = status.trials
    line = f"{header.participant}: trial {len(trials)} of {header.n_trials}"
    if len(trials):
        line += f", {trials['correct'].mean():.0%} correct, mean confidence {trials['confidence'].mean():.2f}"
    return line


def status_view(header: Header, status: Status) -> Group:
    line = Text(status_line(header, status), "bold")
    if status.comparison is None:
        return Group(line, Text(f"No fit yet: {status.obstacle}."))
    return Group(line, comparison_table(status.comparison), Text(verdict(status.comparison)))


def show_running(header: Header, statuses: Iterable[Status], log_every: int) -> None:
    """Redraw a table in a terminal. Anywhere else, log a line every `log_every` trials."""
    if (console := Console()).is_terminal:
        with Live(console=console, transient=True, auto_refresh=False) as screen:
            for status in statuses:
                screen.update(status_view(header, status), refresh=True)
        return
    logged = -1
    for status in statuses:
        if (due := len(status.trials) // log_every) > logged:
            logged, fit = due, f"no fit yet: {status.obstacle}"
            if status.comparison is not None:
                ranking = zip(status.comparison["model"], status.comparison["delta_aic"], strict=True)
                fit = "AIC above best: " + ", ".join(f"{name} {delta:.1f}" for name, delta in ranking)
            print(f"{status_line(header, status)}; {fit}")
