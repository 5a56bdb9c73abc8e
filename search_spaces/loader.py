"""Reading a recipe or a space, and resolving it for one dataset, ratio and method."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

import yaml

from search_spaces.ranges import Range
from search_spaces.values import flatten, from_settings, to_settings
from trainers.errors import BadInput, refuse_newer_format, unknown_name
from trainers.methods import Method
from trainers.settings import Settings

FORMAT = 1
# A study keeps the defaults that it began with. The folder `versionN` has the shipped files of an earlier version.
DEFAULTS_VERSION = 2
# Release 1 gave a winner's known ratio only in its file's name.
_WINNERS_FILE = re.compile(r".+-(1|0\.\d+)-.+-trial\d+(?:-\d+)?")
Kind = Literal["recipe", "space"]


@dataclass(frozen=True)
class RecipeContext:
    """What an override's `when` may ask about, besides `method`, `loss` and `detector`."""

    dataset: str
    known_ratio: float
    own_data: bool = False
    equal_steps: bool = False


_CONDITIONS = [*(known.name for known in fields(RecipeContext)), "method", "loss", "detector"]


@dataclass(frozen=True)
class Clause:
    when: dict[str, list[Any]]
    values: dict[str, Any]
    by_user: bool = False

    def applies(self, facts: Mapping[str, Any]) -> bool:
        return all(name in facts and facts[name] in allowed for name, allowed in self.when.items())


@dataclass(frozen=True)
class ResolvedSpace:
    start: Settings
    """Where a setting has a range, the value that it had before the range was given."""
    ranges: dict[str, Range]
    given: frozenset[str] = frozenset()
    """The keys that the user set, in a file or with `--set`."""

    def corners(self) -> list[Settings]:
        """The settings with each range in turn at each of its ends or choices. With no range, the start."""
        start = from_settings(self.start)
        outside = {key: span.corners[0] for key, span in self.ranges.items() if not span.holds(start.get(key))}
        changes = [outside | {key: value} for key, span in self.ranges.items() for value in span.corners]
        return [self.at(change) for change in changes] or [self.start]

    def at(self, values: Mapping[str, Any]) -> Settings:
        return to_settings(from_settings(self.start) | dict(values))

    def section(self, name: str) -> dict[str, Range]:
        return {key: span for key, span in self.ranges.items() if key.startswith(f"{name}.")}

    def describe(self) -> dict[str, Any]:
        return from_settings(self.start) | {key: span.model_dump() for key, span in self.ranges.items()}


@dataclass(frozen=True)
class Space:
    """A recipe is a space with no ranges. Later clauses win."""

    name: str
    clauses: tuple[Clause, ...]
    tuned_for: dict[str, Any] = field(default_factory=dict)
    """Of a search's winner, its `dataset` and `known_ratio`."""
    repeated_keys: tuple[str, ...] = ()

    def changed(self, changes: Mapping[str, Any], shown: Mapping[str, Any] | None = None) -> "Space":
        """With values set over all others, and a name that shows it."""
        if not changes:
            return self
        shown = {**changes, **(shown or {})}
        suffix = ",".join(f"{key}={as_typed(shown[key])}" for key in sorted(shown))
        return replace(self.with_values(changes, by_user=True), name=f"{self.name}[{suffix}]")

    def with_values(self, values: Mapping[str, Any], by_user: bool = False) -> "Space":
        return replace(self, clauses=(*self.clauses, Clause({}, flatten(values), by_user)))

    def resolve(self, context: RecipeContext, method: str | None = None) -> ResolvedSpace:
        facts = asdict(context)
        named = [c.values["method"] for c in self.clauses if "method" in c.values and c.applies(facts)]
        parts = Method.parse(method or named[-1])
        facts |= {"method": parts.name, "loss": parts.loss, "detector": parts.detector}
        values: dict[str, Any] = {}
        ranges: dict[str, Range] = {}
        for clause in self.clauses:
            for key, value in clause.values.items() if clause.applies(facts) else ():
                if isinstance(value, Range):
                    ranges[key] = value
                else:
                    values[key] = value
                    ranges.pop(key, None)
        given = frozenset(key for c in self.clauses if c.by_user and c.applies(facts) for key in c.values)
        resolved = ResolvedSpace(to_settings(values | {"method": parts.name}), ranges, given)
        # This refuses a range that reaches a wrong value.
        resolved.corners()
        return resolved


