"""Protocols and trials: the journal on disk, the LSL stream, and readers.

`dataset` (pandas) and `sender` and `receiver` (liblsl) are imported by name, so that only their users load those.
"""

from .errors import InputError
from .journal import Journal, journal_path, read_journal
from .protocol import DIFFICULTIES, INSTRUCTIONS, N_CHOICES, N_RATINGS, Protocol, load_protocol
from .records import End, Header, PlannedTrial, Record, Session, Start, Trial

__all__ = [
    "DIFFICULTIES",
    "INSTRUCTIONS",
    "N_CHOICES",
    "N_RATINGS",
    "End",
    "Header",
    "InputError",
    "Journal",
    "PlannedTrial",
    "Protocol",
    "Record",
    "Session",
    "Start",
    "Trial",
    "journal_path",
    "load_protocol",
    "read_journal",
]
