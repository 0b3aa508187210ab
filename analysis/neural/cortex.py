"""A simulated brain: electrodes that are tuned to faces or houses, and the high-gamma bursts that they record."""

import numpy as np
import pandas as pd
from scipy.signal import butter, lfilter, sosfilt

from ...core.errors import InputError
from .electrodes import AXES

BURST_PEAK = 0.35  # seconds after the onset of the stimulus
BURST_WIDTH = 0.12  # the SD of its Gaussian shape, in seconds
MAINS = 60  # Hz
_BURST_OVER = 1.0  # seconds after onset
_GAMMA_BAND = (70, 130)  # Hz
_VOLTS = 20e-6  # the SD of each part of the background
_LOBE_CENTRES = {  # x, y and z in mm
    "occipital": (30, -88, 0),
    "temporal": (52, -35, -14),
    "parietal": (42, -50, 48),
    "frontal": (38, 28, 28),
}
_CORNER_FREQUENCIES = (0.3, 3.0, 30.0)  # Hz. Noise that is low-passed at each of these adds up to about 1/f


def implant(n_channels: int, rng: np.random.Generator) -> tuple[pd.DataFrame, np.ndarray]:
    """Place electrodes evenly in four lobes.

    Args:
        n_channels: The number of electrodes.
        rng: The source of their places and of the strength of their tuning.

    Returns:
        A row for each electrode, with its name, its place in mm and its lobe; and the electrodes' tuning, [channel,
        face or house]. The occipital and temporal ones respond to faces and to houses in turn, and the others to
        neither.
    """
    channels = np.arange(n_channels)
    lobes = np.array(list(_LOBE_CENTRES))[np.sort(channels % len(_LOBE_CENTRES))]
    centres = np.array([_LOBE_CENTRES[lobe] for lobe in lobes])
    places = centres + rng.normal(0, (4, 9, 7), (n_channels, 3))
    electrodes = pd.DataFrame(places.round(1), columns=AXES).assign(lobe=lobes, bad="")
    electrodes.insert(0, "electrode", [f"G{channel + 1}" for channel in channels])

    strength = np.where(np.isin(lobes, ["occipital", "temporal"]), rng.uniform(0.4, 1.6, n_channels), 0)
    tuning = np.zeros((n_channels, 2))
    tuning[channels, channels % 2] = strength
    return electrodes, tuning


def burst(times: np.ndarray) -> np.ndarray:
    """Return the height of the response, from 0 to 1, at these seconds from the onset of a stimulus."""
    height = np.exp(-(((times - BURST_PEAK) / BURST_WIDTH) ** 2) / 2)
    return np.where(times > 0, height, 0)


class Cortex:
    """A continuous signal, made piece by piece: 1/f noise, mains hum, and a burst after each stimulus.

    Args:
        n_channels: The number of electrodes.
        rate: Samples a second.
        seed: The seed of the electrodes and of the noise.
        gain: What one unit of evidence adds to the log amplitude of high gamma, at the peak of a burst.

    Attributes:
        electrodes: As from `implant`.
        n_samples: How many have been made so far.
    """

    def __init__(self, n_channels: int = 32, rate: float = 500, seed: int = 0, gain: float = 0.09) -> None:
        if not (4 <= n_channels <= 512 and 300 <= rate <= 5000):
            raise InputError("Give 4 to 512 channels, and 300 to 5,000 samples a second.")
        self.rate = rate
        self.n_samples = 0
        self._gain = gain
        self._rng = np.random.default_rng([seed, 1])
        self.electrodes, self._tuning = implant(n_channels, self._rng)
        hum_amplitudes = self._rng.uniform(0.2, 1, n_channels)
        self._hum = hum_amplitudes * np.exp(2j * np.pi * self._rng.random(n_channels))  # with a random phase
        self._gamma_filter = butter(2, _GAMMA_BAND, "bandpass", fs=rate, output="sos")
        # The filters' states carry over, so that the pieces join smoothly.
        self._gamma_state = np.zeros((2, n_channels, 2))
        self._background_states = np.zeros((len(_CORNER_FREQUENCIES), n_channels + 1, 1))
        self._stimuli: list[tuple[float, np.ndarray]] = []  # each one's onset, and its burst's height in each channel

    def see(self, onset: float, face: float, house: float) -> None:
        """Add a burst for this much evidence of each kind. `onset` is in seconds from the first sample."""
        heights = self._tuning @ (self._gain * np.array([face, house]) + 0.3)
        self._stimuli.append((onset, heights))

    def next(self, n: int) -> np.ndarray:
        """Return the next `n` samples in volts, [channel, sample]."""
        times = (self.n_samples + np.arange(n)) / self.rate
        background = self._background(n)
        own_background = background[:-1]
        shared_background = background[-1]
        gamma = self._gamma(times, shared_background)
        harmonics = np.exp(2j * np.pi * MAINS * times) + 0.4 * np.exp(4j * np.pi * MAINS * times)
        hum = (self._hum[:, None] * harmonics).real
        self.n_samples += n
        return (_VOLTS * (own_background + shared_background + gamma + hum)).astype(np.float32)

    def _background(self, n: int) -> np.ndarray:
        """1/f noise, [channel, sample], with one more row that all the channels share."""
        background = np.zeros((len(self.electrodes) + 1, n))
        for state, corner in zip(self._background_states, _CORNER_FREQUENCIES, strict=True):
            # y[t] = kept * y[t - 1] + sqrt(1 - kept^2) * white[t], which has an SD of 1.
            kept = np.exp(-2 * np.pi * corner / self.rate)
            white = self._rng.standard_normal(background.shape)
            part, state[:] = lfilter([np.sqrt(1 - kept**2)], [1, -kept], white, zi=state)
            background += part
        return background

    def _gamma(self, times: np.ndarray, shared_background: np.ndarray) -> np.ndarray:
        """High-gamma noise, [channel, sample], whose amplitude follows the shared background and the bursts."""
        n_channels = len(self.electrodes)
        white = self._rng.standard_normal((n_channels, len(times)))
        gamma, self._gamma_state = sosfilt(self._gamma_filter, white, zi=self._gamma_state)
        log_amplitude = np.tile(0.1 * np.tanh(shared_background), (n_channels, 1))
        self._stimuli = [(onset, heights) for onset, heights in self._stimuli if onset >= times[0] - _BURST_OVER]
        for onset, heights in self._stimuli:
            if onset < times[-1]:
                log_amplitude += np.outer(heights, burst(times - onset))
        # The root makes up for the share of white noise that the band lets through, which falls as the rate rises.
        return gamma * (np.exp(log_amplitude) * 0.6 * np.sqrt(self.rate / 120))
