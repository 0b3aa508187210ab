"""Planning a study: simulated people are fitted by the code that fits real ones. docs/planning.md has the method."""

from .result import Plan, write_plan
from .settings import PlanSettings
from .simulation import plan_study

__all__ = ["Plan", "PlanSettings", "plan_study", "write_plan"]
