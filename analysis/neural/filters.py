"""All the linear steps from a trial's samples to its time points, as one matrix.

A trial needs only the samples around it, so a file and a live stream are filtered alike, at any sampling rate.
"""

from typing import NamedTuple

import numpy as np
from mne.filter import create_filter
from mne.time_frequency import morlet
from scipy.signal import butter, sosfilt
from scipy.signal.windows import tukey

from ...trials import InputError
from .settings import STEP, DecodeSettings

VOLTAGE_BAND = (1.0, 30.0)
SETTLING_TIME = 1.0  # of the high-pass filter, which is causal so that no response leaks to before its stimulus
SUB_BANDS = 4  # of a band that is 20 Hz wide or more
MARGIN = 2  # time points on each side, over which power is smoothed
MAX_RATE = 50_000


class Filtered(NamedTuple):
    """One trial, before re-referencing."""

    values: np.ndarray  # [channel, band, time]: wavelet coefficients with their margins, or voltage
    span: np.ndarray  # each channel's range of voltage


class Filter:
    def __init__(
        self,
        rate: float,
        settings: DecodeSettings,
        line: float | None = None,
        covered: tuple[float, float] | None = None,
    ) -> None:
        """`covered` is the span of time that ready-made epochs hold."""
        highest = max((high for _, high in settings.bands), default=VOLTAGE_BAND[1])
        if highest >= rate / 2:
            remedy = "Choose a lower --band, or --band voltage." if rate > 2 * VOLTAGE_BAND[1] else "Record faster."
            raise InputError(
                f"The band reaches {highest:g} Hz, but at {rate:g} samples a second the Nyquist frequency is "
                f"{rate / 2:g} Hz. {remedy}"
            )
        if rate > MAX_RATE:
            raise InputError(f"{rate:,g} samples a second is over the limit of {MAX_RATE:,}. Resample the recording.")
        start, end = np.clip(settings.window, *covered) if covered else settings.window
        self.rate = rate
        self.times = (STEP * np.arange(np.ceil(start / STEP - 1e-6), np.floor(end / STEP + 1e-6) + 1)).round(3) + 0
        if np.sum(self.times > 0) < 5:
            raise InputError("The epochs hold under 50 ms after the onset. Cut them with time 0 at the stimulus.")
        edges = [np.linspace(low, high, (SUB_BANDS if high - low >= 20 else 1) + 1) for low, high in settings.bands]
        self.frequencies = np.array([centre for edge in edges for centre in (edge[1:] + edge[:-1]) / 2])
        widths = np.array([width for edge in edges for width in np.diff(edge)])
        wavelets = morlet(rate, self.frequencies, 2 * self.frequencies / widths, zero_mean=True) if edges else []  # pyright: ignore[reportArgumentType]
        # Each kernel has the samples that it weighs in order, and how many of them lie ahead.
        kernels = [(part, len(wavelet) // 2) for wavelet in wavelets for part in (wavelet.real, wavelet.imag)]
        kernels.append(_voltage_kernel(rate))
        extra = STEP * np.arange(1, MARGIN + 1 if edges else 0)
        at = np.round(np.r_[self.times[0] - extra[::-1], self.times, self.times[-1] + extra] * rate).astype(int)
        self._n_points = len(at)
        self.before = max(len(kernel) - 1 - ahead for kernel, ahead in kernels) - int(at[0])
        self.after = max(ahead for _, ahead in kernels) + int(at[-1]) + 1
        matrix = np.zeros((len(kernels), len(at), self.before + self.after), np.float32)
        for rows, (kernel, ahead) in zip(matrix, kernels, strict=True):
            for row, stop in zip(rows, self.before + at + ahead + 1, strict=True):
                row[stop - len(kernel) : stop] = kernel
        self._matrix = matrix.reshape(-1, matrix.shape[-1]).T
        self.n_bytes = 4 * len(at) * max(len(kernels) - 1, 1)  # of one channel's trial
        mains = [settings.line or line] if settings.line or line else [50, 60]
        self._hum = sorted(
            {f for base in mains if base for f in np.arange(base, min(highest + 40, rate / 2 - 1), base)}
        )
        self._bases: dict[int, np.ndarray] = {}

    def __call__(self, samples: np.ndarray, onset: int) -> Filtered:
        """For samples [channel, time] whose onset is at that index. What they lack at either end is held level."""
        first = max(onset - self.before, 0)
        samples, onset = np.array(samples[:, first : onset + self.after], float), onset - first
        whole = np.isfinite(samples).all(axis=1)
        samples[~whole] = 0
        samples -= samples[:, :1].copy()  # in double precision, as an amplifier's offset can dwarf the signal
        samples -= samples @ (hum := self._hum_basis(samples.shape[1]))[0] @ hum[1]
        lacking = self.before - onset, self.after - (samples.shape[1] - onset)
        if any(lacking):
            samples = np.pad(samples, ((0, 0), lacking), "mean", stat_length=max(1, round(0.05 * self.rate)))
        outputs = (samples.astype(np.float32) @ self._matrix).reshape(len(samples), -1, self._n_points)
        values = outputs[:, :-1:2] + 1j * outputs[:, 1:-1:2] if len(self.frequencies) else outputs
        return Filtered(values, np.where(whole, np.ptp(outputs[:, -1], axis=1), np.nan))

    def _hum_basis(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        """For a least-squares fit of each harmonic, whose amplitude and phase may drift, under a taper."""
        if n not in self._bases:
            phase, ramp = 2 * np.pi * np.outer(self._hum, np.arange(n)) / self.rate, np.linspace(-1, 1, n)
            waves = np.concatenate([ramp**power * wave(phase) for power in range(3) for wave in (np.sin, np.cos)])
            taper = tukey(n + 2, 0.1)[1:-1]  # against leaks of slow activity; a fuller one would add noise at the ends
            self._bases[n] = np.array([taper * np.linalg.pinv(waves * taper).T, waves])
        return self._bases[n][0].T, self._bases[n][1]


def _voltage_kernel(rate: float) -> tuple[np.ndarray, int]:
    smooth = create_filter(None, rate, None, VOLTAGE_BAND[1], verbose="error")
    response = sosfilt(
        butter(2, VOLTAGE_BAND[0], "highpass", fs=rate, output="sos"),
        np.r_[smooth, np.zeros(round(SETTLING_TIME * rate))],
    )
    kernel = np.array(response)[::-1]
    tail = round(SETTLING_TIME * rate)
    kernel[:tail] -= kernel.sum() / tail  # it is cut short, and must still pass no offset
    return kernel, len(smooth) // 2
