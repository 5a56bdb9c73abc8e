"""Reading a recipe or a space, and settling it for one dataset, ratio and method."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal

import yaml

from search_spaces.ranges import Range
from search_spaces.values import flatten, from_settings, to_settings
from trainers.errors import BadInput, unknown_name
from trainers.methods import Method
from trainers.settings import Settings

FORMAT = 1
Kind = Literal["recipe", "space"]


@dataclass(frozen=True)
class RecipeContext:
    """What an override's `when` may ask about, besides `method`, `loss` and `detector`."""

    dataset: str
    known_ratio: float
    own_data: bool = False
    equal_steps: bool = False


_CONDITIONS = [*(field.name for field in fields(RecipeContext)), "method", "loss", "detector"]


@dataclass(frozen=True)
class Clause:
    when: dict[str, list[Any]]
    values: dict[str, Any]

    def applies(self, facts: Mapping[str, Any]) -> bool:
        return all(name in facts and facts[name] in allowed for name, allowed in self.when.items())


@dataclass(frozen=True)
class ResolvedSpace:
    start: Settings
    """Where a setting has a range, the value that it had before the range was given."""
    ranges: dict[str, Range]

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

    def changed(self, changes: Mapping[str, Any], shown: Mapping[str, Any] | None = None) -> "Space":
        """With values set over all others, and a name that shows it."""
        if not changes:
            return self
        shown = {**changes, **(shown or {})}
        suffix = ",".join(f"{key}={as_typed(shown[key])}" for key in sorted(shown))
        return replace(self.with_values(changes), name=f"{self.name}[{suffix}]")

    def with_values(self, values: Mapping[str, Any]) -> "Space":
        return replace(self, clauses=(*self.clauses, Clause({}, flatten(values))))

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
        resolved = ResolvedSpace(to_settings(values | {"method": parts.name}), ranges)
        for key, span in ranges.items():
            for corner in span.corners:
                resolved.at({key: corner})
        return resolved


def shipped(kind: Kind) -> dict[str, Path]:
    return {path.stem: path for path in sorted((Path(__file__).parent / f"{kind}s").glob("*.yaml"))}


def load(name: str, kind: Kind) -> Space:
    """`name` is a shipped name or a YAML file. A file builds on its `base`, a shipped recipe."""
    path = shipped(kind).get(name) or Path(name).expanduser()
    if not path.is_file():
        raise unknown_name(kind, name, [*shipped(kind), "or a YAML file that exists"])
    try:
        return _parse(yaml.safe_load(path.read_bytes()), path.stem)
    except (OSError, yaml.YAMLError, BadInput) as error:
        raise BadInput(f"{path}: {' '.join(str(error).split())}") from None


def _parse(written: Any, stem: str) -> Space:
    if not isinstance(written, dict):
        raise BadInput("Expected settings, such as 'method: clab'.")
    if (version := written.pop("format", FORMAT)) != FORMAT:
        raise BadInput(f"It has format {version}, and this version reads format {FORMAT}. Upgrade study.")
    name, base = str(written.pop("name", stem)), written.pop("base", "default")
    if base is not None and base not in list(shipped("recipe")):
        raise unknown_name("base", str(base), shipped("recipe"))
    overrides = written.pop("overrides", None) or []
    if not isinstance(overrides, list):
        raise BadInput("'overrides' must be a list. Start each with '- when:'.")
    inherited = load(base, "recipe").clauses if base else (Clause({}, {"method": Settings().method}),)
    return Space(name, (*inherited, Clause({}, flatten(written)), *map(_override, overrides)))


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


def as_recipe(name: str, settings: Settings) -> str:
    """YAML that `load` reads back as exactly these settings, whatever the shipped recipes become."""
    content = {"format": FORMAT, "name": name, "base": None, **settings.model_dump()}
    return yaml.safe_dump(content, sort_keys=False, allow_unicode=True)
