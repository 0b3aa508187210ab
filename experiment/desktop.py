"""What differs between systems around the task's window: its keys, its focus and the screen saver."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..trials.lsl import clock
from .display import KeyPress
from .key_names import windows_key_names
from .toolkit import keyboard, platform_specific, systemtools

if sys.platform == "win32":
    from . import win32

WAKE_INTERVAL = 10.0  # seconds; no system's screen saver starts sooner than after a minute
MAC_CAPS_LOCK = 57  # which PsychoPy's table calls lshift


@contextmanager
def undisturbed() -> Iterator[None]:
    """Turn off those habits of the system that would stop a session, and turn them on again afterwards."""
    with ExitStack() as stack:
        if sys.platform == "win32":
            stack.enter_context(win32.console_ignores_clicks())
            stack.enter_context(win32.no_sticky_keys_prompt())
        yield


class Desktop:
    """The system's side of an open window.

    Args:
        handle: The pyglet window.
    """

    def __init__(self, handle: Any) -> None:
        self._handle = handle
        self._woken = clock()
        self._keyboard: Any = keyboard.Keyboard(backend="ptb")
        # PsychoPy would drop keys without a word while another program is in front. The window does, and says so.
        self._keyboard.device.muteOutsidePsychopy = False
        if sys.platform == "win32":
            self._names = windows_key_names(win32.virtual_key)
        elif sys.platform == "darwin":
            self._names = keyboard.keyNames | {MAC_CAPS_LOCK: "capslock"}
        else:
            self._names = keyboard.keyNames

    def take_focus(self) -> None:
        """Make typing go to the window. Only Windows keeps a new window from having it."""
        if sys.platform == "win32":
            self._handle.dispatch_events()
            win32.take_focus(self._handle._hwnd)

    def has_focus(self) -> bool:
        """Whether keys are meant for the task. On Linux they always count, whichever window is in front."""
        if sys.platform == "win32":
            return win32.has_focus(self._handle._hwnd)
        if sys.platform == "darwin":
            return systemtools.isRegisteredApp()
        return True

    def presses(self) -> list[KeyPress]:
        """Keys that went down since the last call, in any window, oldest first. Times are on the LSL clock."""
        self._handle.dispatch_events()  # or the system takes the window for hung
        # Either call alone misses presses: the first those already released, the second those still held.
        keys = self._keyboard.getKeys(waitRelease=False) + self._keyboard.getKeys(waitRelease=True)
        if not keys:
            return []
        offset = self._clock_offset()
        presses = [KeyPress(self._names.get(key.code, "unknown"), key.rt + offset) for key in keys]
        return sorted(presses, key=lambda press: press.time)

    def stay_awake(self) -> None:
        """Put off the screen saver and sleep. Call this often; it acts only now and then."""
        if clock() < self._woken + WAKE_INTERVAL:
            return
        self._woken = clock()
        if sys.platform == "linux":
            from pyglet.libs.x11 import xlib

            xlib.XResetScreenSaver(self._handle._x_display)
        else:
            # PsychoPy does this at each flip, but nothing flips while a page waits for a key.
            platform_specific.sendStayAwake()

    def _clock_offset(self) -> float:
        """The LSL clock minus the keyboard's, from the quickest of three readings."""
        readings = [(clock(), self._keyboard.clock.getTime(), clock()) for _ in range(3)]
        before, keyboard_time, after = min(readings, key=lambda reading: reading[2] - reading[0])
        return (before + after) / 2 - keyboard_time
