"""Confidence criteria by maximum likelihood on the stimulus x choice x rating table.

A cell is a stimulus with a choice. Sorted by the confidence variable, the simulated trials fall into one segment for
each rating, and a cut is a place between two segments. Each trial carries a mass of probability, and

    P(choice, rating | stimulus) = mass of the cell's trials in the rating's segment + lapse / (8 * ratings)
    log-likelihood               = sum over ratings and cells of count * log P

That is a sum over segments, so dynamic programming finds the best cuts on a coarse grid, whatever local optima there
are, and again on finer grids around them. Each cut then moves to its best single trial.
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
    """Return each trial's flat place in [stimulus, choice]. Both count from 1."""
    return ((stimulus - 1) * N_DIGITS + choice - 1).astype(np.uint8)


@dataclass(frozen=True)
class CriteriaFit:
    """One person's criteria under one strategy.

    Attributes:
        criteria: [criterion]. A value at or above criterion k gets a rating above k. An unused end's is infinite.
        log_likelihood: That of the person's choices and ratings.
        probabilities: P(choice, rating | stimulus), [stimulus, choice, rating].
    """

    criteria: np.ndarray
    log_likelihood: float
    probabilities: np.ndarray

    @property
    def aic(self) -> float:
        """2 * number of criteria - 2 * log-likelihood."""
        return 2 * len(self.criteria) - 2 * self.log_likelihood


