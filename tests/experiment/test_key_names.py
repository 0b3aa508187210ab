"""Windows's keys, with the virtual keys that its layouts give. benchmarks/windows.py presses real ones."""

from howsure.experiment.key_names import windows_key_names

LETTER_ROWS = (0x10, 0x1E, 0x2C)  # the scan code of each row's first key
SEMICOLON, COMMA = "\xba", "\xbc"


def names_under(*rows):
    layout = {}
    for first, row in zip(LETTER_ROWS, rows, strict=True):
        layout |= {scan_code: ord(key) for scan_code, key in enumerate(row, first)}
    layout |= {scan_code: ord(digit) for scan_code, digit in enumerate("1234567890", 0x02)}
    return windows_key_names(lambda scan_code: layout.get(scan_code, 0))


def test_the_two_hands_have_keys_of_their_own():
    names = names_under("QWERTYUIOP", f"ASDFGHJKL{SEMICOLON}", f"ZXCVBNM{COMMA}")
    assert [names[code] for code in range(160, 166)] == ["lshift", "rshift", "lctrl", "rctrl", "lalt", "ralt"]
    assert [names[ord(key)] for key in f"AZ1{SEMICOLON}{COMMA}"] == ["a", "z", "1", "semicolon", "comma"]
    assert names[97] == "num_1"


def test_a_french_keyboard_goes_by_the_places_on_a_us_one():
    names = names_under("AZERTYUIOP", "QSDFGHJKLM", f"WXCVBN{COMMA}")
    assert [names[ord(key)] for key in f"AZQWM{COMMA}P1"] == ["q", "w", "a", "z", "semicolon", "m", "p", "1"]
