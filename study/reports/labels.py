"""What tells the rows of one table or figure apart."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from search_spaces.values import as_typed
from study.reports.recipe_names import short_keys
from study.reports.renaming import Renames
from study.reports.results import Series

_MOST_SWEPT = 4


class Labels:
    def __init__(self, shown: Sequence[Series], rename: Renames) -> None:
        self.rename, self._names = rename, {series: series.full_name for series in shown}
        changes = [name.changes for name in self._names.values()]
        self.shared = {k: v for k, v in changes[0].items() if all(each.get(k) == v for each in changes)}
        if len({series.encoder for series in shown}) == 1:
            self.shared["model"] = shown[0].encoder
        self._short = short_keys(dict.fromkeys(key for each in changes for key in each))
        self._alike = len({series.full_recipe for series in shown}) == 1
        self.swept = self._swept()
        """The settings that some method was run with several values of."""

    def _swept(self) -> list[str]:
        values = defaultdict(set)
        for series, name in self._names.items():
            for key, value in () if series.first["search_id"] else name.changes.items():
                values[key, series.method, name.base].add(value)
        keys = list(dict.fromkeys(key for (key, *_), found in values.items() if len(found) > 1))
        return keys if len(keys) <= _MOST_SWEPT else []

    def head(self, key: str) -> str:
        return self.rename(self._short[key], key)

    def value(self, series: Series, key: str) -> Any:
        """Of a swept setting. None for a row that is not of its sweep."""
        if key not in (changes := self._names[series].changes) or series.first["search_id"]:
            return None
        value = series.settings.get(key)
        return value if type(value) in (int, float) else changes[key]

    def value_text(self, series: Series, key: str) -> str:
        value = self.value(series, key)
        return "" if value is None else f"{value:g}" if isinstance(value, float) else as_typed(value)

    def order(self, series: Series) -> tuple[Any, ...]:
        """Numbers by their size."""
        values = (self.value(series, key) for key in self.swept)
        ranks = [(0, value, "") if isinstance(value, int | float) else (1, 0, value or "") for value in values]
        return series.method, self._recipe(series, self.swept), *ranks

    def method(self, series: Series) -> str:
        return self.rename(series.method)

    def recipe(self, series: Series, without: Sequence[str] = ()) -> str:
        return self.rename(self._recipe(series, without), series.full_recipe, self._recipe(series, ()))

    def _recipe(self, series: Series, without: Sequence[str]) -> str:
        return str(series.full_name._replace(changes=self.changes(series, without)))

    def changes(self, series: Series, without: Sequence[str] = ()) -> dict[str, str]:
        """Those that not all rows have."""
        left_out = {*self.shared, *(key for key in without if self.value(series, key) is not None)}
        return {self._short[key]: value for key, value in self._names[series].changes.items() if key not in left_out}

    def whole(self, series: Series, without: Sequence[str] = ()) -> str:
        """In one piece."""
        recipe, own = self.recipe(series, without), self._names[series]
        if recipe != self._recipe(series, without):
            return f"{self.method(series)}, {recipe}"
        if len({(name.base, name.ending) for name in self._names.values()}) == 1:
            recipe = recipe.removeprefix(own.base).removesuffix(own.ending).removeprefix("[").removesuffix("]")
        return ", ".join(filter(None, (self.method(series), "" if self._alike else recipe)))

    def notes(self) -> Iterator[str]:
        if listed := [f"{key}={value}" for key, value in self.shared.items() if key != "model"]:
            yield f"All rows have {', '.join(listed)}."
