"""Settings as a flat mapping with dotted keys, such as `encoder.epochs`."""

import re
from collections.abc import Mapping
from typing import Any, get_args

import yaml
from pydantic import ValidationError

from search_spaces.ranges import Choices, Interval
from trainers.common.yaml_limits import refuse_endless_yaml
from trainers.errors import BadInput, unknown_name
from trainers.settings import BoundarySettings, EncoderSettings, Settings
from trainers.settings.methods import Method

FIELDS = {
    **{f"encoder.{name}": field for name, field in EncoderSettings.model_fields.items()},
    **{f"boundary.{name}": field for name, field in BoundarySettings.model_fields.items()},
}
_SECTIONS = ("encoder", "boundary", "encoder.options", "boundary.options")
# YAML 1.1 takes these for text unless they have both a point and a sign in the exponent.
_SCIENTIFIC = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+")


def flatten(nested: Mapping[Any, Any], prefix: str = "") -> dict[str, Any]:
    """Return nested settings by dotted key. Check the keys, and turn each range into an `Interval` or `Choices`."""
    flat: dict[str, Any] = {}
    for name, value in nested.items():
        key = f"{prefix}{name}"
        if key in _SECTIONS:
            if not isinstance(value, dict | None):
                raise BadInput(f"'{key}' must hold settings, such as '{key}.NAME: VALUE'.")
            flat |= flatten(value or {}, f"{key}.")
        elif key in ("method", "model"):
            flat[key] = _parse_names(key, value)
        elif key in FIELDS or key.rpartition(".")[0].endswith(".options"):
            if key != "encoder.prompt":
                value = with_numbers(value)
            is_range = isinstance(value, dict) and key != "encoder.deepspeed"
            flat[key] = _parse_range(key, value) if is_range else value
        else:
            raise unknown_name("setting", key, ["method", "model", *FIELDS])
    return flat


def with_numbers(written: Any) -> Any:
    """Turn each text such as `1e-5` into the number that it means, inside lists and mappings too."""
    if isinstance(written, list):
        return [with_numbers(item) for item in written]
    if isinstance(written, dict):
        return {name: with_numbers(item) for name, item in written.items()}
    if isinstance(written, str) and _SCIENTIFIC.fullmatch(written):
        return float(written)
    return written


def _parse_names(key: str, written: Any) -> str | Choices:
    """Check the value of `method` or `model`. Return its one name, or the choices if it has several."""
    has_choices = isinstance(written, dict) and list(written) == ["choices"]
    names = written["choices"] if has_choices else [written]
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise BadInput(f"'{key}' must be one name, or in a space {{choices: [A, B]}}.")
    if key == "method":
        names = [Method.parse(name).name for name in names]
    names = list(dict.fromkeys(names))
    return Choices(choices=names) if len(names) > 1 else names[0]


def _parse_range(key: str, written: dict[str, Any]) -> Interval | Choices:
    """Check a setting's range as it is written, and return it with ends of the setting's type."""
    try:
        if "choices" in written:
            return Choices.model_validate(written)
        interval = Interval.model_validate(written)
    except ValidationError as error:
        raise BadInput(
            f"The range of {key} is wrong: {explain(error)}. "
            "Write {low: A, high: B}, with log: true if you like, or {choices: [A, B]}."
        ) from None
    if key not in FIELDS:
        return interval
    # The setting decides whether the range is of whole numbers, not the way in which its ends are written.
    annotation = FIELDS[key].annotation
    kind = int if int in (annotation, *get_args(annotation)) else float
    if [kind(end) for end in interval.corners] != interval.corners:
        raise BadInput(f"{key} is a whole number. Give its range whole ends.")
    return Interval(low=kind(interval.low), high=kind(interval.high), log=interval.log)


def to_settings(flat: Mapping[str, Any]) -> Settings:
    """Build checked settings from values by dotted key. Those that are missing get their defaults."""
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *sections, name = key.split(".")
        parent = nested
        for section in sections:
            parent = parent.setdefault(section, {})
        parent[name] = value
    try:
        return Settings.model_validate(nested)
    except ValidationError as error:
        raise BadInput(f"A setting is wrong: {explain(error)}.") from None


def from_settings(settings: Settings) -> dict[str, Any]:
    """Return all values of these settings by dotted key."""
    return flatten(settings.model_dump())


def parse_value(text: str) -> Any:
    """Read the value of `--set KEY=VALUE` as YAML."""
    try:
        refuse_endless_yaml(text)
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        raise BadInput(f"Cannot read the value '{text}'. Write it as in a YAML file.") from None


def as_typed(value: Any) -> str:
    """Write a value as a user would type it after `--set KEY=`. This is the reverse of `parse_value`."""
    if isinstance(value, str):
        return value
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=1000).strip()[1:-1]


def explain(error: ValidationError) -> str:
    """Describe the first fault that pydantic found, in one line."""
    fault = error.errors()[0]
    message = fault["msg"].removeprefix("Value error, ").rstrip(".")
    place = ".".join(str(part) for part in fault["loc"])
    given = "" if fault["type"] in ("value_error", "missing") else f" is {fault['input']!r}"
    return f"{place}{given}: {message}" if place else message
