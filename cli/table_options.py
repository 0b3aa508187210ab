"""The options that say how a table of trials is read. `fit` and `decode` both take them."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import BadParameter, Option

from .options import parse_list, parse_pair

if TYPE_CHECKING:
    from ..trials.tables import Reading


def table_options(
    saved: Annotated[
        Path | None, Option("--reading", metavar="FILE", help="Read tables with the options saved in this file.")
    ] = None,
    column: Annotated[
        list[str] | None, Option(metavar="ROLE=NAME", help="Name the column that has a role, or give none.")
    ] = None,
    select: Annotated[list[str] | None, Option(metavar="COLUMN=VALUE", help="Keep only such rows.")] = None,
    drop: Annotated[list[str] | None, Option(metavar="COLUMN=VALUE", help="Leave out such rows.")] = None,
    choices: Annotated[str | None, Option(metavar="LIST", help="List the task's options, in order.")] = None,
    alternatives: Annotated[
        int | None, Option(metavar="N", help="Say how many options a trial offers, if the stimuli do not show it.")
    ] = None,
    ratings: Annotated[
        str | None, Option(metavar="LIST", help="List the scale from least to most sure, or give a range: 1..6.")
    ] = None,
    midpoint: Annotated[
        float | None, Option(metavar="X", help="Give the middle of a scale that holds both choice and rating.")
    ] = None,
    bins: Annotated[
        int | None, Option(metavar="N", help="Put each person's ratings into bins.  [default: 4 if continuous]")
    ] = None,
    recode: Annotated[list[str] | None, Option(metavar="ROLE:OLD=NEW,...", help="Change a column's values.")] = None,
    rt_unit: Annotated[str | None, Option(metavar="s|ms", help="Give the unit of the response times.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="Name the sheet or variable that has the trials.")] = None,
    rows: Annotated[
        str | None, Option(metavar="COLUMN=CHOICE,RATING", help="Join each row of a choice to the row of its rating.")
    ] = None,
    repeats: Annotated[
        str | None, Option(metavar="drop|keep", help="Say what to do with trials that are in the table twice.")
    ] = None,
    accept: Annotated[
        list[str] | None, Option(metavar="ODDITY", help="Confirm something odd, which a refusal has named, as true.")
    ] = None,
) -> "Reading":
    """Turn the command line's texts into reading options."""
    from ..trials.tables.saved_reading import reading_of

    columns = [parse_pair(text, "--column", "ROLE=NAME, such as confidence=Conf") for text in column or []]
    return reading_of(
        saved,
        columns={role.lower(): name for role, name in columns},
        select=_values_by_column(select, "--select"),
        drop=_values_by_column(drop, "--drop"),
        choices=parse_list(choices),
        alternatives=alternatives,
        ratings=parse_list(ratings),
        midpoint=midpoint,
        bins=bins,
        recode=_recodings(recode or []),
        rt_unit=rt_unit,
        sheet=sheet,
        rows=rows,
        repeats=repeats,
        accept=accept,
    )


def with_table_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `table_options`. It receives them together, as its argument `reading`.

    Typer finds a command's options in its signature, so the two signatures are joined here.
    """
    shared = inspect.signature(table_options).parameters
    own = [parameter for name, parameter in inspect.signature(command).parameters.items() if name != "reading"]

    @functools.wraps(command)
    def run(**given: Any) -> None:
        reading = table_options(**{name: given.pop(name) for name in shared})
        command(**given, reading=reading)

    parameters = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in (*own, *shared.values())]
    vars(run)["__signature__"] = inspect.Signature(parameters)
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _values_by_column(texts: list[str] | None, option: str) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for text in texts or []:
        name, value = parse_pair(text, option, "COLUMN=VALUE, such as Task=memory")
        values.setdefault(name, []).append(value)
    return values


def _recodings(texts: list[str]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for text in texts:
        role, _, changes = text.partition(":")
        for change in changes.split(","):
            old, sign, new = change.rpartition("=")
            if not sign:
                raise BadParameter("give ROLE:OLD=NEW,OLD=NEW, such as response:f=face,h=house.", param_hint="--recode")
            found.setdefault(role.strip().lower(), {})[old] = new.strip()
    return found
