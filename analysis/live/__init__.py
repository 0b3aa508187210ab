"""The experimenter's view of a running session."""

from .monitor import Monitor, Status

__all__ = ["Monitor", "Status"]
