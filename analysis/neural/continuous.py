"""Cutting a trial out of samples that carry LSL time stamps, from a file or live."""

import numpy as np

from .filters import Filter, Filtered

MAX_SLIP = 0.05  # seconds, between the stamps and the count of samples within one trial
NO_SAMPLES = "the neural stream does not cover them"
GAP = "the neural stream lost samples around them, or its time stamps are wrong there"


def cut(
    samples: np.ndarray, stamps: np.ndarray, onset: float, filter: Filter, picks: np.ndarray | slice = slice(None)
) -> Filtered | str:
    """Filter the trial at one onset, or give the reason why there is none to be had.

    Args:
        samples: [sample, channel].
        stamps: One for each sample, in seconds and ascending.
        onset: On the stamps' clock.
        filter: For this stream's rate.
        picks: The places of the channels to filter.
    """
    nearest = int(np.searchsorted(stamps, onset))
    around = np.arange(max(nearest - filter.before, 0), min(nearest + filter.after, len(stamps)))
    if len(around) < 4 or not stamps[0] <= onset + filter.times[0] or onset + filter.times[-1] > stamps[-1]:
        return NO_SAMPLES
    # Stamps jitter, as samples come in chunks. So each one around the trial votes on the sample of the onset.
    votes = around + (onset - stamps[around]) * filter.rate
    votes_by_part = [np.median(part) for part in np.array_split(votes, 8) if len(part)]
    if np.ptp(votes_by_part) > MAX_SLIP * filter.rate:
        return GAP
    voted = round(float(np.median(votes)))
    if voted < 0:
        return NO_SAMPLES
    first = max(voted - filter.before, 0)
    return filter(samples[first : voted + filter.after, picks].T, voted - first)
