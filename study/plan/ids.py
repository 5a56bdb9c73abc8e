"""The ids that a study stores for its groups and runs.

Studies are resumed and merged by these, so none may ever change: the tests of the releases pin them. A setting
at its default is left out of an id, so that adding a setting changes none.
"""

from typing import Any

from trainers.common.keys import key_of
from trainers.settings import Settings

_SECTIONS = ("encoder", "boundary")


def group_id(columns: dict[str, Any], digests: list[str], params: dict[str, Any]) -> str:
    """Return the id of the runs that differ only in their seed."""
    return key_of(differing(columns, {"shots": None}), digests, without_defaults(params))


def run_id(group: str, seed: int, settings: Settings) -> str:
    """Return the id of one seed's run in a group."""
    return key_of(group, seed, without_defaults(settings.model_dump()))


def without_defaults(params: dict[str, Any]) -> dict[str, Any]:
    """Return nested settings as an id has them: without those that are at their defaults."""
    defaults = Settings().model_dump()
    sections = {name: differing(params[name], defaults[name]) for name in _SECTIONS if name in params}
    if "boundary" in sections and not sections.get("encoder", {}).get("all_rows"):
        # With a dev set, the open share only records what a search was told, and moves no score.
        sections["boundary"].pop("open_share", None)
    return differing(params, defaults) | sections


def differing(values: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    """Return the values that have no default, or that differ from it."""
    return {key: value for key, value in values.items() if key not in defaults or value != defaults[key]}
