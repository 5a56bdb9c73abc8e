"""A recipe's name lists what was changed in it, as in `default[encoder.epochs=3]-trial7`."""

from collections.abc import Mapping
from typing import NamedTuple


class RecipeName(NamedTuple):
    base: str
    changes: Mapping[str, str] = {}
    """Each value as it is shown, by its dotted key."""
    ending: str = ""

    def ending_in(self, more: str) -> "RecipeName":
        return self._replace(ending=self.ending + more)

    def with_variant(self, variant: str | None) -> "RecipeName":
        """A table's change to the recipe."""
        return self.ending_in(f"/{variant}") if variant else self

    def __str__(self) -> str:
        listed = ",".join(f"{key}={value}" for key, value in self.changes.items())
        return f"{self.base}[{listed}]{self.ending}" if listed else self.base + self.ending
