"""The choices of ours that can change the ranking of strategies in an individual fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

GAIN = 1.5
PLAIN_GAIN = 4.0  # so that the leader is nearly always chosen


@dataclass(frozen=True)
class Variant:
    """One way to fit a bank. The defaults are the mixed read-out.

    Attributes:
        thresholds: By instruction, in place of fitted ones.
        gain: The mean weight of an option's own strength in its logit.
        mixing: Whether the group's matrices are fitted.
        use_rt: Whether RTs are fitted, where there are any.
        seed: Of each person's simulated decisions.
        totals: Whether the strategies read the network's summed totals, and not the model's logits.
    """

    thresholds: Mapping[str, float] | None = None
    gain: float = GAIN
    mixing: bool = True
    use_rt: bool = True
    seed: int = 0
    totals: bool = False

    def plain(self) -> Self:
        """Return the plain read-out, which is as near to the published RTNet as a smooth likelihood allows."""
        return replace(self, gain=PLAIN_GAIN, mixing=False, totals=True)
