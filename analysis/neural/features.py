"""From filtered trials to features: bad channels, artefacts, the reference, power and the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from ...core.advice import Doubt, Remedy, option
from ...core.errors import InputError
from ...core.labels import listed
from .electrodes import is_named, keeping
from .filters import MARGIN, Filtered
from .settings import DecodeSettings
from .waveforms import HELD, reasons_from_waveforms

FLAT = 0.01  # a channel is flat if its median range is at most this times that of the median channel
NOISY = 8.0  # and noisy if it is above this times
MIN_AVERAGED = 16  # channels; the mean of fewer would take out much of the signal
MAX_ARTEFACT_SHARE = 0.1  # of a trial's channels; with more artefacts it is rejected
BASELINE_END = -0.05  # seconds from onset
BASELINE_TRIALS = 21  # one trial's own baseline would add its noise to every time point
NOT_BRAIN = "no brain channel, since "  # the start of such a channel's reason


@dataclass
class Recording:
    """One participant's trials, filtered.

    Attributes:
        participant: The participant's ID.
        trials: A row for each, with `stimulus` and any of `response`, `confidence`, `rt`, `difficulty` and `fold`.
        filtered: Each trial's signal.
        times: The time points, in seconds from the onset of the stimulus.
        electrodes: A row for each channel that was filtered.
        labels: The names of the two categories.
        simulated: Whether no person gave these data.
        notes: What the user should know of how the trials were found.
        inputs: A description of each file or stream, for `result.json`.
        left_out: For each channel that was not filtered, why it is no brain's.
    """

    participant: str
    trials: pd.DataFrame
    filtered: Sequence[Filtered]
    times: np.ndarray
    electrodes: pd.DataFrame
    labels: tuple[str, ...] = ("face", "house")
    simulated: bool = False
    notes: list[str] = field(default_factory=list)
    inputs: list[dict[str, Any]] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Features:
    """One participant's trials, ready to decode. The attributes that are not listed are as in `Recording`.

    Attributes:
        trials: Those that were not rejected. Stimulus and response are 1 or 2.
        values: Log power or voltage in SDs of the baseline, [time, trial, electrode, band].
        electrodes: Every channel. Those with a reason in `bad` have no values.
    """

    participant: str
    trials: pd.DataFrame
    values: np.ndarray
    times: np.ndarray
    electrodes: pd.DataFrame | None = None
    labels: tuple[str, ...] = ("face", "house")
    simulated: bool = False
    notes: Sequence[str] = ()
    inputs: Sequence[dict[str, Any]] = ()


def extract(recording: Recording, settings: DecodeSettings) -> Features:
    """Leave out bad channels and trials, re-reference the rest, and express them in SDs of the baseline.

    Args:
        recording: One participant's, from `read_recordings`.
        settings: Its `bad`, `keep`, `reject` and `reference` apply here.

    Returns:
        What `decode` takes, with notes on what was left out.
    """
    spans = np.array([trial.span for trial in recording.filtered])
    electrodes = judged_electrodes(recording, settings)
    good = (electrodes["bad"] == "").to_numpy()[: spans.shape[1]]
    if not good.any():
        _refuse_no_channels(recording.participant, electrodes, settings)
    artefacts = _artefacts(spans[:, good], settings.reject)
    kept = np.flatnonzero(artefacts.mean(axis=1) <= MAX_ARTEFACT_SHARE)
    reference, how = _reference(electrodes, settings)

    n_bands = recording.filtered[0].values.shape[1]
    values = np.empty((len(recording.times), len(kept), good.sum(), n_bands), np.float32)
    for place, trial in enumerate(kept):
        signal = recording.filtered[trial].values[good]
        clean_reference = reference & ~artefacts[trial]
        if clean_reference.any():
            signal -= signal[clean_reference].mean(axis=0)
        if np.iscomplexobj(signal):
            power = uniform_filter1d(signal.real**2 + signal.imag**2, 2 * MARGIN + 1)[..., MARGIN:-MARGIN]
            signal = np.log(power.clip(np.finfo(np.float32).tiny))
        values[:, place] = signal.transpose(2, 0, 1)
    if len(kept):
        _normalise(values, artefacts[kept], recording.times)

    notes = [f"{len(kept):,} trials and {good.sum():,} channels are used, {how}"]
    notes += _channel_notes(electrodes, settings)
    if len(kept) < len(spans):
        notes.append(f"{len(spans) - len(kept):,} trials were rejected for artefacts")
    return Features(
        recording.participant,
        recording.trials.iloc[kept].reset_index(drop=True),
        values,
        recording.times,
        electrodes,
        recording.labels,
        recording.simulated,
        [*recording.notes, *notes],
        recording.inputs,
    )


def judged_electrodes(recording: Recording, settings: DecodeSettings) -> pd.DataFrame:
    """Decide which channels are decoded.

    Args:
        recording: One participant's.
        settings: Its `bad` and `keep` overrule what the signals suggest.

    Returns:
        A row for every channel, with the reason in `bad` if it is not decoded. The channels that were filtered come
        first and in their order, then those that their descriptions ruled out.
    """
    electrodes = recording.electrodes
    names = electrodes["electrode"]
    kept = is_named(names, settings.keep)
    faults = np.full(len(electrodes), "", object)
    faults[(electrodes["bad"] != "").to_numpy() | is_named(names, settings.bad)] = "marked bad"

    by_waveform = reasons_from_waveforms(np.array([trial.traits for trial in recording.filtered]))
    not_brain = (faults == "") & (by_waveform != "")
    faults[not_brain] = [NOT_BRAIN + reason for reason in by_waveform[not_brain]]
    faults[kept] = ""

    usual_span = np.median(np.nan_to_num([trial.span for trial in recording.filtered]), axis=0)
    alive = (usual_span > 0) & (faults == "")
    middle = np.median(usual_span[alive]) if alive.any() else 1
    undecided = (faults == "") & ~kept
    faults[undecided & (usual_span <= FLAT * middle)] = "flat"
    faults[undecided & (usual_span > NOISY * middle)] = "noisy"

    judged = electrodes.assign(bad=faults.astype(str))
    if not recording.left_out:
        return judged
    reasons = [NOT_BRAIN + reason for reason in recording.left_out.values()]
    others = pd.DataFrame({"electrode": list(recording.left_out), "lobe": "", "bad": reasons})
    return pd.concat([judged, others], ignore_index=True)


def left_out_channels(electrodes: pd.DataFrame) -> dict[str, list[str]]:
    """Return the names of the channels that are not decoded, for each reason, from `judged_electrodes`' table."""
    unused = electrodes[electrodes["bad"] != ""]
    return {str(reason): list(rows["electrode"]) for reason, rows in unused.groupby("bad")}


