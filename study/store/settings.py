"""Stored settings as values. Texts of equal settings differ, as each version writes all the settings it has."""

import json
from functools import cache
from typing import Any

import yaml

from trainers.settings import Settings

_SECTIONS = ("encoder", "boundary")


@cache
def _defaults() -> dict[str, Any]:
    """Return the default of every setting, nested by section."""
    return Settings().model_dump()


def _with_defaults(stored: dict[str, Any]) -> dict[str, Any]:
    """Return nested settings with those that they lack at their defaults."""
    settings = _defaults() | stored
    for section in _SECTIONS:
        settings[section] = _defaults()[section] | stored.get(section, {})
    return settings


def read_settings(text: str | None) -> dict[str, Any]:
    """Parse a run's `settings` or a trial's `params`, and give the settings that it lacks their defaults."""
    return _with_defaults(json.loads(text or "{}"))


def flat(settings: dict[str, Any]) -> dict[str, Any]:
    """Return nested settings by dotted key, without checking them."""
    keyed = {name: value for name, value in settings.items() if name not in _SECTIONS}
    for section in _SECTIONS:
        keyed |= {f"{section}.{name}": value for name, value in settings[section].items() if name != "options"}
        keyed |= {f"{section}.options.{name}": value for name, value in settings[section]["options"].items()}
    return keyed


def flat_defaults() -> dict[str, Any]:
    """Return the defaults of the encoder's and the boundary's settings by dotted key, as `study.json` has them."""
    defaults: dict[str, Any] = {}
    for section in _SECTIONS:
        defaults |= {f"{section}.{name}": value for name, value in _defaults()[section].items()}
    return defaults


def same_recipe(first: bytes, second: bytes) -> bool:
    """Say whether two recipe files mean the same, though one may list settings that the other leaves out.

    Only a recipe with `base: null`, as a winner's is, takes what it lacks from the defaults.
    """
    if first == second:
        return True
    try:
        one, other = yaml.safe_load(first), yaml.safe_load(second)
        # A stored winner's may lack what it was tuned for.
        ignored = {"tuned_for": None}
        return one["base"] is None and _with_defaults(one | ignored) == _with_defaults(other | ignored)
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError):
        return False