def shipped(kind: Kind, defaults_version: int = DEFAULTS_VERSION) -> dict[str, Path]:
    """The files as they were at that version, and those that came later."""
    root = Path(__file__).parent
    folders = [root, *(root / f"version{version}" for version in range(DEFAULTS_VERSION - 1, defaults_version - 1, -1))]
    return {path.stem: path for folder in folders for path in sorted((folder / f"{kind}s").glob("*.yaml"))}


def load(name: str, kind: Kind, defaults_version: int = DEFAULTS_VERSION) -> Space:
    """`name` is a shipped name or a YAML file. A file builds on its `base`, a shipped recipe."""
    offered = shipped(kind, defaults_version)
    path = offered.get(name) or Path(name).expanduser()
    if not path.is_file():
        raise unknown_name(kind, name, [*offered, "or a YAML file that exists"])
    try:
        return _parse(path.read_bytes(), path.stem, name not in offered, defaults_version)
    except (OSError, yaml.YAMLError, BadInput) as error:
        raise BadInput(f"{path}: {' '.join(str(error).split())}") from None


def _parse(content: bytes, stem: str, is_users: bool, defaults_version: int) -> Space:
    if not isinstance(written := yaml.safe_load(content), dict):
        raise BadInput("Expected settings, such as 'method: clab'.")
    # A search wrote it, and it lists every setting, used or not.
    is_winners = "format" in written and written.get("base", "default") is None and "-trial" in str(written.get("name"))
    if not (version := str(written.pop("format", FORMAT)).removesuffix(".0")).isdecimal():
        raise BadInput(f"Its format is '{version}'. Write 'format: {FORMAT}', or leave it out.")
    refuse_newer_format("It", int(version), FORMAT)
    name, base = str(written.pop("name", stem)), written.pop("base", "default")
    if base is not None and base not in list(shipped("recipe")):
        raise unknown_name("base", str(base), shipped("recipe"))
    overrides, tuned_for = written.pop("overrides", None) or [], written.pop("tuned_for", None) or {}
    if not isinstance(overrides, list):
        raise BadInput("'overrides' must be a list. Start each with '- when:'.")
    if not isinstance(tuned_for, dict):
        raise BadInput("'tuned_for' must give a dataset and a known_ratio. Correct it, or leave it out.")
    if is_winners and not tuned_for and (named := _WINNERS_FILE.fullmatch(stem)):
        tuned_for = {"known_ratio": float(named[1])}
    inherited = load(base, "recipe", defaults_version).clauses if base else (Clause({}, {"method": Settings().method}),)
    own = [Clause({}, flatten(written)), *map(_override, overrides)]
    clauses = (*inherited, *(replace(clause, by_user=is_users and not is_winners) for clause in own))
    return Space(name, clauses, tuned_for, tuple(_repeated_keys(yaml.compose(content, yaml.SafeLoader))))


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
    for key in when:
        if key not in _CONDITIONS:
            raise unknown_name("condition", str(key), _CONDITIONS)
    if "method" in written and not when.keys().isdisjoint(("method", "loss", "detector")):
        raise BadInput("An override that depends on the method cannot set it. Remove one of the two.")
    if "method" in when:
        when["method"] = [Method.parse(str(name)).name for name in when["method"]]
    return Clause(when, flatten(written))


def parse_value(text: str) -> Any:
    """The value of `--set KEY=VALUE`."""
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        raise BadInput(f"Cannot read the value '{text}'. Write it as in a YAML file.") from None


def as_typed(value: Any) -> str:
    """The reverse of `parse_value`."""
    if isinstance(value, str):
        return value
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=1000).strip()[1:-1]


def as_recipe(name: str, settings: Settings, dataset: str, known_ratio: float) -> str:
    """YAML that `load` reads back as exactly these settings, whatever the shipped recipes become."""
    tuned_for = {"dataset": dataset, "known_ratio": known_ratio}
    content = {"format": FORMAT, "name": name, "base": None, "tuned_for": tuned_for, **settings.model_dump()}
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
