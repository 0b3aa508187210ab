"""`howsure fit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from .options import (
    Columns,
    EnsembleFolder,
    Evidence,
    Jobs,
    Lapse,
    Models,
    OneTask,
    Scheduler,
    Seed,
    Selection,
    Thresholds,
    parse_columns,
    parse_list,
    parse_models,
    parse_pair,
    parse_selection,
    parse_thresholds,
)
from .rtnet import Device


def fit(
    paths: Annotated[
        list[Path], Argument(metavar="PATH", help="Journals, XDF recordings, tables, or folders of them.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the tables, figures and report.")],
    models: Models = None,
    task: OneTask = None,
    by: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Analyse its levels apart, and compare them. Repeat to cross.")
    ] = None,
    paired: Annotated[
        bool | None, Option("--paired/--unpaired", help="Whether an ID in several levels is one person.")
    ] = None,
    pool: Annotated[
        list[str] | None, Option(metavar="visit|protocol|task", help="Take these together, and not apart.")
    ] = None,
    exclusions: Annotated[str | None, Option(metavar="shekhar2025|FILE", help="Rules that leave data out.")] = None,
    held_out: Annotated[
        str | None, Option(metavar="COLUMN=VALUE", help="Score these trials, and fit the rest.")
    ] = None,
    intervals: Annotated[bool, Option("--intervals", help="Bootstrap an interval for every measure.")] = False,
    robustness: Annotated[bool, Option("--robustness", help="Repeat the individual fits with other settings.")] = False,
    column: Columns = None,
    select: Selection = None,
    choices: Annotated[str | None, Option(metavar="LIST", help="The task's options, in order.")] = None,
    ratings: Annotated[str | None, Option(metavar="LIST", help="From least to most sure, or a range: 1..6.")] = None,
    bins: Annotated[
        int | None, Option(metavar="N", help="For each person's ratings.  [default: 4 if continuous]")
    ] = None,
    recode: Annotated[list[str] | None, Option(metavar="ROLE:OLD=NEW,...", help="Change a column's values.")] = None,
    rt_unit: Annotated[str | None, Option(metavar="s|ms", help="Of the file's response times.")] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet or variable that holds the trials.")] = None,
    rows: Annotated[
        str | None, Option(metavar="COLUMN=CHOICE,RATING", help="Join each row of a choice to the row of its rating.")
    ] = None,
    folds: Annotated[int, Option(metavar="N", help="Of the rating models' cross-validation; 0 for none.")] = 5,
    sd_ratio: Annotated[float | None, Option(metavar="S", help="S1's SD over S2's.  [default: z-ROC slope]")] = None,
    sdt_lapse: Annotated[float | None, Option(metavar="P", help="For two-choice models, in place of padding.")] = None,
    lapse: Lapse = 0.05,
    thresholds: Thresholds = None,
    evidence: Evidence = "softmax",
    ensemble: EnsembleFolder = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    device: Device = "cpu",
) -> None:
    """Measure metacognition, fit the confidence models, and write tables and a report."""
    from ..analysis import Settings, analyse, read_dataset, write_result
    from ..analysis.output import prepare_folder
    from ..model import on_device
    from ..model.parallel import workers
    from .terminal import print_result

    settings = Settings(
        *(parse_models(models), exclusions, lapse, parse_thresholds(thresholds), evidence, ensemble, seed),
        by=by or (),
        paired=paired,
        pool=pool or (),
        held_out=parse_pair(held_out, "--held-out", "COLUMN=VALUE, such as repeat=1") if held_out else None,
        folds=folds,
        intervals=intervals,
        sd_ratio=sd_ratio,
        sdt_lapse=sdt_lapse,
        robustness=robustness,
    )
    dataset = read_dataset(
        paths,
        parse_columns(column),
        task and task.value,
        select=parse_selection(select),
        by=by,
        choices=parse_list(choices),
        ratings=parse_list(ratings),
        bins=bins,
        recode=_recodings(recode or []),
        rt_unit=rt_unit,
        sheet=sheet,
        rows=rows,
    )
    prepare_folder(out)
    print(*dataset.notes, sep="\n")
    with workers(jobs, scheduler), on_device(device):
        result = analyse(dataset, settings)
    report = write_result(result, out)
    print_result(result, len(dataset.notes))
    print(f"Report: {report}")


def _recodings(texts: list[str]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for role, _, changes in (text.partition(":") for text in texts):
        for old, sign, new in (change.rpartition("=") for change in changes.split(",")):
            if not sign:
                raise BadParameter("give ROLE:OLD=NEW,OLD=NEW, such as response:f=face,h=house.", param_hint="--recode")
            found.setdefault(role.strip().lower(), {})[old] = new.strip()
    return found
