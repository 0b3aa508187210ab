"""The PsychoPy window. Importing this needs a display."""

from contextlib import ExitStack
from functools import lru_cache
from typing import Any, Self

import numpy as np

from ..trials import DigitProtocol, InputError, Rig
from ..trials.lsl import clock
from .desktop import Desktop, undisturbed
from .display import KeyPress, Picture
from .frames import Frames
from .lettering import draw_text, find_font
from .tasks import Task
from .toolkit import NO_WINDOW, ShapeStim, pyglet, visual

DIGIT_SIDE = 28
MID_GREY = 128


class Window:
    """A full-screen, mid-grey window, as a context manager.

    Making one refuses a task or a rig that does not suit the screen. Nothing covers the screen until it is entered.
    """

    def __init__(self, task: Task, rig: Rig) -> None:
        self._task = task
        self._rig = rig
        self._sizes = task.protocol.stimulus
        self._font = find_font(str(task.protocol.text.model_dump()), self._sizes.font)
        # The pixel value for each luminance, on PsychoPy's scale. A table works where the system's gamma ramp does not.
        self._greys = np.rint(255 * np.linspace(0, 1, 256) ** (1 / rig.monitor.gamma)) / 127.5 - 1
        self._lost_focus = False
        screens = pyglet.canvas.get_display().get_screens()
        if rig.monitor.screen >= len(screens):
            raise InputError(
                f"There is no screen {rig.monitor.screen}. Set monitor.screen in the rig file below {len(screens)}."
            )
        self._width: int = screens[rig.monitor.screen].width
        self._height: int = screens[rig.monitor.screen].height
        if self._wanted_side() > self._height:
            raise InputError(
                f"A stimulus of {self._sizes.size:g} degrees is taller than this screen. "
                "Check width_cm and distance_cm in the rig file, or lower stimulus.size."
            )

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(undisturbed())
            self._window = self._open()
            stack.callback(self._window.close)
            self._desktop = Desktop(self._window.winHandle)
            self._furnish(self._task)
            self._desktop.take_focus()  # last, as the focus can still move while a window is new
            self._close = stack.pop_all().close
        return self

    def __exit__(self, *_: object) -> None:
        self._close()

    def _open(self) -> Any:
        options: dict[str, Any] = {"fullscr": True, "units": "height", "allowGUI": False, "checkTiming": False}
        try:
            window = visual.Window(screen=self._rig.monitor.screen, color=[self._greys[MID_GREY]] * 3, **options)
        except Exception as error:
            raise InputError(NO_WINDOW.format(error)) from error
        window.mouseVisible = False
        return window

    def _wanted_side(self) -> float:
        """The stimulus's side in pixels, before rounding."""
        if self._sizes.height:
            return self._sizes.height * self._height
        return self._pixels(self._sizes.size)

    def _furnish(self, task: Task) -> None:
        # On a Retina display the window has more pixels than the system says that the screen has.
        self._width = int(self._window.size[0])
        self._height = int(self._window.size[1])
        digits = isinstance(task.protocol, DigitProtocol)
        # A whole number of screen pixels for each image pixel keeps all the noise squares equal.
        step = DIGIT_SIDE if digits else 2
        self._side = step * max(1, round(self._wanted_side() / step))
        self._stimulus = visual.ImageStim(self._window, size=self._side / self._height, interpolate=not digits)
        cross = self._shape("cross", self._pixels(self._sizes.fixation_size), "white")
        self._scenes: dict[Picture | str, list[Any]] = {
            Picture.FIXATION: [cross, *self._patch("black")],
            Picture.STIMULUS: [self._stimulus, *self._patch("white")],
        }
        self._dark = self._patch("black")
        self._page = lru_cache(16)(self._text)
        prompts = ["choice", "confidence"] if digits else ["choice"]
        for name in prompts:
            self._scenes[task.text(name)] = self._text(task.text(name), below=True)
        for scene in self._scenes:
            self._warm_up(scene)
        self._shown = self._scenes[Picture.FIXATION]
        self._flipped = clock()
        self.frames = Frames(self._flip, self._rig.monitor.refresh_hz)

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
        if scene is Picture.STIMULUS:
            self._lost_focus = False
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

    def has_focus(self) -> bool:
        focused = self._desktop.has_focus()
        if not focused:
            self._lost_focus = True
        return focused

    def lost_focus(self) -> bool:
        return self._lost_focus

    def presses(self) -> list[KeyPress]:
        self._desktop.stay_awake()
        presses = self._desktop.presses()
        # What the experimenter types in another program must not answer a trial.
        return presses if self.has_focus() else []

    def _flip(self) -> float:
        for part in self._shown:
            part.draw()
        self._window.callOnFlip(self._stamp)
        self._window.flip()
        self.has_focus()  # notes a loss while the stimulus shows, when no key is being read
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
