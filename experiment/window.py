"""The PsychoPy window and keyboard. Importing this needs a display."""

import sys
from functools import lru_cache
from typing import Any, Self

import numpy as np

from ..trials import DigitProtocol, InputError, Rig
from ..trials.lsl import clock
from .display import KeyPress, Picture
from .frames import Frames
from .lettering import draw_text, find_font
from .tasks import Task

_NO_WINDOW = (
    "Cannot open a window, for want of a display or of OpenGL. Run this at a desktop (on Debian or Ubuntu: "
    "apt install libgl1 libglu1-mesa), or try a session without one: --simulate --no-window. PsychoPy said: {}"
)

try:
    from psychopy import logging

    logging.console.setLevel(logging.CRITICAL)
    import pyglet
    from psychopy import visual
    from psychopy.hardware import keyboard
    from psychopy.visual.shape import ShapeStim
except ModuleNotFoundError as error:
    raise InputError(
        f'The task needs PsychoPy ({error}). Install howsure with its lab extra: in its folder, pip install ".[lab]"'
    ) from error
except Exception as error:  # pyglet has a different error for each way in which a display can be missing
    raise InputError(_NO_WINDOW.format(error)) from error

# PsychoPy would fall back, silently, to a keyboard that loses key presses.
if not keyboard.havePTB:
    remedy = "apt install libjack-jackd2-0" if sys.platform == "linux" else "pip install psychtoolbox"
    raise InputError(f"The keyboard cannot be read, as psychtoolbox did not load. Run: {remedy}")

DIGIT_SIDE = 28
MID_GREY = 128