class CriteriaModel:
    """One strategy's simulated trials, prepared so that each person's fit is quick.

    Args:
        values: The strategy's confidence variable, [trial].
        cells: From `cell_of`, [trial].
        weights: How common each trial is, [trial].
        lapse: The probability of a choice and a rating made at random.
        n_ratings: The number of points on the scale.

    Attributes:
        order: The indices that sort the trials by the variable.
        values: The variable in that order.
    """

    def __init__(
        self, values: np.ndarray, cells: np.ndarray, weights: np.ndarray, lapse: float, n_ratings: int
    ) -> None:
        self.order = np.argsort(values)
        self.values = values[self.order].astype(float)
        self._cells = cells[self.order]
        stimulus = cells // N_DIGITS
        mass = weights * (1 - lapse) / np.bincount(stimulus, weights)[stimulus]
        self._mass = mass[self.order]
        self._lapse_mass = lapse / (N_DIGITS * n_ratings)

        # Cut k lies below trial k. No criterion can part trials that tie.
        self._tied = np.r_[False, self.values[1:] == self.values[:-1], False]
        self._grid = self._cuts_of_grid()
        self._mass_below_grid = self._masses_below(self._grid)
        self._coarse = np.arange(0, len(self._grid), SUBDIVISIONS)
        self._coarse_log_p = self._log_p(np.arange(N_CELLS), self._coarse, self._coarse)

    def probabilities(self, criteria: np.ndarray) -> np.ndarray:
        """Return P(choice, rating | stimulus) under any ascending criteria, [stimulus, choice, rating]."""
        cuts = [0, *np.searchsorted(self.values, criteria), len(self.values)]
        mass = np.diff([self._mass_below(cut) for cut in cuts], axis=0)
        return mass.T.reshape(N_DIGITS, N_DIGITS, -1) + self._lapse_mass

    def fit(self, counts: np.ndarray) -> CriteriaFit:
        """Return the criteria with the highest likelihood for one person's counts[stimulus, choice, rating]."""
        by_rating = counts.reshape(N_CELLS, -1).T.astype(float, order="C")  # [rating, cell]
        # An unused rating is best given no trials at all, so its two criteria move as one.
        used = by_rating.any(axis=1)
        by_rating = by_rating[used]

        points, scores = self._coarse_scores(by_rating)
        best_points, windows = _best_chain(points, scores, MARGINS[0])
        for margin in MARGINS[1:]:
            points, scores = self._finer_scores(by_rating, windows)
            best_points, windows = _best_chain(points, scores, margin)
        cuts = self._refine(by_rating, self._grid[best_points], self._grid[windows])

        cut_above_rating = cuts[used.cumsum()[:-1]]
        criteria = np.array([self._criterion(cut) for cut in cut_above_rating])
        probabilities = self.probabilities(criteria)
        return CriteriaFit(criteria, float((counts * np.log(probabilities)).sum()), probabilities)

    def _cuts_of_grid(self) -> np.ndarray:
        """The cut at each point of the finest grid, with both ends."""
        # Arcsine spacing gives the rare ratings at the ends as good a grid, for their precision, as the rest.
        angles = np.linspace(0, np.pi / 2, COARSE * SUBDIVISIONS + 1)[1:-1]
        quantiles = np.sin(angles) ** 2
        values_at_quantiles = self.values[np.searchsorted(self._mass.cumsum(), quantiles * self._mass.sum())]
        return np.r_[0, np.searchsorted(self.values, values_at_quantiles), len(self.values)]

    def _masses_below(self, cuts: np.ndarray) -> np.ndarray:
        """The mass below each of these ascending cuts, which include both ends, [cut, cell]."""
        next_cut = np.repeat(np.arange(1, len(cuts)), np.diff(cuts))  # for each trial
        between = np.bincount(next_cut * N_CELLS + self._cells, self._mass, len(cuts) * N_CELLS)
        return between.reshape(-1, N_CELLS).cumsum(axis=0)

    def _coarse_scores(self, counts: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The `points` and `scores` of `_best_chain` on the coarse grid, for counts[rating, cell]."""
        inner_points = [self._coarse for _ in range(len(counts) - 1)]
        points = [self._coarse[:1], *inner_points, self._coarse[-1:]]
        scores = [_log_likelihoods(of_rating, self._coarse_log_p) for of_rating in counts]
        # The lowest rating starts at the grid's first point, and the highest ends at its last.
        scores[0] = scores[0][:1]
        scores[-1] = scores[-1][:, -1:]
        return points, scores

    def _finer_scores(self, counts: np.ndarray, windows: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The same within the windows. A rare rating's best segment can be narrower than a coarse step."""
        filled_cells = [np.flatnonzero(of_rating) for of_rating in counts]
        # A rare rating fills few cells, so the same work buys it more points. The end ratings cost next to nothing.
        costs = [1, *map(len, filled_cells[1:-1]), 1]
        points = [windows[0, :1]]
        for (first, last), neighbours_costs in zip(windows[1:-1], pairwise(costs), strict=False):
            spacing = (last - first) * math.sqrt(max(neighbours_costs) / WORK)
            spacing = min(max(spacing, 1), SUBDIVISIONS)
            stride = 2 ** int(math.log2(spacing))  # a power of two, so that the last best point is tried again
            points.append(np.arange(first, last + 1, stride))
        points.append(windows[-1, :1])
        scores = []
        for of_rating, filled, (lower, upper) in zip(counts, filled_cells, pairwise(points), strict=True):
            scores.append(_log_likelihoods(of_rating[filled], self._log_p(filled, lower, upper)))
        return points, scores

    def _log_p(self, cells: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        """Log probabilities of the segments between grid points, [cell, lower point, upper point]."""
        below_lower = self._mass_below_grid[lower].T[cells].astype(np.float32, "C")
        below_upper = self._mass_below_grid[upper].T[cells].astype(np.float32, "C")
        mass = below_upper[:, None, :] - below_lower[:, :, None]
        np.abs(mass, out=mass)  # pairs in the wrong order are ruled out later, and need only stay finite
        mass += self._lapse_mass
        return np.log(mass, out=mass)

    def _refine(self, counts: np.ndarray, cuts: np.ndarray, windows: np.ndarray) -> np.ndarray:
        """Move each cut in turn to its best place within its window, until none moves."""
        below = [self._mass_below(cut) for cut in cuts]
        inner = set(range(1, len(cuts) - 1))
        unsettled = set(inner)
        while unsettled:
            k = min(unsettled)
            unsettled.remove(k)
            start = max(windows[k][0], cuts[k - 1])
            stop = min(windows[k][1], cuts[k + 1])
            cell = self._cells[start:stop].astype(np.intp)
            mass = self._mass[start:stop]

            # Raising the cut past a trial moves its mass down one rating, and changes only its own cell.
            up_to_trial = self._mass_below(start)[cell] + _running_totals(self._cells[start:stop], mass)
            p_lower_rating = up_to_trial + (self._lapse_mass - below[k - 1])[cell]
            p_upper_rating = (below[k + 1] + self._lapse_mass)[cell] - up_to_trial
            gain = counts[k - 1][cell] * np.log(p_lower_rating / (p_lower_rating - mass))
            loss = counts[k][cell] * np.log((p_upper_rating + mass) / p_upper_rating)
            scores = np.concatenate([[0], (gain - loss).cumsum()])  # of each place, against the cut at `start`
            scores[self._tied[start : stop + 1]] = -np.inf

            best = int(scores.argmax())
            if scores[best] > scores[cuts[k] - start] + 1e-9:
                cuts[k] = start + best
                below[k] = self._mass_below(cuts[k])
                unsettled |= {k - 1, k + 1} & inner
        return cuts

    def _mass_below(self, cut: int) -> np.ndarray:
        """The mass below any cut, [cell]."""
        point = self._grid.searchsorted(cut, "right") - 1
        rest = slice(self._grid[point], cut)
        return self._mass_below_grid[point] + np.bincount(self._cells[rest], self._mass[rest], N_CELLS)

    def _criterion(self, cut: int) -> float:
        if cut == 0:
            return -np.inf
        if cut == len(self.values):
            return np.inf
        return float(self.values[cut])


def _running_totals(cells: np.ndarray, mass: np.ndarray) -> np.ndarray:
    """For each trial, the mass of its own cell up to and including it."""
    order = np.argsort(cells, kind="stable")
    totals = np.bincount(cells, mass, N_CELLS)
    in_earlier_cells = totals.cumsum() - totals
    running = np.empty(len(cells))
    running[order] = mass[order].cumsum() - in_earlier_cells[cells[order]]
    return running


def _log_likelihoods(counts: np.ndarray, log_p: np.ndarray) -> np.ndarray:
    """Sum counts[cell] * log_p[cell, lower point, upper point] over the cells."""
    flat = counts.astype(np.float32) @ log_p.reshape(len(counts), -1)
    return flat.reshape(log_p.shape[1:])


def _best_chain(points: list[np.ndarray], scores: list[np.ndarray], margin: float) -> tuple[np.ndarray, np.ndarray]:
    """Choose one point for each cut, in ascending order, so that the segments' scores have the highest sum.

    Args:
        points: The grid points to try for each cut, the two ends included.
        scores: scores[k][i, j] is what segment k adds when it runs from points[k][i] to points[k + 1][j].
        margin: In log units.

    Returns:
        The best point for each cut, [cut]. Also the window, [cut, first or last point], outside which that cut
        leaves every chain more than the margin behind the best.
    """
    allowed_scores = []
    for segment, (lower, upper) in zip(scores, pairwise(points), strict=True):
        allowed_scores.append(np.where(lower[:, None] <= upper, segment, -np.inf))
    # best_below[k][i] is the highest sum over the segments below cut k, if that lies at its point i.
    best_below = [np.zeros(1)]
    for segment in allowed_scores:
        best_below.append((best_below[-1][:, None] + segment).max(axis=0))
    best_total = best_below[-1]

    chosen = 0
    best_above = np.zeros(1)
    best_points = [points[-1][0]]
    windows = [points[-1][[0, 0]]]
    for k in reversed(range(len(allowed_scores))):
        chosen = (best_below[k] + allowed_scores[k][:, chosen]).argmax()
        best_points.append(points[k][chosen])
        best_above = (allowed_scores[k] + best_above).max(axis=1)
        near = np.flatnonzero(best_below[k] + best_above >= best_total - margin)
        windows.append(points[k].take([near[0] - 1, near[-1] + 1], mode="clip"))
    return np.array(best_points[::-1]), np.array(windows[::-1])
