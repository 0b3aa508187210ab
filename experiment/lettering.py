"""Text in any language, as pictures. PsychoPy's own text shows boxes for letters that its one font lacks."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import matplotlib
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont, features

from ..core.errors import InputError

LINE_SPACING = 1.45
_USUAL_FONT = str(Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf"))
_UNSPACED = "\u2e80-\u9fff\uff00-\uffef"  # Chinese and Japanese may break after any character
_WORD = re.compile(f" *(?:[{_UNSPACED}][\u3001\u3002\u300d\uff01\uff09\uff0c\uff1f]*|[^ {_UNSPACED}]+)")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]")
_NEEDS_SHAPING = re.compile("[\u0900-\u0dff\u0f00-\u109f\u1780-\u17ff]")  # Indic scripts, Tibetan, Burmese, Khmer


def find_font(text: str, family: str) -> str:
    """The path of a font that has all the text's letters: of the named family, or of any if `family` is empty."""
    if _NEEDS_SHAPING.search(text) and not features.check("raqm"):
        raise InputError(
            "The protocol's script needs the FriBiDi library to be drawn correctly. Install it: "
            "apt install libfribidi0, brew install fribidi, or on Windows put fribidi.dll on the PATH."
        )
    letters = {letter for letter in text if letter.isprintable() and not letter.isspace()}
    lacking = None
    for path in _font_files():
        with suppress(OSError, RuntimeError):  # some system fonts are not for FreeType
            font = FT2Font(path)
            if family.casefold() in ("", font.family_name.casefold()):
                if not (absent := {letter for letter in letters if not font.get_char_index(ord(letter))}):
                    return path
                lacking = min(lacking or absent, absent, key=len)
    if lacking is None:
        raise InputError(f'The font {family} is not installed. Install it, or set stimulus.font = "".')
    raise InputError(
        f"{'The font ' + family + ' does not have' if family else 'No installed font has'} all the letters of the "
        f"protocol's text, such as {' '.join(sorted(lacking)[:5])}. Install one that does, and Latin letters too."
    )


def _font_files() -> Iterator[str]:
    yield _USUAL_FONT
    from matplotlib.font_manager import findSystemFonts  # slow

    def ornament(path: str) -> tuple[int, str]:
        return len(re.findall("bold|italic|oblique|light|thin|black|mono|serif|condensed", path.lower())), path

    yield from sorted(findSystemFonts(), key=ornament)


def draw_text(text: str, font_file: str, height: int, room: tuple[int, int]) -> Image.Image:
    """White, centred lines on a clear ground. The letters are `height` pixels, or less if they would not fit."""
    while True:
        font = ImageFont.truetype(font_file, height)
        lines = [_in_visual_order(line) for paragraph in text.split("\n") for line in _wrap(paragraph, font, room[0])]
        step = round(LINE_SPACING * height)
        size = (round(max(map(font.getlength, lines))) + 4, step * len(lines))
        if height <= 6 or (size[0] <= room[0] + 4 and size[1] <= room[1]):
            break
        height = int(0.9 * height)
    # Even sides put each pixel on one of the screen's.
    page = Image.new("RGBA", (size[0] + size[0] % 2, size[1] + size[1] % 2), (255, 255, 255, 0))
    pen = ImageDraw.Draw(page)
    for row, line in enumerate(lines):
        pen.text((page.width / 2, (row + 0.5) * step), line, "white", font, "mm")
    return page


def _wrap(paragraph: str, font: ImageFont.FreeTypeFont, width: int) -> Iterator[str]:
    line = ""
    for word in _WORD.findall(paragraph):
        if line and font.getlength(line + word) > width:
            yield line
            line, word = "", word.lstrip(" ")
        line += word
    yield line


def _in_visual_order(line: str) -> str:
    """Pillow does this itself only where it finds FriBiDi, which Windows lacks."""
    if features.check("raqm") or not _RIGHT_TO_LEFT.search(line):
        return line
    from arabic_reshaper import reshape
    from bidi import get_display

    return str(get_display(reshape(line)))
