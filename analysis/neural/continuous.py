"""Cutting a trial out of samples that carry LSL time stamps, from a file or live."""

import numpy as np

from .filters import Filter, Filtered

MAX_SLIP = 0.05  # seconds, between the stamps and the count of samples within one trial
NO_SAMPLES = "the neural stream does not cover them"
GAP = "the neural stream lost samples around them, or is off its stated rate"


def cut(samples: np.ndarray, stamps: np.ndarray, onset: float, filter: Filter) -> Filtered | str:
    """From samples [time, channel] with ascending stamps. Where there is no trial to be had, the reason.

    Stamps jitter, as samples come in chunks. Those around the trial vote on where the onset lies.
    """
    near = int(np.searchsorted(stamps, onset))
    at = np.arange(max(near - filter.before, 0), min(near + filter.after, len(stamps)))
    if len(at) < 4 or not stamps[0] <= onset + filter.times[0] or onset + filter.times[-1] > stamps[-1]:
        return NO_SAMPLES
    places = at + (onset - stamps[at]) * filter.rate
    if np.ptp([np.median(part) for part in np.array_split(places, 8) if len(part)]) > MAX_SLIP * filter.rate:
        return GAP
    near = round(float(np.median(places)))
    first = max(near - filter.before, 0)
    return filter(samples[first : near + filter.after].T, near - first) if near >= 0 else NO_SAMPLES
