"""`howsure plan`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from .options import Jobs, Scheduler, parse_models


def plan(
    task: Annotated[str, Argument(metavar="digits|faces|FILE.toml", help="A built-in task, or your own protocol.")],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the tables and the page.")],
    pilot: Annotated[Path | None, Option(metavar="DIR", help="A result of `fit`, to draw the people from.")] = None,
    trials: Annotated[
        str | None, Option(metavar="LIST", help="For each person.  [default: 1/4, 1/2, 1 and 2 times the protocol's]")
    ] = None,
    participants: Annotated[str, Option(metavar="LIST", help="Sample sizes.")] = "10,20,40,80",
    power: Annotated[float, Option(metavar="P", help="That the recommended design must reach.")] = 0.8,
    models: Annotated[str | None, Option(metavar="LIST", help="To compare.  [default: strategies, or sdt]")] = None,
    winner: Annotated[
        str | None, Option(metavar="MODEL", help="To recommend a design for.  [default: Top2Diff, or the M-ratio test]")
    ] = None,
    difference: Annotated[float, Option(metavar="D", help="In M-ratio, between two conditions.")] = 0.2,
    between: Annotated[bool, Option("--between", help="The two conditions have different people.")] = False,
    m_ratio: Annotated[float, Option(metavar="M", help="Of the first condition, without a pilot.")] = 0.8,
    m_ratio_sd: Annotated[float, Option(metavar="SD", help="Of its log between people, without a pilot.")] = 0.25,
    people: Annotated[int, Option(metavar="N", help="To simulate for each model and number of trials.")] = 200,
    seed: Annotated[int, Option(min=0, metavar="N", help="Of the simulated people.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Simulate studies, to choose the numbers of participants and trials. It resumes after an interruption."""
    from ..analysis.planning import PlanSettings, plan_study, write_plan
    from ..analysis.planning.result import LAYOUT
    from ..core.errors import InputError
    from ..experiment.schedule import plan_digits
    from ..model.parallel import workers
    from ..trials import DigitProtocol, load_protocol

    settings = PlanSettings(
        *(_numbers(trials, "--trials"), _numbers(participants, "--participants"), people, power, parse_models(models)),
        *(winner, difference, between, m_ratio, m_ratio_sd, pilot, seed),
    )
    protocol, usual = load_protocol(task), PlanSettings()
    digits = isinstance(protocol, DigitProtocol)
    if digits and (difference, between, m_ratio, m_ratio_sd) != (
        usual.difference,
        False,
        usual.m_ratio,
        usual.m_ratio_sd,
    ):
        raise InputError("The M-ratio is for two choices, and digits have eight. Plan for faces, or leave those out.")
    LAYOUT.prepare(out)
    with workers(jobs, scheduler):
        result = plan_study(protocol, plan_digits(protocol, 0) if digits else (), settings, out)
    page = write_plan(result, out)
    print(*result.inseparable(), result.recommendation, f"Report: {page}", sep="\n")


def _numbers(text: str | None, option: str) -> tuple[int, ...]:
    try:
        return tuple(map(int, text.split(","))) if text else ()
    except ValueError:
        raise BadParameter("give whole numbers with commas, such as 100,200.", param_hint=option) from None
