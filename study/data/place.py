"""Which rows a run or a search works on, short of the seed."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


def percent(ratio: float) -> str:
    return f"{100 * ratio:g}%"


class Place(NamedTuple):
    """A place is a dataset, with the share of its intents that are known and the amount of rows that are labelled."""

    dataset: str
    known_ratio: float
    labeled_ratio: float = 1.0
    shots: int = 0
    """This is the number of rows of each known intent. 0 stands for all."""

    @staticmethod
    def of(row: Mapping[str, Any]) -> "Place":
        """Read the place from a row of any stored table. Older rows lack `labeled_ratio` and `shots`."""
        return Place(row["dataset"], row["known_ratio"], row.get("labeled_ratio") or 1.0, row.get("shots") or 0)

    def columns(self) -> dict[str, Any]:
        """Return the place as the columns of a stored row."""
        return self._asdict() | {"shots": self.shots or None}

    @property
    def has_all_rows(self) -> bool:
        return self.labeled_ratio == 1 and not self.shots

    @property
    def has_all_intents_and_rows(self) -> bool:
        return self.known_ratio == 1 and self.has_all_rows

    @property
    def labelling(self) -> str:
        """Return the end of a name, such as ", 5-shot", that says which rows are labelled. It is empty if all are."""
        suffix = ""
        if self.labeled_ratio < 1:
            suffix += f", {percent(self.labeled_ratio)} labelled"
        if self.shots:
            suffix += f", {self.shots}-shot"
        return suffix

    def __str__(self) -> str:
        return f"{self.dataset}, {percent(self.known_ratio)} known{self.labelling}"


def places_in(row: Mapping[str, Any]) -> list[Place]:
    """Return the places of a trial's or a winner's row. A joint search has several."""
    first = Place.of(row)
    others = json.loads(row.get("jointly") or "[]")
    return [first, *(Place(*fields) for fields in others)]


def named_together(places: Sequence[Place]) -> str:
    """Name a joint search's places in one phrase, such as "banking + oos, 25% known + 50% known"."""
    datasets = dict.fromkeys(place.dataset for place in places)
    ratios = dict.fromkeys(str(place).removeprefix(f"{place.dataset}, ") for place in places)
    return f"{' + '.join(datasets)}, {' + '.join(ratios)}"
