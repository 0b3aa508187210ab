"""The linear steps from a trial's samples to its time points: a lower rate, less line noise, and wavelets or voltage.

A trial needs only the samples around it, so a file and a live stream are filtered alike, at any sampling rate.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from mne.filter import create_filter
from mne.time_frequency import morlet
from scipy import fft
from scipy.linalg import orth
from scipy.signal import butter, firwin, kaiserord, resample_poly, sosfilt
from scipy.signal.windows import tukey

from ...core.advice import Doubt, Remedy
from ...core.errors import InputError
from .settings import STEP, DecodeSettings
from .waveforms import waveform_traits

VOLTAGE_BAND = (1.0, 30.0)
SETTLING_TIME = 1.0  # of the high-pass filter, which is causal so that no response leaks to before its stimulus
SUB_BANDS = 4  # of a band that is 20 Hz wide or more
MARGIN = 2  # time points on each side, over which power is smoothed
MAX_RATE = 50_000
WORKING_RATE = 1000  # the least that a fast recording is lowered to, in samples a second
MIN_DECIMATION = 4  # a smaller factor would save no time
ALIAS_REJECTION = 80  # in dB
MAX_HUM = 1000  # the highest harmonic of the mains that is removed, in Hz
_BLOCK_VALUES = 250_000  # channels are filtered in blocks of about this many samples, which bounds the memory


class Filtered(NamedTuple):
    """One trial, before re-referencing."""

    values: np.ndarray  # [channel, band, time]: wavelet coefficients with their margins, or voltage
    span: np.ndarray  # each channel's range of voltage, or NaN if it lacks samples
    traits: np.ndarray  # [channel, trait], from `waveform_traits`


class Filter:
    """Turns the samples around one onset into that trial's time points.

    Args:
        rate: The recording's samples a second.
        settings: The bands, the window and perhaps the mains frequency.
        line: The mains frequency in Hz, if the file states it.
        covered: The first and last time that ready-made epochs hold, in seconds from the onset.

    Attributes:
        times: The time points, in seconds from the onset.
        frequencies: Each wavelet's centre in Hz. There are none for voltage.
        before: The number of samples that a trial needs before its onset.
        after: The number that it needs from its onset on.
        n_bytes: The size of one channel of a filtered trial.
    """

    def __init__(
        self,
        rate: float,
        settings: DecodeSettings,
        line: float | None = None,
        covered: tuple[float, float] | None = None,
    ) -> None:
        highest = max((high for _, high in settings.bands), default=VOLTAGE_BAND[1])
        _check_rate(rate, highest)
        self.rate = rate
        self.times = _time_points(settings.window, covered)
        self.frequencies, widths = _sub_bands(settings.bands)

        # A wavelet's spectrum has an SD of half its band's width, and is negligible five SDs away.
        passed = max(self.frequencies + 2.5 * widths, default=0)
        passed = max(passed, 2 * VOLTAGE_BAND[1])
        self._decimation = _decimation(rate, passed)
        self._working_rate = rate / self._decimation
        self._anti_alias = _anti_alias_kernel(rate, self._working_rate, passed)

        margin = MARGIN if settings.bands else 0
        points = self.times[0] + STEP * np.arange(-margin, len(self.times) + margin)
        offsets = np.round(points.round(3) * self._working_rate).astype(int)
        self._voltage = _voltage_convolution(self._working_rate, offsets)
        self._wavelets = None
        if settings.bands:
            self._wavelets = _wavelet_convolution(rate, self._decimation, self.frequencies, widths, offsets)

        stages = [stage for stage in (self._voltage, self._wavelets) if stage]
        self._working_before = max(stage.before for stage in stages)
        self._working_after = max(stage.after for stage in stages)
        self.before = self._working_before * self._decimation
        self.after = self._working_after * self._decimation
        self.n_bytes = 4 * len(offsets) * max(2 * len(self.frequencies), 1)
        self._harmonics = _harmonics(settings.line or line, min(highest + 40, rate / 2 - 1, MAX_HUM))

    def __call__(self, samples: np.ndarray, onset: int) -> Filtered:
        """Filter one trial. What its samples lack at either end is held level.

        Args:
            samples: [channel, sample], in any unit.
            onset: The index of the sample at the stimulus's onset.
        """
        # The onset must be among the samples that remain at the working rate.
        n_before = min(onset, self.before) // self._decimation
        samples = samples[:, onset - n_before * self._decimation : onset + self.after]
        size = max(_BLOCK_VALUES // samples.shape[1], 1)
        blocks = [self._filter_block(samples[first : first + size], n_before) for first in range(0, len(samples), size)]
        return Filtered(*(np.concatenate(parts) for parts in zip(*blocks, strict=True)))

    def _filter_block(self, samples: np.ndarray, onset: int) -> Filtered:
        """Filter a few channels. `onset` is an index at the working rate."""
        signal = np.empty(samples.shape, np.float32)
        with np.errstate(invalid="ignore", over="ignore"):
            # In double precision, as an amplifier's offset can dwarf the signal.
            np.subtract(samples, samples[:, :1], out=signal, dtype=float, casting="same_kind")
        whole = np.isfinite(signal).all(axis=1)
        signal[~whole] = 0
        if self._decimation > 1:
            lowered = resample_poly(signal, 1, self._decimation, axis=1, window=self._anti_alias, padtype="edge")
            signal = np.asarray(lowered)
        traits = waveform_traits(signal, self._working_rate, onset)

        n_samples = np.size(signal, axis=1)
        analysis, synthesis = _hum_basis(self._harmonics, self._working_rate, n_samples)
        signal -= signal @ analysis @ synthesis
        lacking = (self._working_before - onset, self._working_after - (n_samples - onset))
        if any(lacking):
            n_averaged = max(1, round(0.05 * self._working_rate))
            signal = np.pad(signal, ((0, 0), lacking), "mean", stat_length=n_averaged)

        voltage = self._voltage(signal, self._working_before)
        values = self._wavelets(signal, self._working_before) if self._wavelets else voltage
        span = np.where(whole, np.ptp(voltage[:, 0], axis=1), np.nan)
        return Filtered(values, span, traits)


class _Convolution:
    """Convolves signals with a few kernels by FFT, and keeps the outputs at the time points.

    Args:
        kernels: [kernel, sample], as impulse responses. They may be complex.
        delay: The index in a kernel that stands for no delay.
        offsets: The time points, in samples from the onset.
    """

    def __init__(self, kernels: np.ndarray, delay: int, offsets: np.ndarray) -> None:
        self.before = kernels.shape[1] - 1 - delay - int(offsets[0])
        self.after = delay + int(offsets[-1]) + 1
        self._places = self.before + offsets + delay
        self._real = not np.iscomplexobj(kernels)
        # The convolution is circular, but no output that is kept reaches round the end.
        self._length = fft.next_fast_len(self.before + self.after, real=True)
        transform = fft.rfft if self._real else fft.fft
        self._spectra = np.asarray(transform(kernels, self._length), np.complex64)

    def __call__(self, signal: np.ndarray, onset: int) -> np.ndarray:
        """From signal[channel, sample], whose onset is at that index, make outputs[channel, kernel, time]."""
        forward = fft.rfft if self._real else fft.fft
        inverse = fft.irfft if self._real else fft.ifft
        spectrum = np.asarray(forward(signal[:, onset - self.before : onset + self.after], self._length))
        outputs = []
        for kernel in self._spectra:
            convolved = np.asarray(inverse(spectrum * kernel, self._length, overwrite_x=True))
            outputs.append(convolved[:, self._places])
        return np.stack(outputs, axis=1)


def _check_rate(rate: float, highest: float) -> None:
    if highest >= rate / 2:
        cause = (
            f"The band reaches {highest:g} Hz, but at {rate:g} samples a second the Nyquist frequency is "
            f"{rate / 2:g} Hz."
        )
        if rate > 2 * VOLTAGE_BAND[1]:
            raise Doubt(cause, Remedy("To decode the voltage at 1-30 Hz", bands=()))
        raise InputError(f"{cause} No option mends this: decoding needs over 60 samples a second.")
    if rate > MAX_RATE:
        raise InputError(
            f"{rate:,g} samples a second is over the limit of {MAX_RATE:,}. No option mends this: resample the "
            "recording first."
        )


def _time_points(window: tuple[float, float], covered: tuple[float, float] | None) -> np.ndarray:
    start, end = np.clip(window, *covered) if covered else window
    steps = np.arange(np.ceil(start / STEP - 1e-6), np.floor(end / STEP + 1e-6) + 1)
    times = (STEP * steps).round(3) + 0  # adding 0 turns -0.0 into 0.0
    if np.sum(times > 0) < 5:
        raise InputError("The epochs hold under 50 ms after the onset. Cut them with time 0 at the stimulus.")
    return times


def _sub_bands(bands: tuple[tuple[float, float], ...]) -> tuple[np.ndarray, np.ndarray]:
    """The centre and the width of each wavelet's band, in Hz."""
    centres = []
    widths = []
    for low, high in bands:
        n_parts = SUB_BANDS if high - low >= 20 else 1
        edges = np.linspace(low, high, n_parts + 1)
        centres.extend((edges[1:] + edges[:-1]) / 2)
        widths.extend(np.diff(edges))
    return np.array(centres), np.array(widths)


