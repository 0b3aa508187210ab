"""Wiring that `run` and `demo` share."""

from collections.abc import Iterable

from tqdm import tqdm

from ..experiment import Runner
from ..trials import PlannedTrial, Trial


def simulated_answers(runner: Runner, strategy: str | None) -> dict[PlannedTrial, tuple[int, float, int, float]]:
    """Answer every planned trial in advance, and mark the session as simulated."""
    from ..analysis.observer import Observer
    from ..analysis.settings import strategy_named

    observer = Observer(strategy_named(strategy or Observer.strategy))
    answered, runner.observer = observer.respond(runner.trials, runner.seed)
    answers = answered[["response", "rt", "confidence", "confidence_rt"]].itertuples(index=False, name=None)
    return dict(zip(runner.trials, answers, strict=True))


def with_progress(runner: Runner, trials: Iterable[Trial]) -> None:
    total = len(runner.trials)
    for _ in tqdm(
        trials, total=total, initial=total - len(runner.remaining), unit=" trials", disable=None, leave=False
    ):
        pass
