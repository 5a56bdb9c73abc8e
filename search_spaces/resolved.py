"""A recipe or space as it is for one dataset, ratio and method, and one value of each choice that others depend on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from search_spaces.ranges import Choices, Range
from search_spaces.values import from_settings, to_settings
from trainers.settings import Settings

# As a view's model, these stand for the main models of the other branches, and for that of its own branch.
OTHER_MODELS = "other-models"
OWN_MODEL = "own-model"


@dataclass(frozen=True)
class ResolvedSpace:
    """A resolved space is one branch of a space: starting settings and ranges, with no conditions left."""

    start: Settings
    """Where a setting has a range, this has the value that it had before the range was given."""
    ranges: dict[str, Range]
    given: frozenset[str] = frozenset()
    """These are the keys that the user set, in a file or with `--set`."""
    decided: dict[str, Choices] = field(default_factory=dict)
    """These choices led to this branch, in this order. `start` has the values that were taken."""
    models: tuple[str, ...] = ()
    """These are the main models of all branches."""

    @cached_property
    def values(self) -> dict[str, Any]:
        """Return the starting settings by dotted key."""
        return from_settings(self.start)

    def corners(self) -> list[Settings]:
        """List the settings with each range in turn at each of its ends or choices. With no range, list the start."""
        # A starting value that lies outside its range is moved into it.
        moved = {key: span.corners[0] for key, span in self.ranges.items() if not span.holds(self.values.get(key))}
        corners = []
        for key, span in self.ranges.items():
            for value in span.corners:
                corners.append(self.at(moved | {key: value}))
        return corners or [self.at({})]

    def at(self, values: Mapping[str, Any]) -> Settings:
        """Return the starting settings with these values, given by dotted key, in their place."""
        flat = self.values | dict(values)
        views = flat["encoder.views"]
        if isinstance(views, list):
            flat["encoder.views"] = []
            for view in views:
                flat["encoder.views"] += self._expand_view(view)
        return to_settings(flat)

    def with_boundaries(self, values: Mapping[str, Any], boundaries: Sequence[Mapping[str, Any]]) -> list[Settings]:
        """Return the settings at `values`, once with each of these boundaries.

        They all share one `encoder` object, which makes them quick to build and to compare.
        """
        first = self.at({**values, **boundaries[0]})
        shared = {key: value for key, value in from_settings(first).items() if key.startswith("boundary.")}
        shared |= {"method": first.method, "encoder": first.encoder}
        all_settings = []
        for boundary_values in boundaries:
            boundary = to_settings(shared | dict(boundary_values)).boundary
            all_settings.append(first.model_copy(update={"boundary": boundary}))
        return all_settings

    def _expand_view(self, view: Any) -> list[Any]:
        """Replace `own-model` or `other-models` in a view by real names, and return the views that this gives."""
        if isinstance(view, dict) and view.get("model") == OWN_MODEL:
            return [view | {"model": self.start.model}]
        if not isinstance(view, dict) or view.get("model") != OTHER_MODELS or not isinstance(view.get("weight"), float):
            return [view]
        others = [model for model in self.models if model != self.start.model]
        return [view | {"model": model, "weight": view["weight"] / len(others)} for model in others]

    def section(self, name: str) -> dict[str, Range]:
        """Return the ranges of the section `encoder` or `boundary`, sorted by key."""
        return {key: span for key, span in sorted(self.ranges.items()) if key.startswith(f"{name}.")}

    def without_unused_ranges(self) -> "ResolvedSpace":
        """Return the space without the ranges of settings that have no effect at any of its corners."""
        unused_by_corner = [settings.unused() for settings in self.corners()]
        ranges = {}
        for key, span in self.ranges.items():
            if not all(key in unused for unused in unused_by_corner):
                ranges[key] = span
        return replace(self, ranges=ranges)

    def describe(self) -> dict[str, Any]:
        """Return every setting by dotted key, as plain data: its range if it has one, or else its value."""
        return self.values | {key: span.model_dump() for key, span in (self.ranges | self.decided).items()}
