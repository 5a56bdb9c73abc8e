"""A study goes on with the defaults that it began with, whatever later versions make of them.

To change an option's default or a shipped recipe after a release: raise `DEFAULTS_VERSION`, copy the shipped files
to `search_spaces/versionN`, and add the options' old defaults here.
"""

from typing import Any

from search_spaces.loader import DEFAULTS_VERSION
from study.requests import Request
from study.store.reader import Study

_EARLIER_OPTIONS: dict[int, dict[str, Any]] = {
    1: {"seeds": 10, "recipe": "default", "space": "default", "trials": 20, "folds": 3, "metric": "f1"},
}


def defaults_version_of(study: Study | None) -> int:
    return study.manifest["defaults"] if study and study.manifest["commands"] else DEFAULTS_VERSION


def with_defaults_of(version: int, request: Request) -> Request:
    left_out = type(request).model_fields.keys() - request.model_fields_set
    return request.model_copy(update={k: v for k, v in _EARLIER_OPTIONS.get(version, {}).items() if k in left_out})
