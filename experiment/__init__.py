"""Tasks, thresholding and the session runner. `window`, which loads PsychoPy, is imported by name."""

from .digits import DigitTask
from .display import Display, FastForward, NoWindow
from .faces import FaceTask
from .plans import Booking, NoPictures, SessionPlan, new_plan, open_plan, resumed_plan
from .presenter import Stopped
from .responders import Person, Responder, Script
from .runner import Runner
from .tasks import TASKS, KeyMap, Meaning, SimulatedAnswer, Task, register_task

__all__ = [
    "TASKS",
    "Booking",
    "DigitTask",
    "Display",
    "FaceTask",
    "FastForward",
    "KeyMap",
    "Meaning",
    "NoPictures",
    "NoWindow",
    "Person",
    "Responder",
    "Runner",
    "Script",
    "SessionPlan",
    "SimulatedAnswer",
    "Stopped",
    "Task",
    "new_plan",
    "open_plan",
    "register_task",
    "resumed_plan",
]
