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
    NetworkName,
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

Paths = Annotated[
    list[Path], Argument(metavar="PATH", help="Read these journals, XDF recordings or tables, or folders of them.")
]
OutFolder = Annotated[Path, Option(metavar="DIR", help="Write the tables, figures and report to this folder.")]
By = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Analyse this column's levels apart, and compare them. Repeat it to cross columns."),
]
Paired = Annotated[
    bool | None,
    Option(
        "--paired/--unpaired",
        help="An ID in several levels is one person, or another person in each.  [default: ask, if in doubt]",
    ),
]
Pool = Annotated[
    list[str] | None,
    Option(metavar="visit|protocol|task", help="Analyse all visits, protocols or tasks together, and not apart."),
]
Exclusions = Annotated[
    str | None,
    Option(metavar="shekhar2025|FILE", help="Leave out people and trials by these rules.  [default: keep all]"),
]
HeldOut = Annotated[
    str | None, Option(metavar="COLUMN=VALUE", help="Only score these trials, and fit the models to the others.")
]
Intervals = Annotated[bool, Option("--intervals", help="Bootstrap an interval for every measure.")]
Robustness = Annotated[bool, Option("--robustness", help="Repeat the individual fits with other settings.")]
SaveReading = Annotated[
    Path | None, Option(metavar="FILE", help="Save the options that read these tables, for --reading.")
]
Folds = Annotated[
    int, Option(metavar="N", help="Cross-validate the rating models in this many folds. Give 0 to skip that.")
]
SdRatio = Annotated[
    float | None,
    Option(
        metavar="S",
        help="The measures with unequal variances take this as the SD of the evidence for S1 over that for S2.  "
        "[default: each person's z-ROC slope]",
    ),
]
SdtLapse = Annotated[
    float | None,
    Option(
        metavar="P",
        help="The two-choice models allow a random choice and rating with this probability, and their counts are "
        "not padded.",
    ),
]


@with_table_options
def fit(
    paths: Paths,
    out: OutFolder,
    models: Models = None,
    task: OneTask = None,
    by: By = None,
    paired: Paired = None,
    pool: Pool = None,
    exclusions: Exclusions = None,
    held_out: HeldOut = None,
    intervals: Intervals = False,
    robustness: Robustness = False,
    save_reading: SaveReading = None,
    folds: Folds = 5,
    sd_ratio: SdRatio = None,
    sdt_lapse: SdtLapse = None,
    lapse: Lapse = 0.05,
    thresholds: Thresholds = None,
    evidence: Evidence = "softmax",
    network: NetworkName = "rtnet",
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
        task=task,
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
