"""Loading PsychoPy, with a remedy for each way in which that fails. Importing this needs a display."""

import sys

from ..core.errors import InputError

NO_WINDOW = (
    "Cannot open a window, for want of a display or of OpenGL. Run this at a desktop (on Debian or Ubuntu: "
    "apt install libgl1 libglu1-mesa), or try a session without one: --simulate --no-window. PsychoPy said: {}"
)


def _how_to_install() -> str:
    """The lab extra leaves PsychoPy out on a Python for which it has no wheels, as pyproject.toml sets out."""
    install = 'in its folder, pip install ".[lab]"'
    newest = (3, 11) if sys.platform == "win32" else (3, 12)
    if sys.version_info[:2] > newest:
        running = f"{sys.version_info.major}.{sys.version_info.minor}"
        return f"It cannot be installed on Python {running} here. Install howsure under Python 3.11: {install}"
    return f"Install howsure with its lab extra: {install}"


if sys.platform == "win32":
    from .win32 import use_real_pixels

    use_real_pixels()

try:
    from psychopy import logging

    logging.console.setLevel(logging.CRITICAL)
    import pyglet
    from psychopy import platform_specific, visual
    from psychopy.hardware import keyboard
    from psychopy.tools import systemtools
    from psychopy.visual.shape import ShapeStim
except ModuleNotFoundError as error:
    raise InputError(f"The task needs PsychoPy ({error}). {_how_to_install()}") from error
except Exception as error:  # pyglet has a different error for each way in which a display can be missing
    raise InputError(NO_WINDOW.format(error)) from error

# PsychoPy would fall back, silently, to a keyboard that loses key presses.
if not keyboard.havePTB:
    remedy = "apt install libjack-jackd2-0" if sys.platform == "linux" else "pip install psychtoolbox"
    raise InputError(f"The keyboard cannot be read, as psychtoolbox did not load. Run: {remedy}")

__all__ = ["NO_WINDOW", "ShapeStim", "keyboard", "platform_specific", "pyglet", "systemtools", "visual"]
