"""Protocols and trials: the journal on disk, the LSL stream, readers and exporters.

`dataset` and `export` (pandas) and `sender` and `receiver` (liblsl) are imported by name, so that only their users
load those.
"""

from ..core.errors import InputError
from .digits import DigitProtocol
from .faces import FACE_HOUSE, FaceProtocol
from .facts import TaskFacts
from .journal import Journal, images_path, journal_path, read_journal
from .protocol import PROTOCOLS, Protocol, ProtocolInTurn, built_in_facts, load_protocol
from .records import End, Estimate, Group, Header, Levels, Pause, PlannedTrial, Record, ReusedLevels, Start, Trial
from .rig import Rig, load_rig
from .sections import DIFFICULTIES, INSTRUCTIONS, N_DIGITS, BlockDesign, LevelPair
from .session import Session
from .settings import SettingsSection

__all__ = [
    "DIFFICULTIES",
    "FACE_HOUSE",
    "INSTRUCTIONS",
    "N_DIGITS",
    "PROTOCOLS",
    "BlockDesign",
    "DigitProtocol",
    "End",
    "Estimate",
    "FaceProtocol",
    "Group",
    "Header",
    "InputError",
    "Journal",
    "LevelPair",
    "Levels",
    "Pause",
    "PlannedTrial",
    "Protocol",
    "ProtocolInTurn",
    "Record",
    "ReusedLevels",
    "Rig",
    "Session",
    "SettingsSection",
    "Start",
    "TaskFacts",
    "Trial",
    "built_in_facts",
    "images_path",
    "journal_path",
    "load_protocol",
    "load_rig",
    "read_journal",
]
