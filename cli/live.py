"""`howsure live`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from .decode import print_decoded
from .options import (
    BadChannels,
    Bands,
    EnsembleFolder,
    Events,
    Evidence,
    KeptChannels,
    Lapse,
    Models,
    NetworkName,
    Reference,
    RigFile,
    Seed,
    Thresholds,
    Window,
    parse_bands,
    parse_models,
    parse_names,
    parse_thresholds,
    parse_window,
)

if TYPE_CHECKING:
    from ..analysis import Result
    from ..analysis.live import Status
    from ..analysis.neural import Decoded


def live(
    out: Annotated[
        Path | None, Option(metavar="DIR", help="At the end, write to this folder what `fit` would write.")
    ] = None,
    port: Annotated[
        int | None, Option(min=0, max=65535, metavar="N", help="Serve the page on this port.  [default: 8765]")
    ] = None,
    exit_at_end: Annotated[bool, Option("--exit-at-end", help="Do not wait for Ctrl+C after the session.")] = False,
    session: Annotated[str | None, Option(metavar="ID", help="Follow the participant or session with this ID.")] = None,
    wait: Annotated[
        float, Option(min=0, metavar="S", help="Wait this many seconds for a session, or for one that was lost.")
    ] = 30,
    rig: RigFile = None,
    log_every: Annotated[
        int, Option(min=1, metavar="N", help="When the output is piped or logged, print a line every N trials.")
    ] = 1,
    models: Models = None,
    lapse: Lapse = 0.05,
    thresholds: Thresholds = None,
    evidence: Evidence = "softmax",
    network: NetworkName = "rtnet",
    ensemble: EnsembleFolder = None,
    seed: Seed = 0,
    eeg: Annotated[str | None, Option(metavar="STREAM", help="Decode the EEG or ECoG stream with this name.")] = None,
    markers: Annotated[
        str | None,
        Option(metavar="NAME", help="For a task that is not howsure's, take the trials from this stream or channel."),
    ] = None,
    events: Events = None,
    band: Bands = "80-120",
    window: Window = "-0.2,1",
    reference: Reference = "auto",
    bad: BadChannels = None,
    keep: KeptChannels = None,
    replace_simulated: Annotated[bool, Option("--replace-simulated", hidden=True)] = False,  # for `howsure demo`
) -> None:
    """Follow a session over LSL, refit after each trial, and show it on a web page."""
    from ..analysis import Settings
    from ..analysis.families import check_model_names
    from ..analysis.live.run import run_live
    from ..analysis.live.settings import LiveSettings

    live_settings = LiveSettings(
        out=out,
        port=port,
        exit_at_end=exit_at_end,
        session=session,
        wait=wait,
        rig=rig,
        eeg=eeg,
        replace_simulated=replace_simulated,
    )
    settings = Settings(
        models=parse_models(models),
        lapse=lapse,
        thresholds=parse_thresholds(thresholds),
        evidence=evidence,
        network=network,
        ensemble=ensemble,
        seed=seed,
    )
    check_model_names(settings)
    decoding = None
    if eeg or markers or events:
        from ..analysis.neural import DecodeSettings  # needs the optional packages for neural data

        decoding = DecodeSettings(
            bands=parse_bands(band),
            window=parse_window(window),
            reference=reference,
            bad=parse_names(bad),
            keep=parse_names(keep),
            events=parse_names(events),
            markers=markers,
        )
    run_live(live_settings, settings, decoding, _Terminal(log_every))


class _Terminal:
    """The monitor's `LiveOutput`. `terminal` is imported late, as it would slow the start of every other command."""

    def __init__(self, log_every: int) -> None:
        self._log_every = log_every

    def say(self, message: str) -> None:
        print(message)

    def show_running(self, statuses: Iterable["Status"]) -> None:
        from .terminal import show_running

        show_running(statuses, self._log_every)

    def show_result(self, result: "Result") -> None:
        from .terminal import print_result

        print_result(result)

    def show_decoded(self, result: "Decoded") -> None:
        print_decoded(result)
