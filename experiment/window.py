"""The PsychoPy window and keyboard. Importing this needs a display."""

import statistics
import sys
import time
from itertools import pairwise
from typing import Any, Self

import numpy as np

from ..trials import InputError, Protocol
from ..trials.lsl import clock
from .display import KeyPress, Picture

_NO_WINDOW = (
    "Cannot open a window, for want of a display or of OpenGL. Run this at a desktop (on Debian or Ubuntu: "
    "apt install libgl1 libglu1-mesa), or try a session without one: --simulate --no-window. PsychoPy said: {}"
)

try:
    from psychopy import logging

    logging.console.setLevel(logging.CRITICAL)
    from psychopy import visual
    from psychopy.hardware import keyboard
    from psychopy.visual.shape import ShapeStim
except ModuleNotFoundError as error:
    raise InputError(
        f"The task needs PsychoPy ({error}). In howsure's folder, run: pip install -r requirements.txt"
    ) from error
except Exception as error:  # pyglet has a different error for each way in which a display can be missing
    raise InputError(_NO_WINDOW.format(error)) from error

# PsychoPy would fall back, silently, to a keyboard that loses key presses.
if not keyboard.havePTB:
    remedy = "apt install libjack-jackd2-0" if sys.platform == "linux" else "pip install psychtoolbox"
    raise InputError(f"The keyboard cannot be read, as psychtoolbox did not load. Run: {remedy}")

IMAGE_SIDE = 28
_CROSS: dict[str, Any] = {"vertices": "cross", "size": 0.025, "fillColor": "white", "lineColor": None}


class Window:
    """A full-screen, mid-grey window, as a context manager."""

    def __init__(self, protocol: Protocol) -> None:
        self._keyboard = keyboard.Keyboard(backend="ptb")
        try:
            self._window: Any = visual.Window(fullscr=True, units="height", allowGUI=False, checkTiming=False)
        except Exception as error:
            raise InputError(_NO_WINDOW.format(error)) from error
        self._window.mouseVisible = False
        self._size = [int(side) for side in self._window.size]
        # A whole number of screen pixels for each image pixel keeps all the noise squares equal.
        self._stimulus_side = IMAGE_SIDE * max(1, round(protocol.stimulus.height * self._size[1] / IMAGE_SIDE))
        self._stimulus = visual.ImageStim(self._window, size=self._stimulus_side / self._size[1], interpolate=False)
        cross = ShapeStim(self._window, **_CROSS)
        self._scenes: dict[Picture | str, Any] = {Picture.FIXATION: cross, Picture.STIMULUS: self._stimulus}
        self._flipped = clock()
        # Text where the digit has just been would mask it.
        below = min(protocol.stimulus.height / 2 + 0.08, 0.4)
        for prompt in (protocol.text.choice, protocol.text.confidence):
            self._scenes[prompt] = self._text(prompt, y=-below)
            self._warm_up(prompt)
        self._warm_up(Picture.FIXATION)
        self._frame = statistics.median(b - a for a, b in pairwise([self.show("") for _ in range(30)]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._window.close()

    def describe(self) -> dict[str, Any]:
        return {"size_px": self._size, "stimulus_px": self._stimulus_side, "frame_s": self._frame}

    def load(self, pixels: np.ndarray) -> None:
        # PsychoPy puts row 0 at the bottom, and takes grey levels from -1 to 1.
        self._stimulus.image = np.flipud(pixels / 127.5 - 1)
        self._warm_up(Picture.STIMULUS)

    def show(self, scene: Picture | str) -> float:
        self._scene = scene
        self._draw(scene)
        self._window.callOnFlip(self._stamp)
        self._window.flip()
        return self._flipped

    def hold(self, until: float) -> None:
        # Paced by the clock: counting frames goes wrong when one is dropped, or when there is no vsync.
        while self._flipped + 1.5 * self._frame < until:
            self.show(self._scene)

    def presses(self) -> list[KeyPress]:
        time.sleep(0.001)
        self._window.winHandle.dispatch_events()  # or the system takes the window for hung
        # Either call alone misses presses: the first those already released, the second those still held.
        keys = self._keyboard.getKeys(waitRelease=False) + self._keyboard.getKeys(waitRelease=True)
        readings = [(clock(), self._keyboard.clock.getTime(), clock()) for _ in range(3)]
        before, now, after = min(readings, key=lambda reading: reading[2] - reading[0])
        offset = (before + after) / 2 - now
        return sorted((KeyPress(key.name, key.rt + offset) for key in keys), key=lambda press: press.time)

    def _stamp(self) -> None:
        self._flipped = clock()

    def _draw(self, scene: Picture | str) -> None:
        if scene not in self._scenes:
            self._scenes[scene] = self._text(str(scene))
        self._scenes[scene].draw()

    def _text(self, text: str, y: float = 0) -> Any:
        return visual.TextStim(self._window, text, pos=(0, y), height=0.032, wrapWidth=1.2)

    def _warm_up(self, scene: Picture | str) -> None:
        """A first draw is slow, so make it out of sight and between trials."""
        self._draw(scene)
        self._window.clearBuffer()
