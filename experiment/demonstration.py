"""The experiment's side of the demo: a session that needs no download, whose first trials show in a window."""

from contextlib import ExitStack, suppress
from itertools import count, islice
from pathlib import Path

from ..core.errors import InputError
from ..trials import Journal, Protocol, Rig, journal_path
from .display import Display
from .plans import Booking, SessionPlan, new_plan
from .presenter import Stopped
from .responders import Responder
from .runner import Runner
from .tasks import Task

SEED = 1
TRIALS_IN_WINDOW = 4


def unused_journal(data: Path, task: str) -> Path:
    """The path of a journal for the first of the participants demo-1, demo-2 and so on who has none of this task."""
    paths = (journal_path(data, f"demo-{number}", task) for number in count(1))
    return next(path for path in paths if not path.exists())


def demo_plan(journal: Journal, protocol: Protocol) -> SessionPlan:
    """The plan of the demo's session, which is the same each time. It is announced on the terminal."""
    plan = new_plan(journal, protocol.with_stand_in_pictures(), Booking(journal.path.parent.name, seed=SEED, group=1))
    what = protocol.facts.title.lower()
    if plan.header.image_set == "drawn":
        what += ", with drawings for photographs"
    print(f"A simulated observer does the {what}. Its journal is {journal.path}.")
    return plan


def try_window(screen: ExitStack, task: Task, rig: Rig) -> Display | None:
    """A window that stays open until `screen` closes. Where there can be none, say why and return None."""
    try:
        from .window import Window  # loads PsychoPy, which fails where there is no screen

        return screen.enter_context(Window(task, rig))
    except InputError as error:
        cause = str(error).partition(". ")[0]
        print(f"{cause}. The demo goes on without a window.")
        return None


def show_first_trials(runner: Runner, window: Display, responder: Responder) -> None:
    """Run a few trials in the window. Escape cuts them short."""
    with suppress(Stopped):
        list(islice(runner.run(window, responder), TRIALS_IN_WINDOW))
