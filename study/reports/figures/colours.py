"""Giving each method one colour in all figures, and telling its lines apart by their dashes and markers."""

from collections import Counter
from collections.abc import Iterable
from itertools import cycle
from typing import Any

from study.tables import ANY_METHOD

_FIXED = {
    "msp": "tab:gray",
    "doc": "tab:brown",
    "openmax": "tab:olive",
    "deepunk": "tab:purple",
    "adb": "tab:blue",
    "da-adb": "tab:cyan",
    "clab": "tab:red",
    "knncl": "tab:pink",
    "elidecide": "#1b4d3e",
    ANY_METHOD: "black",
}
_FOR_OTHERS = ("tab:green", "tab:orange", "#393b79", "#b5179e", "#e7ba52", "#66c2a5", "#843c39")
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "osD^v"


class Palette:
    """A palette has the colours of all methods in some studies. Those of the papers are the same in any study."""

    def __init__(self, methods: Iterable[str]) -> None:
        others = sorted(set(methods) - _FIXED.keys())
        self._colours = _FIXED | dict(zip(others, cycle(_FOR_OTHERS)))

    def colour(self, method: str) -> str:
        return self._colours[method]

    def styles(self, method_by_line: dict[Any, str]) -> dict[Any, dict[str, Any]]:
        """Return each line's colour, dashes and marker. Lines of one method differ in the last two."""
        earlier: Counter[str] = Counter()
        styles = {}
        for line, method in method_by_line.items():
            number = earlier[method]
            earlier[method] += 1
            dashes = _DASHES[number % len(_DASHES)]
            styles[line] = {
                "color": self.colour(method),
                "linestyle": dashes,
                "marker": _MARKERS[number % len(_MARKERS)],
            }
        return styles
