"""Naming a key on Windows by its place on a US keyboard, as Linux and macOS do.

A key's place is its scan code. Psychtoolbox turns that into a "virtual key" through the active layout, so the key that
is A in the US arrives as Q in France. PsychoPy's table of virtual keys also calls both Shift keys `lshift`.
"""

from collections.abc import Callable

# The keys that a layout can move, row by row, under the scan code of the row's first key.
_US_ROWS = {
    0x02: [*"1234567890", "minus", "equal"],
    0x10: [*"qwertyuiop", "bracketleft", "bracketright"],
    0x1E: [*"asdfghjkl", "semicolon", "apostrophe", "quoteleft"],
    0x2B: ["backslash", *"zxcvbnm", "comma", "period", "slash"],
}
# The virtual keys that are the same under every layout.
_FIXED_KEYS = {
    0x0D: "return",
    0x1B: "escape",
    0x20: "space",
    0x25: "left",
    0x26: "up",
    0x27: "right",
    0x28: "down",
    0xA0: "lshift",
    0xA1: "rshift",
    0xA2: "lctrl",
    0xA3: "rctrl",
    0xA4: "lalt",
    0xA5: "ralt",
}
_NUMBER_PAD_0 = 0x60


def windows_key_names(virtual_key: Callable[[int], int]) -> dict[int, str]:
    """Each key's name by its virtual key.

    Args:
        virtual_key: Gives the virtual key of a scan code under the active layout.
    """
    names = {}
    for first_scan_code, row in _US_ROWS.items():
        for scan_code, name in enumerate(row, first_scan_code):
            names[virtual_key(scan_code)] = name
    for digit in range(10):
        names[_NUMBER_PAD_0 + digit] = f"num_{digit}"
    return names | _FIXED_KEYS
