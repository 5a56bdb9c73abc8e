"""Reading a recipe or a space from YAML, and writing a recipe."""

import os
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal

import yaml

from search_spaces.recipe_name import RecipeName
from search_spaces.space import Clause, RecipeContext, Space
from search_spaces.strategy import Strategy
from search_spaces.values import FIELDS, flatten, with_numbers
from trainers.common.yaml_limits import refuse_endless_yaml
from trainers.errors import BadInput, refuse_newer_format, unknown_name
from trainers.settings import Settings
from trainers.settings.methods import Method

FORMAT = 1
Kind = Literal["recipe", "space"]


_CONDITIONS = [*(field.name for field in fields(RecipeContext)), "method", "loss", "detector", "model"]


def shipped(kind: Kind) -> dict[str, Path]:
    """Return the file of each recipe or space that comes with the product, by its name."""
    return {path.stem: path for path in sorted((Path(__file__).parent / f"{kind}s").glob("*.yaml"))}


def load(name: str, kind: Kind, built_on_by: tuple[Path, ...] = ()) -> Space:
    """Read the recipe or space that has this shipped name, or that is in this YAML file.

    A file builds on its `base`, which is a shipped recipe or another file. `built_on_by` lists the files that have led
    here, so that a circle is noticed.
    """
    shipped_files = shipped(kind)
    path = shipped_files.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise unknown_name(kind, name, [*shipped_files, "or a YAML file that exists"])
    try:
        if path.resolve() in built_on_by:
            raise BadInput("It builds on itself. Change its 'base'.")
        is_users = name not in shipped_files
        return parse(path.read_bytes(), path.stem, is_users, (*built_on_by, path.resolve()))
    except (OSError, yaml.YAMLError, BadInput) as error:
        raise BadInput(f"{path}: {' '.join(str(error).split())}") from None


def parse(content: bytes, stem: str, is_users: bool = True, files: tuple[Path, ...] = ()) -> Space:
    """Check the YAML of a recipe or space, and return it joined with its base.

    `stem` is its name, unless it gives one. `files` lists the files that build on it, and ends with its own.
    """
    refuse_endless_yaml(content)
    written = yaml.safe_load(content)
    if not isinstance(written, dict):
        raise BadInput("Expected settings, such as 'method: clab'.")
    # A winner's recipe lists every setting, used or not, so its settings don't count as the user's choices.
    by_user = is_users and not _is_written_by_a_search(written)
    _check_format(written.pop("format", FORMAT))
    name = str(written.pop("name", stem))
    base = written.pop("base", "default")
    overrides = written.pop("overrides", None) or []
    tuned_for = written.pop("tuned_for", None) or {}
    if not isinstance(overrides, list):
        raise BadInput("'overrides' must be a list. Start each with '- when:'.")
    if not isinstance(tuned_for, dict):
        raise BadInput("'tuned_for' must give a dataset and a known_ratio. Correct it, or leave it out.")
    strategy = Strategy.taken_from(written)

    if base is None:
        clauses = [Clause({}, {"method": Settings().method})]
    else:
        clauses = list(_load_base(str(base), files).clauses)
    clauses.append(Clause({}, flatten(written), by_user))
    for override in overrides:
        clauses.append(replace(_parse_override(override), by_user=by_user))
    repeated_keys = tuple(_repeated_keys(yaml.compose(content, yaml.SafeLoader)))
    return Space(RecipeName(name), tuple(clauses), tuned_for, repeated_keys, strategy)


def _is_written_by_a_search(written: dict[str, Any]) -> bool:
    """Say whether this YAML looks like the recipe that a search writes for its winner."""
    return "format" in written and written.get("base", "default") is None and "-trial" in str(written.get("name"))


def _check_format(written: Any) -> None:
    """Refuse a `format` that is no whole number, or that is newer than this release reads."""
    version = str(written).removesuffix(".0")
    if not version.isdecimal():
        raise BadInput(f"Its format is '{version}'. Write 'format: {FORMAT}', or leave it out.")
    refuse_newer_format("It", int(version), FORMAT)


def _load_base(name: str, files: tuple[Path, ...]) -> Space:
    """Read a base recipe. A file is sought beside the one that names it, and then in the current folder."""
    if name in shipped("recipe"):
        return load(name, "recipe")
    paths = [Path(name).expanduser()]
    if files:
        paths.insert(0, files[-1].parent / name)
    for path in paths:
        if os.path.isfile(path):  # noqa: PTH113
            return load(str(path), "recipe", files)
    raise unknown_name("base", name, [*shipped("recipe"), "or a recipe's file that exists"])


def _repeated_keys(node: yaml.Node | None) -> Iterator[str]:
    """Yield each key that a mapping gives twice, at any depth. YAML would keep the last in silence."""
    children = node.value if isinstance(node, yaml.SequenceNode) else []
    if isinstance(node, yaml.MappingNode):
        keys = [key.value for key, _ in node.value]
        children = [value for _, value in node.value]
        yield from (key for key in dict.fromkeys(keys) if keys.count(key) > 1)
    for child in children:
        yield from _repeated_keys(child)


def _parse_override(written: Any) -> Clause:
    """Check one item of `overrides`, and return its condition and values as a clause."""
    if not isinstance(written, dict) or not isinstance(written.get("when"), dict):
        raise BadInput("Each override needs a condition, such as 'when: {dataset: oos}'.")
    when = {key: value if isinstance(value, list) else [value] for key, value in written.pop("when").items()}
    when |= {key: with_numbers(values) for key, values in when.items() if key in FIELDS}
    for key in when:
        if key not in (*_CONDITIONS, *FIELDS):
            raise unknown_name("condition", str(key), [*_CONDITIONS, "or a setting"])
    if "method" in written and not when.keys().isdisjoint(("method", "loss", "detector")):
        raise BadInput("An override that depends on the method cannot set it. Remove one of the two.")
    if "method" in when:
        when["method"] = [Method.parse(str(name)).name for name in when["method"]]
    return Clause(when, flatten(written))


def as_recipe(name: str, settings: Settings, tuned_for: dict[str, Any]) -> str:
    """Return YAML that `load` reads back as exactly these settings, whatever the shipped recipes become."""
    content = {"format": FORMAT, "name": name, "base": None, "tuned_for": tuned_for, **settings.model_dump()}
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
