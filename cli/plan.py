"""`howsure plan`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .options import Jobs, Scheduler


def plan(
    task: Annotated[
        str,
        Argument(metavar="TASK|FILE.toml", help="Plan for this task, such as digits or faces, or for your protocol."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Write the tables and the page to this folder.")],
    pilot: Annotated[
        Path | None, Option(metavar="DIR", help="Draw the people from this result of `fit`, on the same rating scale.")
    ] = None,
    trials: Annotated[
        str | None,
        Option(
            metavar="LIST",
            help="Try these numbers of trials for each person.  [default: 1/4, 1/2, 1 and 2 times the protocol's]",
        ),
    ] = None,
    participants: Annotated[str, Option(metavar="LIST", help="Try these numbers of participants.")] = "10,20,40,80",
    power: Annotated[float, Option(metavar="P", help="Recommend the smallest design that has this power.")] = 0.8,
    models: Annotated[
        str | None, Option(metavar="LIST", help="Compare these models.  [default: strategies, or sdt]")
    ] = None,
    winner: Annotated[
        str | None,
        Option(
            metavar="MODEL",
            help="Recommend a design that names this model, if it is true.  [default: Top2Diff, or the M-ratio test]",
        ),
    ] = None,
    difference: Annotated[
        float, Option(metavar="D", help="Simulate this difference in M-ratio between two conditions.")
    ] = 0.2,
    between: Annotated[bool, Option("--between", help="Give the two conditions different people.")] = False,
    m_ratio: Annotated[
        float, Option(metavar="M", help="Without a pilot, give the first condition this median M-ratio.")
    ] = 0.8,
    m_ratio_sd: Annotated[
        float, Option(metavar="SD", help="Without a pilot, give the log M-ratio this SD between people.")
    ] = 0.25,
    people: Annotated[
        int, Option(metavar="N", help="Simulate this many people for each model and number of trials.")
    ] = 200,
    seed: Annotated[int, Option(min=0, metavar="N", help="Draw the simulated people with this seed.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Simulate studies, to choose the numbers of participants and trials. It resumes after an interruption."""
    from ..analysis.planning import PlanSettings, plan_study, write_plan
    from ..analysis.planning.result import LAYOUT
    from ..experiment.plans import example_session
    from ..model.parallel import workers
    from ..trials import load_protocol

    settings = PlanSettings(
        trials=trials or (),
        participants=participants,
        people=people,
        power=power,
        models=models,
        winner=winner,
        difference=difference,
        between=between,
        m_ratio=m_ratio,
        m_ratio_sd=m_ratio_sd,
        pilot=pilot,
        seed=seed,
    )
    protocol = load_protocol(task)
    LAYOUT.prepare(out)
    with workers(jobs, scheduler):
        result = plan_study(protocol, example_session(protocol), settings, out)
    page = write_plan(result, out)
    print(*result.inseparable(), result.recommendation, f"Report: {page}", sep="\n")
