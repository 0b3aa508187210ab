"""Confidence criteria by maximum likelihood on the stimulus x choice x rating table.

Sorted by the confidence variable, the model's trials fall into one segment for each rating, and the
log-likelihood is a sum over segments. Dynamic programming finds the best cuts on a coarse grid, whatever
local optima there are. Each cut is then moved to the best single trial.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...trials import N_CHOICES, N_RATINGS

N_CELLS = N_CHOICES * N_CHOICES
N_PARAMETERS = N_RATINGS - 1
GRID = 96
MARGIN = 3.0  # grid points within this many log units of the best are searched trial by trial


def cell_of(stimulus: np.ndarray, choice: np.ndarray) -> np.ndarray:
    return ((stimulus - 1) * N_CHOICES + choice - 1).astype(np.uint8)


def count_table(stimulus: np.ndarray, choice: np.ndarray, rating: np.ndarray) -> np.ndarray:
    """Counts, (8, 8, 4)."""
    index = np.ravel_multi_index((stimulus - 1, choice - 1, rating - 1), (N_CHOICES, N_CHOICES, N_RATINGS))
    return np.bincount(index, minlength=N_CELLS * N_RATINGS).reshape(N_CHOICES, N_CHOICES, N_RATINGS)


@dataclass(frozen=True)
class CriteriaFit:
    criteria: np.ndarray  # a value at or above criterion k gets a rating above k; infinite for an unused end
    log_likelihood: float
    probabilities: np.ndarray  # of choice and rating given the stimulus, (8, 8, 4)


class RatingModel:
    """One strategy's simulated trials, prepared so that each person's fit is quick."""

    def __init__(self, values: np.ndarray, cells: np.ndarray, weights: np.ndarray, lapse: float) -> None:
        """`lapse` is the probability of a choice and a rating made at random."""
        self.order = np.argsort(values)
        self.values, self._cells = values[self.order], cells[self.order]
        stimulus = cells // N_CHOICES
        self._mass = (weights * (1 - lapse) / np.bincount(stimulus, weights)[stimulus])[self.order]
        self._lapse = lapse / (N_CHOICES * N_RATINGS)

        # Cut k lies below trial k. No criterion can part trials that tie.
        self._tied = np.r_[False, self.values[1:] == self.values[:-1], False]
        # Arcsine spacing gives the rare ratings at the ends as good a grid, for their precision, as the rest.
        quantiles = np.sin(np.linspace(0, np.pi / 2, GRID + 1)[1:-1]) ** 2
        inner = self.values[np.searchsorted(self._mass.cumsum(), quantiles * self._mass.sum())]
        self._grid = np.unique(np.r_[0, np.searchsorted(self.values, inner), len(values)])
        self._grid_mass = np.cumsum(
            [np.zeros(N_CELLS), *(self._mass_between(*s) for s in pairwise(self._grid))], 0
        )
        self._pairs = np.triu_indices(len(self._grid))
        below = self._grid_mass.astype(np.float32)
        self._pair_log_p = np.log(below[self._pairs[1]] - below[self._pairs[0]] + np.float32(self._lapse))

        by_cell = np.argsort(self._cells, kind="stable")
        totals = self._grid_mass[-1]
        self._mass_through = np.empty(len(values))  # of a trial's cell, up to and including that trial
        self._mass_through[by_cell] = (
            self._mass[by_cell].cumsum() - (totals.cumsum() - totals)[self._cells[by_cell]]
        )

    def probabilities(self, criteria: np.ndarray) -> np.ndarray:
        """P(choice, rating | stimulus) under any ascending criteria, (8, 8, 4)."""
        cuts = [0, *np.searchsorted(self.values, criteria), len(self.values)]
        mass = np.diff([self._mass_below(cut) for cut in cuts], axis=0)
        return mass.T.reshape(N_CHOICES, N_CHOICES, N_RATINGS) + self._lapse

    def fit(self, counts: np.ndarray) -> CriteriaFit:
        """Fit counts[stimulus, choice, rating]."""
        by_rating = counts.reshape(N_CELLS, N_RATINGS).T.astype(float, order="C")
        # An unused rating is best given no trials at all, so its two criteria move as one.
        used = by_rating.any(axis=1)
        cuts, windows = self._search_grid(by_rating[used])
        self._refine(by_rating[used], cuts, windows)
        criteria = np.array([self._criterion(cuts[k]) for k in used.cumsum()[:-1]])
        probabilities = self.probabilities(criteria)
        return CriteriaFit(criteria, float((counts * np.log(probabilities)).sum()), probabilities)

    def _search_grid(self, counts: np.ndarray) -> tuple[list[int], list[tuple[int, int]]]:
        """The best cuts on the grid, with both ends, and for each the stretch in which a better one may lie."""
        size = len(self._grid)
        segments = np.full((len(counts), size, size), -np.inf, np.float32)  # [rating, lower cut, upper cut]
        for scores, row in zip(segments, counts.astype(np.float32), strict=True):
            scores[self._pairs] = self._pair_log_p @ row
        from_below = [segments[0, 0]]
        for scores in segments[1:-1]:
            from_below.append((from_below[-1][:, None] + scores).max(axis=0))
        path, windows, from_above = [size - 1], [(0, 0)], segments[-1, :, -1]
        for k in reversed(range(len(counts) - 1)):
            path.append(int((from_below[k] + segments[k + 1, :, path[-1]]).argmax()))
            profile = from_below[k] + from_above
            near = np.flatnonzero(profile >= profile.max() - MARGIN)
            windows.append((self._grid[max(near[0] - 1, 0)], self._grid[min(near[-1] + 1, size - 1)]))
            from_above = (segments[k] + from_above).max(axis=1)
        return [0, *self._grid[path[::-1]]], [(0, 0), *windows[::-1]]

    def _refine(self, counts: np.ndarray, cuts: list[int], windows: list[tuple[int, int]]) -> None:
        """Move each cut in turn to its best place, until none moves."""
        below = [self._mass_below(cut) for cut in cuts]
        inner = set(range(1, len(cuts) - 1))
        unsettled = set(inner)
        while unsettled:
            unsettled.remove(k := min(unsettled))
            start, stop = max(windows[k][0], cuts[k - 1]), min(windows[k][1], cuts[k + 1])
            cell, mass = self._cells[start:stop].astype(np.intp), self._mass[start:stop]
            # Raising the cut past a trial moves its mass down one rating, and changes only its own cell.
            lower = self._mass_through[start:stop] + (self._lapse - below[k - 1])[cell]
            upper = (below[k + 1] + self._lapse)[cell] - self._mass_through[start:stop]
            gains = counts[k - 1][cell] * np.log(lower / (lower - mass)) + counts[k][cell] * np.log(
                upper / (upper + mass)
            )
            scores = np.concatenate([[0], gains.cumsum()])
            scores[self._tied[start : stop + 1]] = -np.inf
            if scores[best := int(scores.argmax())] > scores[cuts[k] - start] + 1e-9:
                cuts[k] = start + best
                below[k] = self._mass_below(cuts[k])
                unsettled |= {k - 1, k + 1} & inner

    def _mass_between(self, start: int, stop: int) -> np.ndarray:
        return np.bincount(self._cells[start:stop], self._mass[start:stop], N_CELLS)

    def _mass_below(self, cut: int) -> np.ndarray:
        point = self._grid.searchsorted(cut, "right") - 1
        return self._grid_mass[point] + self._mass_between(self._grid[point], cut)

    def _criterion(self, cut: int) -> float:
        return -np.inf if cut == 0 else np.inf if cut == len(self.values) else float(self.values[cut])
