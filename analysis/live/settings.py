"""Which session to follow, and where to show and save it."""

from pathlib import Path

from pydantic import Field

from ...core.settings import ValidatedSettings


class LiveSettings(ValidatedSettings):
    """The settings of `run_live` that do not bear on the fits.

    Attributes:
        out: The folder for the result. With None, nothing is written.
        port: The page's port. With None, the usual one is taken if it is free, and otherwise any.
        exit_at_end: Whether nobody is watching, so that the monitor must never wait for a person.
        session: The ID of the participant or the session to follow, if several may be running.
        wait: The seconds to wait for a session, or for one that was lost.
        rig: The room's rig file, which says how far LSL may look.
        eeg: The name of a neural stream to decode.
        replace_simulated: Whether a result of simulated data in `out` may be replaced, as it is by each new demo.
    """

    out: Path | None = None
    port: int | None = Field(default=None, ge=0, le=65535)
    exit_at_end: bool = False
    session: str | None = None
    wait: float = Field(default=30, ge=0, allow_inf_nan=True)
    rig: Path | None = None
    eeg: str | None = None
    replace_simulated: bool = False