def _decimation(rate: float, passed: float) -> int:
    """The factor by which the rate is lowered, when frequencies up to `passed` Hz must remain."""
    largest = int(rate / max(WORKING_RATE, 4 * passed))
    if largest < MIN_DECIMATION:
        return 1
    # Best is a factor that leaves a sample exactly at each time point.
    samples_per_step = round(rate * STEP, 6)
    exact = [factor for factor in range(largest // 2 + 1, largest + 1) if samples_per_step % factor == 0]
    return max(exact, default=largest)


def _anti_alias_kernel(rate: float, working_rate: float, passed: float) -> np.ndarray:
    """The shortest low-pass that stops whatever would fold onto the frequencies up to `passed` Hz."""
    if working_rate == rate:
        return np.ones(1, np.float32)
    transition = working_rate - 2 * passed
    length, beta = kaiserord(ALIAS_REJECTION, transition / (rate / 2))
    odd_length = length | 1
    kernel = firwin(odd_length, working_rate / 2, window=("kaiser", beta), fs=rate)  # pyright: ignore[reportArgumentType]
    return np.asarray(kernel, np.float32)


def _voltage_convolution(rate: float, offsets: np.ndarray) -> _Convolution:
    """A zero-phase low-pass, followed by a causal high-pass."""
    low_pass = create_filter(None, rate, None, VOLTAGE_BAND[1], verbose="error")
    high_pass = butter(2, VOLTAGE_BAND[0], "highpass", fs=rate, output="sos")
    n_settling = round(SETTLING_TIME * rate)
    kernel = np.array(sosfilt(high_pass, np.r_[low_pass, np.zeros(n_settling)]))
    kernel[-n_settling:] -= kernel.sum() / n_settling  # it is cut short, and must still pass no offset
    return _Convolution(kernel[None], len(low_pass) // 2, offsets)


def _wavelet_convolution(
    rate: float, decimation: int, frequencies: np.ndarray, widths: np.ndarray, offsets: np.ndarray
) -> _Convolution:
    """Morlet wavelets at the working rate, with the gain that they have at the recording's own."""
    wavelets = morlet(rate / decimation, frequencies, 2 * frequencies / widths, zero_mean=True)  # pyright: ignore[reportArgumentType]
    length = max(len(wavelet) for wavelet in wavelets)
    centred = np.array([np.pad(wavelet, (length - len(wavelet)) // 2) for wavelet in wavelets])
    return _Convolution(np.sqrt(decimation) * centred[:, ::-1], length // 2, offsets)


def _harmonics(mains: float | None, limit: float) -> tuple[float, ...]:
    """The frequencies of line noise below `limit` Hz. Where the mains are unknown, those of both 50 and 60 Hz."""
    bases = [mains] if mains else [50, 60]
    return tuple(sorted({float(harmonic) for base in bases for harmonic in np.arange(base, limit, base)}))


@lru_cache(maxsize=4)
def _hum_basis(harmonics: tuple[float, ...], rate: float, n_samples: int) -> tuple[np.ndarray, np.ndarray]:
    """Prepare a least-squares fit of each harmonic, whose amplitude and phase may drift.

    Returns:
        analysis[sample, wave] and synthesis[wave, sample]. The hum in a signal is `signal @ analysis @ synthesis`.
    """
    if not harmonics:
        return np.zeros((n_samples, 0), np.float32), np.zeros((0, n_samples), np.float32)
    phases = 2 * np.pi * np.outer(np.arange(n_samples), harmonics) / rate
    ramp = np.linspace(-1, 1, n_samples)[:, None]
    waves = np.hstack([ramp**power * wave(phases) for power in range(3) for wave in (np.sin, np.cos)])
    # The taper keeps slow activity from leaking in. A fuller one would add noise at the ends.
    taper = tukey(n_samples + 2, 0.1)[1:-1, None]
    basis = orth(waves * taper)
    return (basis * taper).astype(np.float32), (basis / taper).T.astype(np.float32)


def describe() -> dict[str, object]:
    """Return the fixed values of the filters, for `result.json`."""
    return {
        "step": STEP,
        "voltage_band": VOLTAGE_BAND,
        "settling_time": SETTLING_TIME,
        "sub_bands": SUB_BANDS,
        "margin": MARGIN,
        "working_rate": WORKING_RATE,
        "min_decimation": MIN_DECIMATION,
        "alias_rejection": ALIAS_REJECTION,
        "max_hum": MAX_HUM,
    }
