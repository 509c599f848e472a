"""Making users' names fit a figure, and finding fonts for their scripts."""

import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from matplotlib import font_manager
from matplotlib.ft2font import FT2Font

from engagement.datasets.names import printable

# It comes with matplotlib, and has Latin, Greek, Cyrillic, Arabic and Hebrew, among others.
FONT = "DejaVu Sans"


class Lettering:
    """A name that no installed font can draw becomes a number, which `key` explains."""

    def __init__(self, names: Iterable[str]) -> None:
        names = list(dict.fromkeys(names))
        lacking = _letters("".join(names)) - _characters(font_manager.findfont(FONT))
        self.families = [FONT]
        for path in sorted(font_manager.findSystemFonts(), key=_preference) if lacking else []:
            if found := lacking & _characters(path):
                font_manager.fontManager.addfont(path)  # its own list may be older than the font
                self.families.append(FT2Font(path).family_name)
                lacking -= found
            if not lacking:
                break
        unreadable = [name for name in names if lacking & _letters(name)]
        self.key = {name: f"#{number}" for number, name in enumerate(unreadable, 1)}

    def __call__(self, name: str, width: int) -> str:
        """In lines of about `width` Latin letters."""
        lines, line = list[str](), ""
        for letter in self.key.get(name) or _shown(name):
            if _width(line + letter) > width and letter != " ":
                cut = line.rfind(" ") + 1 or line.rfind("_") + 1 or len(line)
                lines, line = [*lines, line[:cut].rstrip()], line[cut:]
            line += letter
        return "\n".join([*lines, line])


def _shown(name: str) -> str:
    """Joiners are no control characters to Persian or Hindi."""
    return "".join(letter if letter in "\u200c\u200d" else printable(letter) for letter in name)


def _letters(text: str) -> set[int]:
    return set(map(ord, _shown(text)))


def _width(text: str) -> int:
    return sum(
        0
        if unicodedata.category(letter) in ("Mn", "Mc", "Cf")
        else 1 + (unicodedata.east_asian_width(letter) in "WF")
        for letter in text
    )


def _preference(path: str) -> tuple[bool, str]:
    """Regular sans-serif faces first."""
    return any(
        word in path.lower() for word in ("bold", "italic", "oblique", "-serif", "notoserif")
    ), path


@cache
def _characters(path: str) -> frozenset[int]:
    """Nothing for a font that a PDF cannot hold, such as one of coloured emoji."""
    with suppress(RuntimeError, OSError):
        font = FT2Font(path)
        # A font of last resort has a box for every character.
        if font.scalable and "lastresort" not in font.family_name.lower().replace(" ", ""):
            return frozenset(font.get_charmap())
    return frozenset()
