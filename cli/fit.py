"""`howsure fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .options import (
    EnsembleFolder,
    Evidence,
    Jobs,
    Lapse,
    Models,
    OneTask,
    Scheduler,
    Seed,
    Thresholds,
    parse_thresholds,
)
from .rtnet import Device
from .table_options import with_table_options

if TYPE_CHECKING:
    from ..trials.tables import Reading


@with_table_options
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
    save_reading: Annotated[
        Path | None, Option(metavar="FILE", help="Save the options that read these tables, for --reading.")
    ] = None,
    folds: Annotated[int, Option(metavar="N", help="Of the rating models' cross-validation; 0 for none.")] = 5,
    sd_ratio: Annotated[float | None, Option(metavar="S", help="S1's SD over S2's.  [default: z-ROC slope]")] = None,
    sdt_lapse: Annotated[float | None, Option(metavar="P", help="For two-choice models, in place of padding.")] = None,
    lapse: Lapse = 0.05,
    thresholds: Thresholds = None,
    evidence: Evidence = "softmax",
    network: Annotated[
        str, Option(metavar="NAME", help="The observer network that supplies the evidence for the strategies.")
    ] = "rtnet",
    ensemble: EnsembleFolder = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    device: Device = "cpu",
    *,
    reading: "Reading",
) -> None:
    """Measure metacognition, fit the confidence models, and write tables and a report."""
    from ..analysis import results
    from .terminal import print_result

    result = results.fit(
        paths,
        models,
        out=out,
        verbose=True,
        reading=reading,
        save_reading=save_reading,
        task=task and task.value,
        jobs=jobs,
        scheduler=scheduler,
        device=device,
        exclusions=exclusions,
        lapse=lapse,
        thresholds=parse_thresholds(thresholds),
        evidence=evidence,
        network=network,
        ensemble=ensemble,
        seed=seed,
        by=by or (),
        paired=paired,
        pool=pool or (),
        held_out=held_out or None,
        folds=folds,
        intervals=intervals,
        sd_ratio=sd_ratio,
        sdt_lapse=sdt_lapse,
        robustness=robustness,
    )
    print_result(result, with_notes=False)
    print(f"Report: {out / 'report.html'}")
