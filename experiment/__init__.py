"""The two tasks, thresholding and the session runner. `window`, which loads PsychoPy, is imported by name."""

from .display import Display, FastForward, NoWindow
from .plans import Booking, NoPictures, Plan, new_plan, resumed_plan
from .presenter import Stopped
from .responders import Person, Responder, Script
from .runner import Runner

__all__ = [
    "Booking",
    "Display",
    "FastForward",
    "NoPictures",
    "NoWindow",
    "Person",
    "Plan",
    "Responder",
    "Runner",
    "Script",
    "Stopped",
    "new_plan",
    "resumed_plan",
]