def _channel_notes(electrodes: pd.DataFrame, settings: DecodeSettings) -> list[str]:
    notes = []
    for reason, names in left_out_channels(electrodes).items():
        if reason.startswith(NOT_BRAIN):
            notes.append(f"left out as {reason}: {listed(names, 40)}")
        else:
            notes.append(f"{reason} channels: {listed(names, 40)}")
    if electrodes["bad"].str.startswith(NOT_BRAIN).any():
        notes.append(f"if a channel that is left out does record the brain, give its name to {option('keep')}")
    kept = electrodes["electrode"][is_named(electrodes["electrode"], settings.keep)]
    if len(kept):
        notes.append(f"channels that are decoded because {option('keep')} names them: {listed(list(kept), 40)}")
    return notes


def _refuse_no_channels(participant: str, electrodes: pd.DataFrame, settings: DecodeSettings) -> NoReturn:
    reasons = "; ".join(f"{listed(names)}: {reason}" for reason, names in left_out_channels(electrodes).items())
    cause = f"No channel of {participant} is left to decode ({reasons})."
    doubted = electrodes["electrode"][electrodes["bad"] == NOT_BRAIN + HELD]
    if len(doubted):
        raise Doubt(cause, keeping("If those that hold their level do record the brain", list(doubted), settings))
    raise InputError(f"{cause} Check the recording.")


def _artefacts(spans: np.ndarray, limit: float) -> np.ndarray:
    """Where a channel's range is far from its usual one, or it has no samples, [trial, channel]."""
    log_spans = np.log(np.nan_to_num(spans).clip(1e-30))
    above_usual = log_spans - np.median(log_spans, axis=0)
    too_small = above_usual < np.log(FLAT)
    if limit == 0:
        return too_small
    robust_sd = 1.4826 * np.median(abs(above_usual), axis=0)  # for normal data, this is the SD
    too_large = above_usual > np.maximum(limit * robust_sd, np.log(2))  # a range must at least double
    return too_small | too_large


def _reference(electrodes: pd.DataFrame, settings: DecodeSettings) -> tuple[np.ndarray, str]:
    """For each good channel, whether it is in the mean that is subtracted; and the reference in words."""
    choice = settings.reference
    good = electrodes["electrode"][electrodes["bad"] == ""]
    if choice == "none" or (choice == "auto" and len(good) < MIN_AVERAGED):
        return np.zeros(len(good), bool), "with the reference as recorded"
    if choice in ("auto", "average"):
        return np.ones(len(good), bool), "against their average"
    names = choice.split(",")
    if is_named(names, list(good)).all():
        return is_named(good, names), f"against {choice}"

    automatic = Remedy("To let the number of channels decide", reference="auto")
    if not is_named(names, list(electrodes["electrode"])).all():
        raise Doubt(f"The reference {choice} is not among the channels: {listed(list(good), 40)}.", automatic)
    unused = electrodes[is_named(electrodes["electrode"], names) & (electrodes["bad"] != "")]
    cause = f"The reference {unused['electrode'].iloc[0]} is left out as {unused['bad'].iloc[0]}."
    if not unused["bad"].str.startswith(NOT_BRAIN).all():
        raise Doubt(cause, automatic)
    on_head = keeping("If it is an electrode on the head, such as a mastoid", list(unused["electrode"]), settings)
    raise Doubt(cause, automatic, on_head)


def _normalise(values: np.ndarray, artefact_mask: np.ndarray, times: np.ndarray) -> None:
    """Change values [time, trial, channel, band] in place to (value - nearby trials' baseline) / SD of the baseline.

    Where `artefact_mask` [trial, channel] is true, the values are first replaced by the mean of the clean trials.
    """
    for channel in np.flatnonzero(artefact_mask.any(axis=0) & ~artefact_mask.all(axis=0)):
        rows = artefact_mask[:, channel]
        values[:, rows, channel] = values[:, ~rows, channel].mean(axis=1, keepdims=True)
    baseline = values[: max(np.sum(times <= BASELINE_END), 1)]
    values -= uniform_filter1d(baseline.mean(axis=0), BASELINE_TRIALS, axis=0)
    sd = baseline.std(axis=(0, 1))
    values /= np.where(sd > 0, sd, np.inf)


def describe() -> dict[str, object]:
    """Return the fixed values of the cleaning and the baseline, for `result.json`."""
    return {
        "flat": FLAT,
        "noisy": NOISY,
        "min_averaged": MIN_AVERAGED,
        "max_spoilt": MAX_ARTEFACT_SHARE,
        "baseline_end": BASELINE_END,
        "baseline_trials": BASELINE_TRIALS,
    }
