"""How long the monitor takes from a trial's record to the redrawn table, at the end of a session.

Usage: python benchmarks/live.py JOURNAL    (a whole session, such as the demo's)
"""

import io
import sys
import time

import numpy as np
from rich.console import Console

from howsure.analysis import Settings
from howsure.analysis.live import Monitor
from howsure.cli.terminal import status_view
from howsure.model.parallel import one_blas_thread
from howsure.trials import Session, read_journal

REPEATS = 200


@one_blas_thread()  # as the command does
def main(path: str) -> None:
    whole = read_journal(path)
    *earlier, penultimate, last = whole.trials
    monitor, console = Monitor(whole.header, Settings()), Console(file=io.StringIO(), force_terminal=True)
    before = Session(whole.header)
    for trial in earlier:
        before.add(trial.model_dump_json())
    times = np.zeros((REPEATS, 2))
    for row in times:
        monitor.update(session := before.copy(), wait=True)
        for k, trial in enumerate((penultimate, last)):
            began = time.perf_counter()
            session.add(trial.model_dump_json())
            console.print(status_view(monitor.update(session.copy())))
            row[k] = 1e3 * (time.perf_counter() - began)
    labels = (
        f"Trial {penultimate.trial}, criteria only",
        f"Trial {last.trial}, at the end of a block",
    )
    for label, (median, slow) in zip(labels, np.percentile(times, [50, 95], axis=0).T, strict=True):
        print(f"{label}: median {median:.0f} ms, 95th percentile {slow:.0f} ms")


if __name__ == "__main__":
    main(sys.argv[1])
