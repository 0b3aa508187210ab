"""Telling triggers and sensors from brain channels by the shape of their signals.

A brain is never quiet, changes smoothly, and takes tens of milliseconds to respond. A trigger, a counter, a photodiode
or a breathing belt breaks one of these rules in trial after trial, whatever its channel is called.
"""

import numpy as np

COARSE_RATE = 250  # signals are judged at about this many samples a second, so that the limits hold at any rate
EXACT = 1e-5  # a roughness below this is only rounding
SMOOTH = 0.005  # a roughness below this, and under a 20th of the median channel's, is a slow sensor's
LEAP = 60.0  # a change of this many times the usual one is no brain's
ONSET_LEAP = 6.0  # nor is a change of this many times, within `ONSET_TIME` of the marker
ONSET_TIME = 0.02  # seconds
MAX_BETWEEN_LEVELS = 0.05  # the share of a switching signal's samples in the middle 40% of its range
BACKGROUND_RATIO = 2.0  # a channel whose background is within this factor of the median channel's is an electrode
MIN_TRIAL_SHARE = 1 / 3  # of trials that must show a leap, as a trigger may mark only one of the two stimuli
MIN_VARYING = 0.1  # the share of trials in which a channel changes at all, or else it is simply flat

HELD = "it holds its level or counts, as a trigger or a counter does"
SLOW = "it changes only slowly, as a sensor does"
SWITCHING = "it leaps between levels, as a trigger or a photodiode does"
INSTANT = "it leaps at the marker, sooner than a brain can respond"


def waveform_traits(signal: np.ndarray, rate: float, onset: int) -> np.ndarray:
    """Describe the shape of one trial's unfiltered signals.

    Args:
        signal: [channel, sample], in any unit.
        rate: Samples a second.
        onset: The index of the sample at the marker.

    Returns:
        [channel, trait], with four traits. The roughness is the median size of the second difference over the range,
        and NaN for a constant signal. The background is the median change in 8 ms, in the signal's unit. The third is
        1 if the signal leaps between levels, and the fourth is 1 if it leaps at the marker.
    """
    n_averaged = max(round(rate / COARSE_RATE), 1)
    n_coarse = signal.shape[1] // n_averaged
    if n_coarse < 4:
        return np.tile(np.array([np.nan, 0, 0, 0], np.float32), (len(signal), 1))
    # Sums, not every nth sample, so that the briefest pulse is seen.
    coarse = signal[:, : n_coarse * n_averaged : n_averaged].copy()
    for shift in range(1, n_averaged):
        coarse += signal[:, shift : n_coarse * n_averaged : n_averaged]

    lowest = coarse.min(axis=1)
    extent = coarse.max(axis=1) - lowest
    roughness = _middle(abs(np.diff(coarse, 2))) / np.where(extent > 0, extent, np.nan)

    changes = abs(coarse[:, 2:] - coarse[:, :-2])  # over two samples, as an edge can fall within one
    usual = _middle(changes)
    largest = changes.max(axis=1)
    between = abs(coarse - (lowest + extent / 2)[:, None]) < 0.2 * extent[:, None]
    two_levels = (np.count_nonzero(between, axis=1) <= MAX_BETWEEN_LEVELS * n_coarse) & (largest > extent / 2)
    switching = two_levels | (largest > LEAP * usual)

    reach = max(round(ONSET_TIME * rate / n_averaged), 1)
    marker = onset // n_averaged - 1
    at_marker = changes[:, max(marker - reach, 0) : marker + reach + 1].max(axis=1, initial=0)
    instant = at_marker > ONSET_LEAP * usual
    return np.column_stack([roughness, usual / n_averaged, switching, instant]).astype(np.float32)


def _middle(values: np.ndarray) -> np.ndarray:
    """Each row's median, or its upper one. Sorting is several times quicker than `np.median`."""
    return np.sort(values, axis=1)[:, values.shape[1] // 2]


def reasons_from_waveforms(traits: np.ndarray) -> np.ndarray:
    """Say why each channel's signal is not a brain's.

    Args:
        traits: [trial, channel, trait], from `waveform_traits`.

    Returns:
        A reason for each channel, which is empty if it may be a brain's.
    """
    roughness, background, switching, instant = np.moveaxis(traits, -1, 0)
    varying = ~np.isnan(roughness)
    usual = np.ma.median(np.ma.masked_invalid(roughness), axis=0).filled(np.nan)
    alive = varying.mean(axis=0) >= MIN_VARYING
    held = alive & (usual <= EXACT)
    others = alive & ~held
    if not others.any():
        return np.where(held, HELD, "")

    # An electrode records the same ongoing activity as its neighbours, however square its response. A sensor does not.
    backgrounds = np.median(background, axis=0)
    typical = np.median(backgrounds[others])
    unlike = (backgrounds < typical / BACKGROUND_RATIO) | (backgrounds > typical * BACKGROUND_RATIO)
    suspects = {
        SLOW: usual < min(SMOOTH, np.median(usual[others]) / 20),
        SWITCHING: unlike & (switching.mean(axis=0) >= MIN_TRIAL_SHARE),
        INSTANT: instant.mean(axis=0) >= MIN_TRIAL_SHARE,
    }
    reasons = np.where(held, HELD, "")
    for reason, suspect in suspects.items():
        # What most channels show is an artefact of the recording, such as electrical stimulation, and no sensor.
        if suspect[others].mean() <= 0.5:
            reasons = np.where(suspect & others & (reasons == ""), reason, reasons)
    return reasons


def describe() -> dict[str, object]:
    """Return the fixed values of the tests of waveforms, for `result.json`."""
    return {
        "coarse_rate": COARSE_RATE,
        "exact": EXACT,
        "smooth": SMOOTH,
        "leap": LEAP,
        "onset_leap": ONSET_LEAP,
        "onset_time": ONSET_TIME,
        "max_between_levels": MAX_BETWEEN_LEVELS,
        "background_ratio": BACKGROUND_RATIO,
        "min_trial_share": MIN_TRIAL_SHARE,
        "min_varying": MIN_VARYING,
    }
