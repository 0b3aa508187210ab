"""`howsure decode` and `howsure patients`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from .options import (
    BadChannels,
    Bands,
    Events,
    Jobs,
    KeptChannels,
    Reference,
    Scheduler,
    Window,
    parse_bands,
    parse_names,
    parse_window,
)
from .table_options import with_table_options

if TYPE_CHECKING:
    from ..analysis.neural import Decoded
    from ..trials.tables import Reading


@with_table_options
def decode(
    recordings: Annotated[
        list[Path],
        Argument(metavar="RECORDING", help="Give XDF, raw or epochs files, folders of them, or BIDS data sets."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Write the tables, the figures and the report to this folder.")],
    trials: Annotated[
        list[Path] | None,
        Option(
            metavar="TABLE",
            help="Take the trials from this table or journal. Give one for all the recordings, or one for each.",
        ),
    ] = None,
    band: Bands = "80-120",
    window: Window = "-0.2,1",
    reference: Reference = "auto",
    bad: BadChannels = None,
    keep: KeptChannels = None,
    line: Annotated[
        float | None,
        Option(metavar="HZ", help="Remove the hum of mains at this frequency.  [default: the file's, or 50 and 60]"),
    ] = None,
    reject: Annotated[
        float,
        Option(
            metavar="SD",
            help="A channel has an artefact on a trial if its range is this many SDs above its usual one. "
            "Give 0 to keep every trial.",
        ),
    ] = 4,
    folds: Annotated[
        str,
        Option(
            metavar="N|COLUMN",
            help="Cross-validate in N folds, or leave out in turn each level of a column, or each `recording`.",
        ),
    ] = "5",
    cost: Annotated[float, Option(help="The SVM's C is this value over the number of features.")] = 0.1,
    permutations: Annotated[
        int, Option(metavar="N", help="Use this many permutations for each test. Give 0 for no test.")
    ] = 200,
    events: Events = None,
    markers: Annotated[
        str | None,
        Option(metavar="NAME", help="Take only the markers of this stream or channel, or `annotations`, or `none`."),
    ] = None,
    stream: Annotated[
        str | None, Option(metavar="NAME", help="Decode this stream, if an XDF file has several.")
    ] = None,
    electrodes: Annotated[
        Path | None, Option(metavar="TABLE", help="Read each electrode's x, y and z, or its lobe, from this table.")
    ] = None,
    participant: Annotated[
        str | None, Option(metavar="ID", help="Take all the recordings to be this participant's.")
    ] = None,
    task: Annotated[
        str | None, Option(metavar="NAME", help="Decode this task, if a BIDS data set has several.")
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Seed the permutations.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    *,
    reading: "Reading",
) -> None:
    """Decode stimulus, decision and confidence from EEG or ECoG, and test which rule confidence follows."""
    from ..analysis.neural import DecodeSettings, decode_files
    from ..model.parallel import workers

    settings = DecodeSettings(
        bands=parse_bands(band),
        window=parse_window(window),
        reference=reference,
        bad=parse_names(bad),
        keep=parse_names(keep),
        line=line,
        reject=reject,
        folds=int(folds) if folds.isdecimal() else folds,
        cost=cost,
        permutations=permutations,
        events=parse_names(events),
        markers=markers,
        stream=stream,
        electrodes=electrodes,
        seed=seed,
    )
    with workers(jobs, scheduler):
        result, report = decode_files(recordings, out, trials or (), settings, participant, task=task, reading=reading)
    print_decoded(result)
    print(f"Report: {report}")


def print_decoded(result: "Decoded") -> None:
    """Print each participant's notes, a line for each target, and the verdict."""
    for participant, notes in result.provenance["notes"].items():
        print(f"{participant}:", *notes, sep="\n  ")
    for row in result.summary().to_dict("records"):
        line = f"{row['target'].capitalize()}: whole-epoch AUC {row['auc']:.3f}, peak {row['peak_auc']:.3f}"
        if row["onset"] >= 0:
            line += f", above chance from {row['onset']:.2f} s"
        print(line)
    prefix = "Simulated data. " if result.provenance["simulated"] else ""
    print(prefix + result.verdict)


def patients(
    out: Annotated[Path, Option(metavar="DIR", help="Write to this new folder, which `howsure decode DIR` reads.")],
    rule: Annotated[
        str, Option(metavar="congruent|balance", help="The patients' confidence follows this rule.")
    ] = "congruent",
    number: Annotated[int, Option(min=1, max=99, metavar="N", help="Simulate this many patients.")] = 6,
    trials: Annotated[int, Option(min=20, max=2000, metavar="N", help="Each patient does this many trials.")] = 400,
    channels: Annotated[int, Option(metavar="N", help="Each patient has this many channels.")] = 32,
    rate: Annotated[float, Option(metavar="HZ", help="Record this many samples a second.")] = 500,
    seed: Annotated[int, Option(min=0, metavar="N", help="Seed the trials and the signals.")] = 0,
) -> None:
    """Write simulated patients' ECoG recordings and trials."""
    from ..analysis.neural.simulation import write_patients

    for path in write_patients(out, rule, number, trials, channels, rate, seed):
        print(f"Simulated {path}")
