"""Confidence criteria by maximum likelihood on the stimulus x choice x rating table.

Sorted by the confidence variable, the model's trials fall into one segment for each rating, and the
log-likelihood is a sum over segments. Dynamic programming finds the best cuts on a coarse grid, whatever
local optima there are, and again on finer grids around them. Each cut then moves to its best single trial.
"""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ...trials import N_DIGITS

N_CELLS = N_DIGITS * N_DIGITS
COARSE = 64  # steps of the grid that is searched whole
SUBDIVISIONS = 32  # of each coarse step
MARGINS = (4.0, 1.2, 0.6)  # after each search, what lies within this many log units of the best is searched again
WORK = 20_000  # cells x pairs of points, for one rating in a finer search


def cell_of(stimulus: np.ndarray, choice: np.ndarray) -> np.ndarray:
    return ((stimulus - 1) * N_DIGITS + choice - 1).astype(np.uint8)


@dataclass(frozen=True)
class CriteriaFit:
    criteria: np.ndarray  # a value at or above criterion k gets a rating above k; infinite for an unused end
    log_likelihood: float
    probabilities: np.ndarray  # of choice and rating given the stimulus, (8, 8, ratings)

    @property
    def aic(self) -> float:
        return 2 * len(self.criteria) - 2 * self.log_likelihood


