"""What the task needs of Windows itself: real pixels, the keyboard, and a console that cannot stop the session."""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import wintypes

from ..core.errors import InputError

if sys.platform != "win32":
    raise ImportError("This module is for Windows.")

import msvcrt

# Handles of our own, because pyglet changes the argument types on those in ctypes.windll.
_user32 = ctypes.WinDLL("user32")
_kernel32 = ctypes.WinDLL("kernel32")
_user32.GetForegroundWindow.restype = wintypes.HWND

# The names are those of Microsoft's documentation.
PROCESS_DPI_UNAWARE = 0
PROCESS_PER_MONITOR_DPI_AWARE = 2
MAPVK_VSC_TO_VK_EX = 3
ENABLE_QUICK_EDIT_MODE = 0x40
ENABLE_EXTENDED_FLAGS = 0x80
SPI_GETSTICKYKEYS = 0x3A
SPI_SETSTICKYKEYS = 0x3B
SKF_STICKYKEYSON = 0x1
SKF_HOTKEYACTIVE = 0x4


class StickyKeys(ctypes.Structure):
    """Windows's STICKYKEYS."""

    _fields_ = (("size", wintypes.UINT), ("flags", wintypes.DWORD))


def use_real_pixels() -> None:
    """Keep Windows from stretching the window when the display is scaled, to 125% say.

    Stretching would blur the noise, and the journal would state the wrong sizes. Windows takes this only once in a
    process, before its first window, so it has to come before PsychoPy is imported.
    """
    shcore = ctypes.WinDLL("shcore")
    shcore.SetProcessDpiAwareness(PROCESS_PER_MONITOR_DPI_AWARE)
    awareness = ctypes.c_int()
    failed = shcore.GetProcessDpiAwareness(None, ctypes.byref(awareness))
    if not failed and awareness.value == PROCESS_DPI_UNAWARE:
        raise InputError(
            "Windows is set to stretch Python's windows, which would blur the stimuli. In the Properties of "
            f"python.exe in {sys.base_prefix}, under Compatibility, turn off the high DPI scaling override."
        )


def virtual_key(scan_code: int) -> int:
    """What the active layout makes of the key at this place. Psychtoolbox asks Windows the same question."""
    return _user32.MapVirtualKeyW(scan_code, MAPVK_VSC_TO_VK_EX)


def has_focus(window: int) -> bool:
    """Whether typing goes to the window with this handle."""
    return _user32.GetForegroundWindow() == window


def take_focus(window: int) -> None:
    """Make typing go to the window with this handle, though the last click was in another program.

    Otherwise the participant's space bar would press whatever button the experimenter left selected in the recorder.
    Windows lets only the program in front give the focus away, so we share its input for a moment.
    """
    if has_focus(window):
        return
    in_front = wintypes.HWND(_user32.GetForegroundWindow())
    their_thread = _user32.GetWindowThreadProcessId(in_front, None)
    our_thread = _kernel32.GetCurrentThreadId()
    _user32.AttachThreadInput(our_thread, their_thread, True)
    _user32.SetForegroundWindow(wintypes.HWND(window))
    _user32.AttachThreadInput(our_thread, their_thread, False)


@contextmanager
def console_ignores_clicks() -> Iterator[None]:
    """Turn off the console's QuickEdit mode, in which a click stops the program when it next prints."""
    try:
        console = open("CONIN$", "r+b", buffering=0)  # noqa: PTH123, SIM115
    except OSError:  # there is no console
        yield
        return
    with console:
        handle = wintypes.HANDLE(msvcrt.get_osfhandle(console.fileno()))
        mode = wintypes.DWORD()
        if not _kernel32.GetConsoleMode(handle, ctypes.byref(mode)):
            yield
            return
        # Without ENABLE_EXTENDED_FLAGS, Windows leaves QuickEdit as it is.
        usual = mode.value | ENABLE_EXTENDED_FLAGS
        _kernel32.SetConsoleMode(handle, usual & ~ENABLE_QUICK_EDIT_MODE)
        try:
            yield
        finally:
            _kernel32.SetConsoleMode(handle, usual)


@contextmanager
def no_sticky_keys_prompt() -> Iterator[None]:
    """Keep five presses of Shift in a row from opening the Sticky Keys dialog, which would take the focus.

    Someone who has Sticky Keys turned on keeps their settings. The change is not saved in the user's profile.
    """
    usual = StickyKeys(size=ctypes.sizeof(StickyKeys))
    known = _user32.SystemParametersInfoW(SPI_GETSTICKYKEYS, usual.size, ctypes.byref(usual), 0)
    if not known or usual.flags & SKF_STICKYKEYSON:
        yield
        return
    without_shortcut = StickyKeys(size=usual.size, flags=usual.flags & ~SKF_HOTKEYACTIVE)
    _user32.SystemParametersInfoW(SPI_SETSTICKYKEYS, usual.size, ctypes.byref(without_shortcut), 0)
    try:
        yield
    finally:
        _user32.SystemParametersInfoW(SPI_SETSTICKYKEYS, usual.size, ctypes.byref(usual), 0)
