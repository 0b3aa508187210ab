"""What a reader gives of a recording, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...trials import Session
from .electrodes import Montage
from .filters import Filter, Filtered

SIMULATED = "SIMULATED by howsure"  # in a file's description


@dataclass
class Source:
    """One recording, or one session within it. Times are in seconds from its first sample."""

    filter: Filter
    montage: Montage
    markers: pd.DataFrame  # as `markers.gathered` gives them. For epochs, the time is the epoch's place
    trial_at: Callable[[float], Filtered | str]  # the trial with that onset, or the reason why there is none
    simulated: bool = False
    notes: list[str] = field(default_factory=list)
    participant: str | None = None
    session: Session | None = None
    table: Path | None = None  # that comes with it
    epochs: Any = None
    time_of: Callable[[np.ndarray], np.ndarray] | None = None  # the times of stored samples, if there are pauses
    clock_fault: str = ""  # what shows that some markers have another clock than the signal, and are withheld
