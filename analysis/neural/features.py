"""From filtered trials to features: bad channels, artefacts, the reference, power and the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

from ...trials import InputError
from ...trials.tables.cells import listed
from .filters import MARGIN, Filtered
from .settings import DecodeSettings

FLAT, NOISY = 0.01, 8.0  # a channel's median range, over that of the median channel
MIN_AVERAGED = 16  # channels; the mean of fewer would take out much of the signal
MAX_SPOILT = 0.1  # of a trial's channels; with more artefacts it is rejected
BASELINE_END = -0.05
BASELINE_TRIALS = 21  # one trial's own baseline would add its noise to every time point


@dataclass
class Recording:
    """One participant's trials, filtered."""

    participant: str
    trials: pd.DataFrame  # `stimulus`, and any of `response`, `confidence`, `rt`, `difficulty` and `fold`
    filtered: Sequence[Filtered]
    times: np.ndarray
    electrodes: pd.DataFrame
    labels: tuple[str, ...] = ("face", "house")
    simulated: bool = False
    notes: list[str] = field(default_factory=list)
    inputs: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Features:
    """One participant's trials, ready to decode. Stimulus and response are 1 or 2."""

    participant: str
    trials: pd.DataFrame
    values: np.ndarray  # [time, trial, electrode, band]
    times: np.ndarray
    electrodes: pd.DataFrame | None = None  # with the `bad` ones, which have no values
    labels: tuple[str, ...] = ("face", "house")
    simulated: bool = False
    notes: Sequence[str] = ()
    inputs: Sequence[dict[str, Any]] = ()


def extract(recording: Recording, settings: DecodeSettings) -> Features:
    spans, electrodes = np.array([trial.span for trial in recording.filtered]), recording.electrodes
    electrodes = electrodes.assign(bad=_faults(electrodes, spans, settings.bad))
    if not (good := (electrodes["bad"] == "").to_numpy()).any():
        raise InputError(f"Every channel of {recording.participant} is flat or marked bad. Check the recording.")
    spoilt = _artefacts(spans[:, good], settings.reject)
    kept = np.flatnonzero(spoilt.mean(axis=1) <= MAX_SPOILT)
    reference, how = _reference(electrodes, good, settings.reference)
    shape = (len(recording.times), len(kept), good.sum(), recording.filtered[0].values.shape[1])
    values = np.empty(shape, np.float32)
    for n, trial in enumerate(kept):
        signal, clean = recording.filtered[trial].values[good], reference & ~spoilt[trial]
        if clean.any():
            signal -= signal[clean].mean(axis=0)
        if np.iscomplexobj(signal):
            power = uniform_filter1d(signal.real**2 + signal.imag**2, 2 * MARGIN + 1)[..., MARGIN:-MARGIN]
            signal = np.log(power.clip(np.finfo(np.float32).tiny))
        values[:, n] = signal.transpose(2, 0, 1)
    if len(kept):
        _normalise(values, spoilt[kept], recording.times)
    notes = [f"{len(kept):,} trials and {good.sum():,} channels are used, {how}"]
    notes += [
        f"{fault} channels: {listed(list(rows['electrode']), 40)}" for fault, rows in electrodes[~good].groupby("bad")
    ]
    notes += [f"{len(spans) - len(kept):,} trials were rejected for artefacts"] * (len(kept) < len(spans))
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


def _named(electrodes: pd.DataFrame, names: Sequence[str]) -> np.ndarray:
    return electrodes["electrode"].str.casefold().isin([name.strip().casefold() for name in names]).to_numpy()


def _faults(electrodes: pd.DataFrame, spans: np.ndarray, named: Sequence[str]) -> np.ndarray:
    usual, marked = (
        np.median(np.nan_to_num(spans), axis=0),
        (electrodes["bad"] != "").to_numpy() | _named(electrodes, named),
    )
    middle = np.median(usual[alive]) if (alive := (usual > 0) & ~marked).any() else 1
    faults = [marked, usual <= FLAT * middle, usual > NOISY * middle]
    return np.select(faults, ["marked bad", "flat", "noisy"], "")


def _artefacts(spans: np.ndarray, limit: float) -> np.ndarray:
    """Where a channel's range is far from its usual one, or it has no samples, [trial, channel]."""
    logs = np.log(np.nan_to_num(spans).clip(1e-30))
    above = logs - np.median(logs, axis=0)
    spread = 1.4826 * np.median(abs(above), axis=0)
    return (above < np.log(FLAT)) | ((above > np.maximum(limit * spread, np.log(2))) & (limit > 0))


def _reference(electrodes: pd.DataFrame, good: np.ndarray, choice: str) -> tuple[np.ndarray, str]:
    """The good channels whose mean is subtracted."""
    if choice == "none" or (choice == "auto" and good.sum() < MIN_AVERAGED):
        return np.zeros(good.sum(), bool), "with the reference as recorded"
    if choice in ("auto", "average"):
        return np.ones(good.sum(), bool), "against their average"
    if (chosen := _named(electrodes[good], names := choice.split(","))).sum() < len(names):
        raise InputError(
            f"The reference {choice} is not among the good channels: {listed(list(electrodes['electrode'][good]))}. "
            "Give --reference average, none, or their names."
        )
    return chosen, f"against {choice}"


def _normalise(values: np.ndarray, spoilt: np.ndarray, times: np.ndarray) -> None:
    """In place, in SDs of the baseline and above that of the neighbouring trials. An artefact becomes the mean."""
    for channel in np.flatnonzero(spoilt.any(axis=0) & ~spoilt.all(axis=0)):
        rows = spoilt[:, channel]
        values[:, rows, channel] = values[:, ~rows, channel].mean(axis=1, keepdims=True)
    baseline = values[: max(np.sum(times <= BASELINE_END), 1)]
    values -= uniform_filter1d(baseline.mean(axis=0), BASELINE_TRIALS, axis=0)
    sd = baseline.std(axis=(0, 1))
    values /= np.where(sd > 0, sd, np.inf)
