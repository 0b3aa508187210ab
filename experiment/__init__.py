"""The digit task and the session runner. `window`, which loads PsychoPy, is imported by name."""

from .display import Display, NoWindow, Stopped
from .responders import Person, Responder, Script
from .runner import Runner
from .schedule import plan_trials

__all__ = ["Display", "NoWindow", "Person", "Responder", "Runner", "Script", "Stopped", "plan_trials"]
