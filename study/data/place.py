"""Which rows a run or a search works on, short of the seed."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


def percent(ratio: float) -> str:
    return f"{100 * ratio:g}%"


class Place(NamedTuple):
    dataset: str
    known_ratio: float
    labeled_ratio: float = 1.0
    shots: int = 0
    """The rows of each known intent. 0 stands for all."""

    @staticmethod
    def of(row: Mapping[str, Any]) -> "Place":
        """From a row of any table. Older ones lack the last two."""
        return Place(row["dataset"], row["known_ratio"], row.get("labeled_ratio") or 1.0, row.get("shots") or 0)

    def columns(self) -> dict[str, Any]:
        return self._asdict() | {"shots": self.shots or None}

    @property
    def has_all_rows(self) -> bool:
        return self.labeled_ratio == 1 and not self.shots

    @property
    def has_all_intents_and_rows(self) -> bool:
        return self.known_ratio == 1 and self.has_all_rows

    @property
    def labelling(self) -> str:
        """To append to a name."""
        labelled = f", {percent(self.labeled_ratio)} labelled" * (self.labeled_ratio < 1)
        return labelled + f", {self.shots}-shot" * bool(self.shots)

    def __str__(self) -> str:
        return f"{self.dataset}, {percent(self.known_ratio)} known{self.labelling}"


def places_in(row: Mapping[str, Any]) -> list[Place]:
    """A trial's or a winner's. A joint search has several."""
    return [Place.of(row), *(Place(*each) for each in json.loads(row.get("jointly") or "[]"))]


def named_together(places: Sequence[Place]) -> str:
    """Each dataset is taken with each of the ratios."""
    ratios = dict.fromkeys(str(place).removeprefix(f"{place.dataset}, ") for place in places)
    return f"{' + '.join(dict.fromkeys(place.dataset for place in places))}, {' + '.join(ratios)}"
