"""Planning a study: simulated people are fitted by the code that fits real ones. docs/planning.md has the method."""

from .result import Plan, plan_study, write_plan
from .settings import PlanSettings

__all__ = ["Plan", "PlanSettings", "plan_study", "write_plan"]
