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
SMALLEST_LETTERS = 6  # pixels
_MARGIN = 2  # pixels on each side of the text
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
    lacking = None  # the letters missing from the font that has come nearest
    for path in _font_files():
        with suppress(OSError, RuntimeError):  # some system fonts are not for FreeType
            font = FT2Font(path)
            if family and family.casefold() != font.family_name.casefold():
                continue
            absent = {letter for letter in letters if not font.get_char_index(ord(letter))}
            if not absent:
                return path
            if lacking is None or len(absent) < len(lacking):
                lacking = absent
    if lacking is None:
        raise InputError(f'The font {family} is not installed. Install it, or set stimulus.font = "".')
    subject = f"The font {family} does not have" if family else "No installed font has"
    examples = " ".join(sorted(lacking)[:5])
    raise InputError(
        f"{subject} all the letters of the protocol's text, such as {examples}. "
        "Install one that does, and Latin letters too."
    )


def _font_files() -> Iterator[str]:
    """The font that comes with matplotlib, and then the system's, the plainest first."""
    yield _USUAL_FONT
    from matplotlib.font_manager import findSystemFonts  # slow

    def ornament(path: str) -> tuple[int, str]:
        return len(re.findall("bold|italic|oblique|light|thin|black|mono|serif|condensed", path.lower())), path

    yield from sorted(findSystemFonts(), key=ornament)


def draw_text(text: str, font_file: str, height: int, room: tuple[int, int]) -> Image.Image:
    """White, centred lines on a clear ground.

    Args:
        text: Its paragraphs are wrapped to the room's width.
        font_file: From `find_font`.
        height: Of the letters, in pixels. They shrink if the text would not fit.
        room: The width and the height that the text may take, in pixels.
    """
    room_width, room_height = room
    while True:
        font = ImageFont.truetype(font_file, height)
        lines = []
        for paragraph in text.split("\n"):
            lines += [_in_visual_order(line) for line in _wrap(paragraph, font, room_width)]
        line_height = round(LINE_SPACING * height)
        text_width = round(max(font.getlength(line) for line in lines))
        text_height = line_height * len(lines)
        if height <= SMALLEST_LETTERS or (text_width <= room_width and text_height <= room_height):
            break
        height = int(0.9 * height)
    # Even sides put each pixel on one of the screen's.
    size = (text_width + text_width % 2 + 2 * _MARGIN, text_height + text_height % 2)
    page = Image.new("RGBA", size, (255, 255, 255, 0))
    pen = ImageDraw.Draw(page)
    for row, line in enumerate(lines):
        pen.text((page.width / 2, (row + 0.5) * line_height), line, fill="white", font=font, anchor="mm")
    return page


def _wrap(paragraph: str, font: ImageFont.FreeTypeFont, width: int) -> Iterator[str]:
    """A paragraph's lines, each at most `width` pixels wide unless it is a single word."""
    line = ""
    for word in _WORD.findall(paragraph):
        if line and font.getlength(line + word) > width:
            yield line
            line = ""
            word = word.lstrip(" ")
        line += word
    yield line


def _in_visual_order(line: str) -> str:
    """Pillow does this itself only where it finds FriBiDi, which Windows lacks."""
    if features.check("raqm") or not _RIGHT_TO_LEFT.search(line):
        return line
    from arabic_reshaper import reshape
    from bidi import get_display

    return str(get_display(reshape(line)))
