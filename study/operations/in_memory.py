"""What a Python caller gives as objects, where a command has files. The request has only their names."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from search_spaces.loader import parse
from search_spaces.space import Space
from study.data.in_memory import is_table
from trainers.common.keys import key_of
from trainers.errors import BadInput


@dataclass(frozen=True)
class InMemory:
    """These are the tables, spaces and recipes that a caller gave as objects, each under a name that we gave it."""

    tables: dict[str, Any] = field(default_factory=dict)
    spaces: dict[str, Space] = field(default_factory=dict)
    """These include recipes, as a recipe is a space without ranges."""

    @staticmethod
    def taken_from(options: dict[str, Any]) -> "InMemory":
        """Take the tables, spaces and recipes out of `options`, put names in their places, and return them."""
        tables = _take_tables(options)
        spaces = _take_spaces(options)
        return InMemory(tables, spaces)


def _take_tables(options: dict[str, Any]) -> dict[str, Any]:
    """Replace the tables in the option `dataset` by the names "table", "table-2" and so on. Return them by name."""
    given = options["dataset"]
    datasets = given if isinstance(given, list | tuple) else [given]
    tables: dict[str, Any] = {}
    names = []
    for dataset in datasets:
        if is_table(dataset):
            name = f"table-{len(tables) + 1}" if tables else "table"
            tables[name] = dataset
            names.append(name)
        else:
            names.append(dataset)
    if tables:
        options["dataset"] = names
    return tables


def _take_spaces(options: dict[str, Any]) -> dict[str, Space]:
    """Replace a dictionary in the option `space` or `recipe` by a name. Return what it defines, by that name."""
    spaces = {}
    for option in ("space", "recipe"):
        given = options.get(option)
        if not isinstance(given, Mapping):
            continue
        plain = json.loads(json.dumps(given, default=_for_json))
        content = yaml.safe_dump(plain, sort_keys=False)
        # A changed space goes on under its name. A changed recipe is another one.
        default_name = "space" if option == "space" else f"recipe-{key_of(content)[:6]}"
        space = parse(content.encode(), default_name)
        options[option] = space.name.base
        spaces[space.name.base] = space
    return spaces


def _for_json(value: Any) -> Any:
    """Convert a value that JSON can't hold, such as a NumPy number or a path, or refuse it."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, range):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise BadInput(f"A setting has a {type(value).__name__} as its value. Use numbers, texts, lists and dictionaries.")