class Window:
    """A full-screen, mid-grey window, as a context manager."""

    def __init__(self, task: Task, rig: Rig) -> None:
        self._rig, self._sizes = rig, task.protocol.stimulus
        self._font = find_font(str(task.protocol.text.model_dump()), self._sizes.font)
        # The pixel value for each luminance, on PsychoPy's scale. A table works where the system's gamma ramp does not.
        self._greys = np.rint(255 * np.linspace(0, 1, 256) ** (1 / rig.monitor.gamma)) / 127.5 - 1
        self._keyboard = keyboard.Keyboard(backend="ptb")
        self._window = self._open()
        try:
            self._furnish(task)
        except BaseException:
            self._window.close()
            raise

    def _open(self) -> Any:
        screen = self._rig.monitor.screen
        if screen >= (n_screens := len(pyglet.canvas.get_display().get_screens())):
            raise InputError(f"There is no screen {screen}. Set monitor.screen in the rig file below {n_screens}.")
        options: dict[str, Any] = {"fullscr": True, "units": "height", "allowGUI": False, "checkTiming": False}
        try:
            window = visual.Window(screen=screen, color=[self._greys[MID_GREY]] * 3, **options)
        except Exception as error:
            raise InputError(_NO_WINDOW.format(error)) from error
        window.mouseVisible = False
        return window

    def _furnish(self, task: Task) -> None:
        self._width, self._height = (int(side) for side in self._window.size)
        digits = isinstance(task.protocol, DigitProtocol)
        wanted = self._sizes.height * self._height if self._sizes.height else self._pixels(self._sizes.size)
        # A whole number of screen pixels for each image pixel keeps all the noise squares equal.
        step = DIGIT_SIDE if digits else 2
        self._side = step * max(1, round(wanted / step))
        if wanted > self._height:
            raise InputError(
                f"A stimulus of {self._sizes.size:g} degrees is taller than this screen. "
                "Check width_cm and distance_cm in the rig file, or lower stimulus.size."
            )
        self._stimulus = visual.ImageStim(self._window, size=self._side / self._height, interpolate=not digits)
        cross = self._shape("cross", self._pixels(self._sizes.fixation_size), "white")
        self._scenes: dict[Picture | str, list[Any]] = {
            Picture.FIXATION: [cross, *self._patch("black")],
            Picture.STIMULUS: [self._stimulus, *self._patch("white")],
        }
        self._dark, self._page = self._patch("black"), lru_cache(16)(self._text)
        for name in ["choice"] + ["confidence"] * digits:
            self._scenes[task.text(name)] = self._text(task.text(name), below=True)
        for scene in self._scenes:
            self._warm_up(scene)
        self._shown, self._flipped = self._scenes[Picture.FIXATION], clock()
        self.frames = Frames(self._flip, self._rig.monitor.refresh_hz)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._window.close()

    def describe(self) -> dict[str, Any]:
        monitor = self._rig.monitor
        return {
            "size_px": [self._width, self._height],
            "stimulus_px": self._side,
            "stimulus_deg": monitor.degrees(self._side * monitor.width_cm / self._width),
            "frame_s": self.frames.period,
            "vsync": self.frames.vsync,
            "monitor": monitor.model_dump(),
            "monitor_assumed": self._rig.assumed,
            "photodiode": self._rig.photodiode.model_dump(),
        }

    def load(self, pixels: np.ndarray) -> None:
        self._stimulus.image = np.flipud(self._greys[pixels])  # PsychoPy puts row 0 at the bottom
        self._warm_up(Picture.STIMULUS)

    def show(self, scene: Picture | str) -> float:
        self._shown = self._scenes.get(scene) or self._page(str(scene))
        flipped = self.frames.flip()
        if scene is Picture.FIXATION:
            self.frames.dropped = 0
        return flipped

    def show_bar(self, centimetres: float, text: str) -> float:
        """A bar of this length above a text, for checking the screen's size."""
        length = centimetres * self._width / self._rig.monitor.width_cm
        self._shown = [self._shape("rectangle", (length, length / 8), "white"), *self._text(text, below=True)]
        return self.frames.flip()

    def hold(self, until: float) -> None:
        self.frames.hold(until)

    def dropped_frames(self) -> int:
        return self.frames.dropped

    def presses(self) -> list[KeyPress]:
        self._window.winHandle.dispatch_events()  # or the system takes the window for hung
        # Either call alone misses presses: the first those already released, the second those still held.
        if not (keys := self._keyboard.getKeys(waitRelease=False) + self._keyboard.getKeys(waitRelease=True)):
            return []
        readings = [(clock(), self._keyboard.clock.getTime(), clock()) for _ in range(3)]
        before, now, after = min(readings, key=lambda reading: reading[2] - reading[0])
        offset = (before + after) / 2 - now
        return sorted((KeyPress(key.name, key.rt + offset) for key in keys), key=lambda press: press.time)

    def _flip(self) -> float:
        for part in self._shown:
            part.draw()
        self._window.callOnFlip(self._stamp)
        self._window.flip()
        return self._flipped

    def _stamp(self) -> None:
        self._flipped = clock()

    def _pixels(self, degrees: float) -> float:
        return self._rig.monitor.centimetres(degrees) * self._width / self._rig.monitor.width_cm

    def _shape(self, vertices: str, pixels: Any, colour: str, at: Any = (0, 0)) -> Any:
        place: dict[str, Any] = {"size": np.divide(pixels, self._height), "pos": np.divide(at, self._height)}
        look: dict[str, Any] = {"vertices": vertices, "fillColor": colour, "lineColor": None, "interpolate": False}
        return ShapeStim(self._window, **place, **look)

    def _patch(self, colour: str) -> list[Any]:
        if not (patch := self._rig.photodiode).enabled:
            return []
        x = (self._width - patch.size_px) / 2 * (1 if "right" in patch.corner else -1)
        y = (self._height - patch.size_px) / 2 * (1 if "top" in patch.corner else -1)
        return [self._shape("rectangle", patch.size_px, colour, (x, y))]

    def _text(self, text: str, below: bool = False) -> list[Any]:
        if not text.strip():
            return self._dark
        letters = round(self._pixels(self._sizes.text_size))
        # Text where the stimulus has just been would mask it.
        top = min(self._side // 2 + letters, round(0.38 * self._height))
        room = min(round(0.9 * self._width), 48 * letters), self._height // 2 - top if below else self._height - letters
        page = draw_text(text, self._font, max(letters, 6), room)
        place = {
            "size": np.divide(page.size, self._height),
            "pos": (0, -(top + page.height / 2) / self._height * below),
        }
        return [visual.ImageStim(self._window, page, **place), *self._dark]

    def _warm_up(self, scene: Picture | str) -> None:
        """A first draw is slow, so make it out of sight and between trials."""
        for part in self._scenes[scene]:
            part.draw()
        self._window.clearBuffer()
