"""What tells the rows of one table or figure apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from search_spaces.values import as_typed
from study.reports.recipe_names import short_keys
from study.reports.renaming import Renames
from study.reports.results import Series
from study.tables import method_name
from study.tuning import OPEN_DEV

_MOST_SWEPT = 4


class Labels:
    """This names each series of a table or figure by what sets it apart from the others."""

    def __init__(self, shown: Sequence[Series], rename: Renames) -> None:
        self.rename = rename
        self._names = {series: series.full_name for series in shown}
        all_changes = [name.changes for name in self._names.values()]
        self.shared = {
            key: value
            for key, value in all_changes[0].items()
            if all(changes.get(key) == value for changes in all_changes)
        }
        """All series have these changes to their recipes."""
        if len({series.encoder for series in shown}) == 1:
            self.shared["model"] = shown[0].encoder
        self._short = short_keys(dict.fromkeys(key for changes in all_changes for key in changes))
        self._alike = len({series.full_recipe for series in shown}) == 1
        self.swept = self._swept()
        """Some method was run with several values of each of these settings."""

    def _swept(self) -> list[str]:
        """Find the settings that were swept. Return none if there are too many to give each a column."""
        values = defaultdict(set)
        for series, name in self._names.items():
            if not series.first["search_id"]:
                for key, value in name.changes.items():
                    values[key, series.method, name.base].add(value)
        keys = list(dict.fromkeys(key for (key, *_), tried in values.items() if len(tried) > 1))
        return keys if len(keys) <= _MOST_SWEPT else []

    def head(self, key: str) -> str:
        """Return the heading of a swept setting's column."""
        return self.rename(self._short[key], key)

    def value(self, series: Series, key: str) -> Any:
        """Return the series' value of a swept setting, or None if the series is not part of that sweep."""
        changes = self._names[series].changes
        if key not in changes or series.first["search_id"]:
            return None
        value = series.settings.get(key)
        return value if type(value) in (int, float) else changes[key]

    def value_text(self, series: Series, key: str) -> str:
        """Return the series' value of a swept setting as a table shows it."""
        value = self.value(series, key)
        if value is None:
            return ""
        return f"{value:g}" if isinstance(value, float) else as_typed(value)

    def order(self, series: Series) -> tuple[Any, ...]:
        """Return a key that sorts series by method, recipe and swept values, with numbers by their size."""
        values = (self.value(series, key) for key in self.swept)
        ranks = [(0, value, "") if isinstance(value, int | float) else (1, 0, value or "") for value in values]
        return series.method, self._recipe(series, self.swept), *ranks

    def method(self, series: Series) -> str:
        """Return the proper name of the series' method, as the user may have renamed it."""
        return self.rename(method_name(series.method))

    def recipe(self, series: Series, without: Sequence[str] = ()) -> str:
        """Return the series' short recipe name, as the user may have renamed it, less the settings in `without`."""
        return self.rename(self._recipe(series, without), series.full_recipe, self._recipe(series, ()))

    def _recipe(self, series: Series, without: Sequence[str]) -> str:
        """Return the series' short recipe name before any renaming."""
        return str(series.full_name._replace(changes=self.changes(series, without)))

    def changes(self, series: Series, without: Sequence[str] = ()) -> dict[str, str]:
        """Return the series' changes to its recipe by short key, less those that all share and those in `without`."""
        left_out = {*self.shared, *(key for key in without if self.value(series, key) is not None)}
        return {self._short[key]: value for key, value in self._names[series].changes.items() if key not in left_out}

    def full_label(self, series: Series, without: Sequence[str] = ()) -> str:
        """Return one label with the series' method and as much of its recipe as tells it from the others."""
        label = self._method_and_recipe(series, without)
        # The name of a single winner has its protocol, and that of several search seeds' has not.
        is_unnamed = series.tuned_on == OPEN_DEV and series.name == series.joined_name
        return f"{label}, {OPEN_DEV}" if is_unnamed else label

    def _method_and_recipe(self, series: Series, without: Sequence[str]) -> str:
        """Return the series' method, and its recipe unless all series have the same."""
        recipe = self.recipe(series, without)
        name = self._names[series]
        if recipe != self._recipe(series, without):
            return f"{self.method(series)}, {recipe}"
        if len({(other.base, other.ending) for other in self._names.values()}) == 1:
            recipe = recipe.removeprefix(name.base).removesuffix(name.ending).removeprefix("[").removesuffix("]")
        return ", ".join(filter(None, (self.method(series), "" if self._alike else recipe)))

    def notes(self) -> Iterator[str]:
        """Yield notes with the changes that all series share, as their labels leave those out."""
        changes = {key: f"{key}={value}" for key, value in self.shared.items() if key != "model"}
        if of_all := [change for key, change in changes.items() if ".options." not in key]:
            yield f"All rows have {', '.join(of_all)}."
        # The built-in methods never read these, though they are in every row's recipe.
        if of_own_parts := [change for key, change in changes.items() if ".options." in key]:
            yield f"Only methods that are not built in use {', '.join(of_own_parts)}."
