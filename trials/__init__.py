"""Protocols and trials: the journal on disk, the LSL stream, readers and exporters.

`dataset` and `export` (pandas) and `sender` and `receiver` (liblsl) are imported by name, so that only their users
load those.
"""

from ..core.errors import InputError
from .journal import Journal, images_path, journal_path, read_journal
from .protocol import TASKS, DigitProtocol, FaceProtocol, Protocol, load_protocol
from .records import End, Estimate, Group, Header, Levels, Pause, PlannedTrial, Record, ReusedLevels, Start, Trial
from .rig import Rig, load_rig
from .sections import DIFFICULTIES, INSTRUCTIONS, N_DIGITS
from .session import Session

__all__ = [
    "DIFFICULTIES",
    "INSTRUCTIONS",
    "N_DIGITS",
    "TASKS",
    "DigitProtocol",
    "End",
    "Estimate",
    "FaceProtocol",
    "Group",
    "Header",
    "InputError",
    "Journal",
    "Levels",
    "Pause",
    "PlannedTrial",
    "Protocol",
    "Record",
    "ReusedLevels",
    "Rig",
    "Session",
    "Start",
    "Trial",
    "images_path",
    "journal_path",
    "load_protocol",
    "load_rig",
    "read_journal",
]