class RatingModel:
    """One strategy's simulated trials, prepared so that each person's fit is quick."""

    def __init__(
        self, values: np.ndarray, cells: np.ndarray, weights: np.ndarray, lapse: float, n_ratings: int
    ) -> None:
        """`lapse` is the probability of a choice and a rating made at random."""
        self.order = np.argsort(values)
        self.values, self._cells = values[self.order].astype(float), cells[self.order]
        stimulus = cells // N_DIGITS
        self._mass = (weights * (1 - lapse) / np.bincount(stimulus, weights)[stimulus])[self.order]
        self._lapse = lapse / (N_DIGITS * n_ratings)

        # Cut k lies below trial k. No criterion can part trials that tie.
        self._tied = np.r_[False, self.values[1:] == self.values[:-1], False]
        # Arcsine spacing gives the rare ratings at the ends as good a grid, for their precision, as the rest.
        quantiles = np.sin(np.linspace(0, np.pi / 2, COARSE * SUBDIVISIONS + 1)[1:-1]) ** 2
        inner = self.values[np.searchsorted(self._mass.cumsum(), quantiles * self._mass.sum())]
        self._grid = np.r_[0, np.searchsorted(self.values, inner), len(values)]
        next_row = np.repeat(np.arange(1, len(self._grid)) * N_CELLS, np.diff(self._grid))
        between = np.bincount(next_row + self._cells, self._mass, len(self._grid) * N_CELLS).reshape(-1, N_CELLS)
        self._grid_mass = between.cumsum(axis=0, out=between)  # below each grid point, in each cell
        self._coarse = np.arange(0, len(self._grid), SUBDIVISIONS)
        self._coarse_log_p = self._log_p(np.arange(N_CELLS), self._coarse, self._coarse)

    def probabilities(self, criteria: np.ndarray) -> np.ndarray:
        """P(choice, rating | stimulus) under any ascending criteria, (8, 8, ratings)."""
        cuts = [0, *np.searchsorted(self.values, criteria), len(self.values)]
        mass = np.diff([self._mass_below(cut) for cut in cuts], axis=0)
        return mass.T.reshape(N_DIGITS, N_DIGITS, -1) + self._lapse

    def fit(self, counts: np.ndarray) -> CriteriaFit:
        """Fit counts[stimulus, choice, rating]."""
        by_rating = counts.reshape(N_CELLS, -1).T.astype(float, order="C")
        # An unused rating is best given no trials at all, so its two criteria move as one.
        used = by_rating.any(axis=1)
        by_rating = by_rating[used]
        path, windows = _best_chain(*self._coarse_scores(by_rating), MARGINS[0])
        for margin in MARGINS[1:]:
            path, windows = _best_chain(*self._finer_scores(by_rating, windows), margin)
        cuts = self._refine(by_rating, self._grid[path], self._grid[windows])
        criteria = np.array([self._criterion(cut) for cut in cuts[used.cumsum()[:-1]]])
        probabilities = self.probabilities(criteria)
        return CriteriaFit(criteria, float((counts * np.log(probabilities)).sum()), probabilities)

    def _coarse_scores(self, counts: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The grid points to try for each cut, the two ends included, and the scores between them."""
        points = [self._coarse[:1], *[self._coarse] * (len(counts) - 1), self._coarse[-1:]]
        scores = [_weigh(row, self._coarse_log_p) for row in counts]
        scores[0] = scores[0][:1]
        scores[-1] = scores[-1][:, -1:]
        return points, scores

    def _finer_scores(self, counts: np.ndarray, windows: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The same within the windows. A rare rating's best segment can be narrower than a coarse step."""
        cells = [np.flatnonzero(row) for row in counts]
        # A rare rating fills few cells, so the same work buys it more points. The end ratings cost next to nothing.
        costs = [1, *map(len, cells[1:-1]), 1]
        points = [windows[0, :1]]
        for (first, last), neighbours in zip(windows[1:-1], pairwise(costs), strict=False):
            spacing = (last - first) * math.sqrt(max(neighbours) / WORK)
            stride = 2 ** int(math.log2(min(max(spacing, 1), SUBDIVISIONS)))  # so the last best point is tried again
            points.append(np.arange(first, last + 1, stride))
        points.append(windows[-1, :1])
        segments = zip(counts, cells, pairwise(points), strict=True)
        return points, [_weigh(row[filled], self._log_p(filled, *ends)) for row, filled, ends in segments]

    def _log_p(self, cells: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        """Log probabilities of the segments between grid points, [cell, lower point, upper point]."""
        below, above = (self._grid_mass[points].T[cells].astype(np.float32, "C") for points in (lower, upper))
        mass = above[:, None, :] - below[:, :, None]
        np.abs(mass, out=mass)  # pairs in the wrong order are ruled out later, and need only stay finite
        mass += self._lapse
        return np.log(mass, out=mass)

    def _refine(self, counts: np.ndarray, cuts: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """Move each cut in turn to its best place, until none moves."""
        below = [self._mass_below(cut) for cut in cuts]
        inner = set(range(1, len(cuts) - 1))
        unsettled = set(inner)
        while unsettled:
            unsettled.remove(k := min(unsettled))
            start, stop = max(windows[k][0], cuts[k - 1]), min(windows[k][1], cuts[k + 1])
            cell, mass = self._cells[start:stop].astype(np.intp), self._mass[start:stop]
            # Raising the cut past a trial moves its mass down one rating, and changes only its own cell.
            through = self._mass_below(start)[cell] + _running_totals(self._cells[start:stop], mass)
            lower = through + (self._lapse - below[k - 1])[cell]
            upper = (below[k + 1] + self._lapse)[cell] - through
            gain = counts[k - 1][cell] * np.log(lower / (lower - mass))
            loss = counts[k][cell] * np.log((upper + mass) / upper)
            scores = np.concatenate([[0], (gain - loss).cumsum()])
            scores[self._tied[start : stop + 1]] = -np.inf
            if scores[best := int(scores.argmax())] > scores[cuts[k] - start] + 1e-9:
                cuts[k] = start + best
                below[k] = self._mass_below(cuts[k])
                unsettled |= {k - 1, k + 1} & inner
        return cuts

    def _mass_below(self, cut: int) -> np.ndarray:
        point = self._grid.searchsorted(cut, "right") - 1
        rest = slice(self._grid[point], cut)
        return self._grid_mass[point] + np.bincount(self._cells[rest], self._mass[rest], N_CELLS)

    def _criterion(self, cut: int) -> float:
        return -np.inf if cut == 0 else np.inf if cut == len(self.values) else float(self.values[cut])


def _running_totals(cells: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """For each trial, the mass of its own cell up to and including it."""
    order, totals = np.argsort(cells, kind="stable"), np.bincount(cells, mass, N_CELLS)
    running = np.empty(len(cells))
    running[order] = mass[order].cumsum() - (totals.cumsum() - totals)[cells[order]]
    return running


def _weigh(counts: np.ndarray, log_p: np.ndarray) -> np.ndarray:
    return (counts.astype(np.float32) @ log_p.reshape(len(counts), -1)).reshape(log_p.shape[1:])


def _best_chain(points: list[np.ndarray], scores: list[np.ndarray], margin: float) -> tuple[np.ndarray, np.ndarray]:
    """The best ascending choice of one point for each cut, and the window around each that stays within the margin.

    scores[k][i, j] is what segment k adds when it runs from points[k][i] to points[k + 1][j].
    """
    scores = [np.where(a[:, None] <= b, s, -np.inf) for s, (a, b) in zip(scores, pairwise(points), strict=True)]
    from_below = [np.zeros(1)]
    for segment in scores:
        from_below.append((from_below[-1][:, None] + segment).max(axis=0))
    chosen, from_above = 0, np.zeros(1)
    path, windows = [points[-1][0]], [points[-1][[0, 0]]]
    for k in reversed(range(len(scores))):
        chosen = (from_below[k] + scores[k][:, chosen]).argmax()
        from_above = (scores[k] + from_above).max(axis=1)
        near = np.flatnonzero(from_below[k] + from_above >= from_below[-1] - margin)
        path.append(points[k][chosen])
        windows.append(points[k].take([near[0] - 1, near[-1] + 1], mode="clip"))
    return np.array(path[::-1]), np.array(windows[::-1])
