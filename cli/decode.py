"""`howsure decode` and `howsure patients`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from .options import (
    BadChannels,
    Bands,
    Events,
    Jobs,
    Reference,
    Scheduler,
    Window,
    parse_list,
)
from .table_options import with_table_options

if TYPE_CHECKING:
    from ..analysis.neural import Decoded, DecodeSettings
    from ..trials.tables import Reading

KeptChannels = Annotated[str | None, Option(metavar="NAMES", help="Channels to decode that would be left out.")]


@with_table_options
def decode(
    recordings: Annotated[
        list[Path], Argument(metavar="RECORDING", help="XDF, raw or epochs files, folders of them, or BIDS data sets.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the tables, figures and report.")],
    trials: Annotated[
        list[Path] | None, Option(metavar="TABLE", help="A table or journal for all recordings, or one for each.")
    ] = None,
    band: Bands = "80-120",
    window: Window = "-0.2,1",
    reference: Reference = "auto",
    bad: BadChannels = None,
    keep: KeptChannels = None,
    line: Annotated[float | None, Option(metavar="HZ", help="Mains.  [default: the file's, or 50 and 60]")] = None,
    reject: Annotated[float, Option(metavar="SD", help="Of a channel's range, for an artefact; 0 for none.")] = 4,
    folds: Annotated[str, Option(metavar="N|COLUMN", help="Or a column to leave out by, or `recording`.")] = "5",
    cost: Annotated[float, Option(help="The SVM's C times the number of features.")] = 0.1,
    permutations: Annotated[int, Option(metavar="N", help="For each test; 0 for none.")] = 200,
    events: Events = None,
    markers: Annotated[
        str | None, Option(metavar="NAME", help="Take only this stream's or channel's, or annotations, or none.")
    ] = None,
    stream: Annotated[str | None, Option(metavar="NAME", help="Of an XDF file with several.")] = None,
    electrodes: Annotated[Path | None, Option(metavar="TABLE", help="Their names, with x, y, z or lobe.")] = None,
    participant: Annotated[str | None, Option(metavar="ID", help="Whose all these recordings are.")] = None,
    task: Annotated[str | None, Option(metavar="NAME", help="Of a BIDS data set with several.")] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Of the permutations.")] = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    *,
    reading: "Reading",
) -> None:
    """Decode stimulus, decision and confidence from EEG or ECoG, and test which rule confidence follows."""
    from ..analysis import neural
    from ..analysis.neural.result import LAYOUT
    from ..model.parallel import workers

    settings = neural_settings(
        band,
        window,
        reference,
        bad,
        keep,
        events,
        markers=markers,
        line=line,
        reject=reject,
        folds=int(folds) if folds.isdecimal() else folds,
        cost=cost,
        permutations=permutations,
        seed=seed,
        stream=stream,
        electrodes=electrodes,
    )
    LAYOUT.prepare(out)
    data = neural.read_recordings(recordings, trials or (), settings, participant, task=task, reading=reading)
    with workers(jobs, scheduler):
        result = neural.decode(data, settings)
    print_decoded(result)
    print(f"Report: {neural.write_decoded(result, out)}")


def neural_settings(
    band: str, window: str, reference: str, bad: str | None, keep: str | None, events: str | None, **others: object
) -> "DecodeSettings":
    """The settings for the options that `decode` and `live` share, as they were typed. `others` pass unchanged."""
    from ..analysis.neural import DecodeSettings

    def pair(text: str, separator: str, option: str, form: str) -> tuple[float, float]:
        try:
            first, second = map(float, text.split(separator))
        except ValueError:
            raise BadParameter(f"give {form}.", param_hint=option) from None
        return first, second

    parts = [] if band.lower() == "voltage" else band.split(",")
    bands = tuple(pair(part, "-", "--band", "LOW-HIGH in Hz, such as 80-120, or voltage") for part in parts)
    times = pair(window, ",", "--window", "START,END in seconds, such as --window=-0.2,1")
    typed = {"bad": bad, "keep": keep, "events": events}
    lists = {name: tuple(parse_list(text) or ()) for name, text in typed.items()}
    return DecodeSettings(bands, times, reference, **lists, **others)  # pyright: ignore[reportArgumentType]


def print_decoded(result: "Decoded") -> None:
    for name, notes in result.provenance["notes"].items():
        print(f"{name}:", *notes, sep="\n  ")
    for row in result.summary().to_dict("records"):
        onset = f", above chance from {row['onset']:.2f} s" if row["onset"] >= 0 else ""
        print(f"{row['target'].capitalize()}: whole-epoch AUC {row['auc']:.3f}, peak {row['peak_auc']:.3f}{onset}")
    prefix = "Simulated data. " if result.provenance["simulated"] else ""
    print(prefix + result.verdict)


def patients(
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, for `howsure decode DIR`.")],
    rule: Annotated[str, Option(metavar="congruent|balance", help="That their confidence follows.")] = "congruent",
    number: Annotated[int, Option(min=1, max=99, metavar="N", help="Number of patients.")] = 6,
    trials: Annotated[int, Option(min=20, max=2000, metavar="N", help="Number of trials for each patient.")] = 400,
    channels: Annotated[int, Option(metavar="N", help="Number of channels for each patient.")] = 32,
    rate: Annotated[float, Option(metavar="HZ", help="Samples a second.")] = 500,
    seed: Annotated[int, Option(min=0, metavar="N", help="Of the trials and the signals.")] = 0,
) -> None:
    """Write simulated patients' ECoG recordings and trials."""
    from ..analysis.neural.simulation import write_patients

    for path in write_patients(out, rule, number, trials, channels, rate, seed):
        print(f"Simulated {path}")
