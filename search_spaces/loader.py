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


_CONDITIONS = [*(known.name for known in fields(RecipeContext)), "method", "loss", "detector", "model"]


def shipped(kind: Kind) -> dict[str, Path]:
    return {path.stem: path for path in sorted((Path(__file__).parent / f"{kind}s").glob("*.yaml"))}


def load(name: str, kind: Kind, built_on_by: tuple[Path, ...] = ()) -> Space:
    """`name` is a shipped name or a YAML file. A file builds on its `base`: a shipped recipe, or another file."""
    offered = shipped(kind)
    path = offered.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise unknown_name(kind, name, [*offered, "or a YAML file that exists"])
    try:
        if path.resolve() in built_on_by:
            raise BadInput("It builds on itself. Change its 'base'.")
        return parse(path.read_bytes(), path.stem, name not in offered, (*built_on_by, path.resolve()))
    except (OSError, yaml.YAMLError, BadInput) as error:
        raise BadInput(f"{path}: {' '.join(str(error).split())}") from None


def parse(content: bytes, stem: str, is_users: bool = True, files: tuple[Path, ...] = ()) -> Space:
    """`files` are those that build on it, and last its own."""
    refuse_endless_yaml(content)
    if not isinstance(written := yaml.safe_load(content), dict):
        raise BadInput("Expected settings, such as 'method: clab'.")
    # A search wrote it, and it lists every setting, used or not.
    is_winners = "format" in written and written.get("base", "default") is None and "-trial" in str(written.get("name"))
    if not (version := str(written.pop("format", FORMAT)).removesuffix(".0")).isdecimal():
        raise BadInput(f"Its format is '{version}'. Write 'format: {FORMAT}', or leave it out.")
    refuse_newer_format("It", int(version), FORMAT)
    name, base = str(written.pop("name", stem)), written.pop("base", "default")
    overrides, tuned_for = written.pop("overrides", None) or [], written.pop("tuned_for", None) or {}
    if not isinstance(overrides, list):
        raise BadInput("'overrides' must be a list. Start each with '- when:'.")
    if not isinstance(tuned_for, dict):
        raise BadInput("'tuned_for' must give a dataset and a known_ratio. Correct it, or leave it out.")
    strategy = Strategy.taken_from(written)
    inherited = _base(str(base), files).clauses if base is not None else (Clause({}, {"method": Settings().method}),)
    own = [Clause({}, flatten(written)), *map(_override, overrides)]
    clauses = (*inherited, *(replace(clause, by_user=is_users and not is_winners) for clause in own))
    return Space(
        RecipeName(name), clauses, tuned_for, tuple(_repeated_keys(yaml.compose(content, yaml.SafeLoader))), strategy
    )


def _base(name: str, files: tuple[Path, ...]) -> Space:
    """A file is sought beside the one that names it, and then in the current folder."""
    if name in shipped("recipe"):
        return load(name, "recipe")
    for path in (*(file.parent / name for file in files[-1:]), Path(name).expanduser()):
        if os.path.isfile(path):  # noqa: PTH113
            return load(str(path), "recipe", files)
    raise unknown_name("base", name, [*shipped("recipe"), "or a recipe's file that exists"])


def _repeated_keys(node: yaml.Node | None) -> Iterator[str]:
    """Of these, YAML keeps the last in silence."""
    children = node.value if isinstance(node, yaml.SequenceNode) else []
    if isinstance(node, yaml.MappingNode):
        keys, children = [key.value for key, _ in node.value], [value for _, value in node.value]
        yield from (key for key in dict.fromkeys(keys) if keys.count(key) > 1)
    for child in children:
        yield from _repeated_keys(child)


def _override(written: Any) -> Clause:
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
    """YAML that `load` reads back as exactly these settings, whatever the shipped recipes become."""
    content = {"format": FORMAT, "name": name, "base": None, "tuned_for": tuned_for, **settings.model_dump()}
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
