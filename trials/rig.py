"""The rig file: the monitor, LSL's reach and the photodiode patch of one testing room."""

import math
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from ..core.errors import InputError
from .settings import Section, read_toml, validate

USUAL_FILE = Path("rig.toml")


class Monitor(Section):
    width_cm: float = Field(ge=5, le=1000)
    distance_cm: float = Field(ge=5, le=1000)
    refresh_hz: float = Field(ge=24, le=1000)
    gamma: float = Field(ge=0.5, le=4)
    screen: int = Field(ge=0, le=15)

    def centimetres(self, degrees: float) -> float:
        """Of something that is centred on the line of sight."""
        return 2 * self.distance_cm * math.tan(math.radians(degrees / 2))

    def degrees(self, centimetres: float) -> float:
        return 2 * math.degrees(math.atan(centimetres / 2 / self.distance_cm))


class Network(Section):
    scope: Literal["machine", "link", "site"] = "machine"
    peers: tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:-]+$")], ...] = ()
    require_recorder: bool = False


class Photodiode(Section):
    enabled: bool
    corner: Literal["top left", "top right", "bottom left", "bottom right"]
    size_px: int = Field(ge=4, le=1000)


class Rig(Section):
    version: Literal[1]
    monitor: Monitor
    lsl: Network
    photodiode: Photodiode
    assumed: bool = False  # no file describes this room


def load_rig(path: Path | None = None) -> Rig:
    """The named file, or else rig.toml in the working folder, or else the built-in values."""
    if path is None and not USUAL_FILE.exists():
        return validate(Rig, "rig", {"version": 1, "assumed": True}, "The built-in rig")
    if not (path := path or USUAL_FILE).is_file():
        raise InputError(f"There is no rig file {path}. `howsure template rig` writes one to edit.")
    return validate(Rig, "rig", read_toml(path), path)
