"""The rig file: the monitor, LSL's reach and the photodiode patch of one testing room."""

import math
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from ..core.errors import InputError
from .settings import SettingsSection, read_toml, validate

USUAL_FILE = Path("rig.toml")


class MonitorSettings(SettingsSection):
    """The screen, and where the participant sits. rig.toml explains each setting."""

    width_cm: float = Field(ge=5, le=1000)
    distance_cm: float = Field(ge=5, le=1000)
    refresh_hz: float = Field(ge=24, le=1000)
    gamma: float = Field(ge=0.5, le=4)
    screen: int = Field(ge=0, le=15)

    def centimetres(self, degrees: float) -> float:
        """The size on the screen of this visual angle, centred on the line of sight: 2 * distance * tan(angle / 2)."""
        return 2 * self.distance_cm * math.tan(math.radians(degrees / 2))

    def degrees(self, centimetres: float) -> float:
        """The visual angle of this size on the screen. It is the inverse of `centimetres`."""
        return 2 * math.degrees(math.atan(centimetres / 2 / self.distance_cm))


class LslSettings(SettingsSection):
    """How far LSL looks for streams, and whether a session waits for a recorder."""

    scope: Literal["machine", "link", "site"] = "machine"
    peers: tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]+$")], ...] = ()
    require_recorder: bool = False


class Photodiode(SettingsSection):
    """A square in a corner, which is white while the stimulus shows."""

    enabled: bool
    corner: Literal["top left", "top right", "bottom left", "bottom right"]
    size_px: int = Field(ge=4, le=1000)


class Rig(SettingsSection):
    """One testing room."""

    version: Literal[1]
    monitor: MonitorSettings
    lsl: LslSettings
    photodiode: Photodiode
    assumed: bool = False  # no file describes this room


def load_rig(path: Path | None = None) -> Rig:
    """The named file, or else rig.toml in the working folder, or else the built-in values."""
    if path is None and not USUAL_FILE.exists():
        return validate(Rig, "rig", {"version": 1, "assumed": True}, "The built-in rig")
    path = path or USUAL_FILE
    if not path.is_file():
        raise InputError(f"There is no rig file {path}. `howsure template rig` writes one to edit.")
    return validate(Rig, "rig", read_toml(path), path)
