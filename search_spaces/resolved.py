"""A recipe or space as it is for one dataset, ratio and method, and one value of each choice that others depend on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from search_spaces.ranges import Choices, Range
from search_spaces.values import from_settings, to_settings
from trainers.settings import Settings

OTHER_MODELS, OWN_MODEL = "other-models", "own-model"


@dataclass(frozen=True)
class ResolvedSpace:
    start: Settings
    """Where a setting has a range, the value that it had before the range was given."""
    ranges: dict[str, Range]
    given: frozenset[str] = frozenset()
    """The keys that the user set, in a file or with `--set`."""
    decided: dict[str, Choices] = field(default_factory=dict)
    """The choices that led to this branch, in order. `start` has the values that were taken."""
    models: tuple[str, ...] = ()
    """The main models of all branches."""

    @cached_property
    def values(self) -> dict[str, Any]:
        return from_settings(self.start)

    def corners(self) -> list[Settings]:
        """The settings with each range in turn at each of its ends or choices. With no range, the start."""
        outside = {key: span.corners[0] for key, span in self.ranges.items() if not span.holds(self.values.get(key))}
        changes = [outside | {key: value} for key, span in self.ranges.items() for value in span.corners]
        return [self.at(change) for change in changes or [{}]]

    def at(self, values: Mapping[str, Any]) -> Settings:
        flat = self.values | dict(values)
        if isinstance(views := flat["encoder.views"], list):
            flat["encoder.views"] = [each for view in views for each in self._spelt_out(view)]
        return to_settings(flat)

    def with_boundaries(self, values: Mapping[str, Any], boundaries: Sequence[Mapping[str, Any]]) -> list[Settings]:
        """They share one `encoder`, which is quick to make and to compare."""
        common = self.at({**values, **boundaries[0]})
        own = {key: value for key, value in from_settings(common).items() if key.startswith("boundary.")}
        own |= {"method": common.method, "encoder": common.encoder}
        made = (to_settings(own | dict(each)).boundary for each in boundaries)
        return [common.model_copy(update={"boundary": boundary}) for boundary in made]

    def _spelt_out(self, view: Any) -> list[Any]:
        if isinstance(view, dict) and view.get("model") == OWN_MODEL:
            return [view | {"model": self.start.model}]
        if not isinstance(view, dict) or view.get("model") != OTHER_MODELS or not isinstance(view.get("weight"), float):
            return [view]
        others = [model for model in self.models if model != self.start.model]
        return [view | {"model": model, "weight": view["weight"] / len(others)} for model in others]

    def section(self, name: str) -> dict[str, Range]:
        return {key: span for key, span in sorted(self.ranges.items()) if key.startswith(f"{name}.")}

    def without_unused_ranges(self) -> "ResolvedSpace":
        unused = [settings.unused() for settings in self.corners()]
        return replace(self, ranges={k: v for k, v in self.ranges.items() if not all(k in each for each in unused)})

    def describe(self) -> dict[str, Any]:
        return self.values | {key: span.model_dump() for key, span in (self.ranges | self.decided).items()}
