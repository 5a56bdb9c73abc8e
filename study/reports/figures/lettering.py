"""Keeping users' names readable in a figure: short enough to leave the plot its room, and in a font that has them."""

import math
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text
from rich.cells import cell_len

from study.text import printable, warn

_USUAL = "DejaVu Sans"
_CHARACTERS_IN_AN_INCH = 13
_INCHES_OF_A_LINE = 0.19


def short(text: str, most: int = 30) -> str:
    """Shorten a text to `most` columns by leaving out its middle, as names often differ only at their ends."""
    text = _drawable(text)
    while cell_len(text) > most:
        text = text.replace("…", "")
        text = f"{text[: len(text) // 2 - 1]}…{text[len(text) // 2 + 1 :]}"
    return text


def wrapped(text: str, inches: float) -> str:
    """Wrap a text to about this width, in three lines at most."""
    text = _drawable(text)
    width = inches * _CHARACTERS_IN_AN_INCH * len(text) / max(cell_len(text), 1)
    return textwrap.fill(text, max(int(width), 8), max_lines=3, placeholder="…")


def legend_below(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Put a legend under the plot. The figure grows by the legend's height, so that the plot keeps its own."""
    width, height = figure.get_size_inches()
    labels = [wrapped(label, width - 1) for label in labels]
    longest = max(cell_len(line) for label in labels for line in label.split("\n"))
    columns = max(1, min(len(labels), int(width // (longest / _CHARACTERS_IN_AN_INCH + 0.7))))
    lines = math.ceil(sum(label.count("\n") + 1 for label in labels) / columns)
    figure.set_size_inches(width, height + _INCHES_OF_A_LINE * lines)
    figure.legend(handles, labels, loc="outside lower center", ncols=columns)


def choose_fonts(figure: Figure) -> None:
    """Give the figure's texts further fonts, if they have characters that the usual font lacks."""
    texts = figure.findobj(Text)
    needed = {_family_with(character) for text in texts for character in text.get_text()}
    others = sorted(filter(None, needed - {_USUAL}))
    if others:
        for text in texts:
            text.set_fontfamily([_USUAL, *others])


def _drawable(text: str) -> str:
    """Replace each character that no installed font has with its code, and warn if there is one."""
    text = printable(text)
    if not all(map(_family_with, text)):
        _warn_once()
    return "".join(character if _family_with(character) else f"U+{ord(character):04X} " for character in text).strip()


@cache
def _warn_once() -> None:
    warn("No installed font has some of the figures' characters, so they show as codes. Install Noto's fonts.")


@cache
def _family_with(character: str) -> str | None:
    """Return the name of an installed font family that has this character, or None."""
    if character.isascii() or font_manager.get_font(font_manager.findfont(_USUAL)).get_char_index(ord(character)):
        return _USUAL
    # Not from matplotlib's own list, which lacks the fonts that were installed after it first ran.
    for path in _installed_fonts():
        with suppress(RuntimeError, OSError, NotImplementedError):
            font = font_manager.get_font(path)
            if font.scalable and font.get_char_index(ord(character)):
                font_manager.fontManager.addfont(path)
                return font.family_name
    return None


@cache
def _installed_fonts() -> list[str]:
    """Return the paths of the system's fonts, with the regular sans-serif ones first."""
    return sorted(font_manager.findSystemFonts(), key=lambda path: ("Sans" not in path, "Regular" not in path, path))
