"""Two confidence strategies of your own.

    howsure --plugin my_strategy.py fit data --out results

A strategy is a function. It gets a `Readout` of n simulated trials, and returns one number for each, where more means
surer. Only the order of those numbers matters, because each person's criteria are fitted.
"""

import numpy as np

from howsure.analysis.strategies import Readout, strategy


@strategy("Top3Diff", needs="evidence")
def lead_over_two_rivals(readout: Readout) -> np.ndarray:
    """The evidence for the choice, minus the mean evidence for its two closest rivals."""
    chosen = readout.evidence.chosen  # (n,)
    others = readout.evidence.others  # (options - 1, n), in no particular order
    two_best = np.sort(others, axis=0)[-2:]
    return chosen - two_best.mean(axis=0)


# Only the individual fits know a person's response biases, so this strategy joins that family and no other.
@strategy("BiasFree", needs=("evidence", "bias"))
def lead_without_bias(readout: Readout) -> np.ndarray:
    """Top2Diff for an observer who chooses with their biases, but discounts them when they rate the choice."""
    assert readout.bias is not None
    chosen = readout.evidence.chosen - readout.bias.chosen
    others = readout.evidence.others - readout.bias.others
    return chosen - others.max(axis=0)
