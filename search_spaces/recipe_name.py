"""A recipe's name lists what was changed in it, as in `default[encoder.epochs=3]-trial7`."""

from collections.abc import Mapping
from typing import NamedTuple


class RecipeName(NamedTuple):
    """A recipe's name has three parts, and is shown as `base[changes]ending`."""

    base: str
    changes: Mapping[str, str] = {}
    """It maps each changed setting's dotted key to its value, as that is shown."""
    ending: str = ""

    def ending_in(self, more: str) -> "RecipeName":
        """Return the name with this text added to its end."""
        return self._replace(ending=self.ending + more)

    def with_variant(self, variant: str | None) -> "RecipeName":
        """Return the name with `/variant` at its end, if a table's line changes the recipe."""
        return self.ending_in(f"/{variant}") if variant else self

    def __str__(self) -> str:
        listed = ",".join(f"{key}={value}" for key, value in self.changes.items())
        return f"{self.base}[{listed}]{self.ending}" if listed else self.base + self.ending
