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
    tables: dict[str, Any] = field(default_factory=dict)
    spaces: dict[str, Space] = field(default_factory=dict)

    @staticmethod
    def taken_from(options: dict[str, Any]) -> "InMemory":
        """Names take their places there."""
        found, names = InMemory(), []
        for each in given if isinstance(given := options["dataset"], list | tuple) else [given]:
            if is_table(each):
                found.tables[name := "table" + f"-{len(found.tables) + 1}" * bool(found.tables)] = each
            names.append(name if is_table(each) else each)
        options |= {"dataset": names} if found.tables else {}
        for option in ("space", "recipe"):
            if isinstance(written := options.get(option), Mapping):
                content = yaml.safe_dump(json.loads(json.dumps(written, default=_plain)), sort_keys=False)
                # A changed space goes on under its name. A changed recipe is another one.
                space = parse(content.encode(), "space" if option == "space" else f"recipe-{key_of(content)[:6]}")
                options[option], found.spaces[space.name.base] = space.name.base, space
        return found


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Path | range | Mapping):
        return str(value) if isinstance(value, Path) else list(value) if isinstance(value, range) else dict(value)
    raise BadInput(f"A setting has a {type(value).__name__} as its value. Use numbers, texts, lists and dictionaries.")
