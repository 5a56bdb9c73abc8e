"""The page of all settings."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from benchmarks.reference.markdown import page, table
from search_spaces.values import FIELDS, as_typed
from trainers.settings import DETECTOR_SETTINGS, LOSS_SETTINGS, Settings

_DEFAULT = Settings()
_INTRODUCTION = f"""\
Give a setting in a [recipe](recipes.md), or on the command line as in `--set encoder.epochs=3`.
The defaults below apply only where the recipe gives no value.

Two settings stand outside the sections.
`method` names [a loss and a detector](methods.md), and is `{_DEFAULT.method}` by default.
`model` names [the encoder](encoders.md), and is `{_DEFAULT.model}` by default."""
_OF_ENCODER = """\
These settings say how texts become features, and how the encoder is trained.
The third column names the losses that read a setting. A loss of your own may read any."""
_OF_BOUNDARY = """\
These settings say how the detector decides that a text is unknown. It rejects a text whose score is above 0.
The third column names the detectors that read a setting. A detector of your own may read any.

Most recipes set `keep`, which places the threshold last. To use a setting that `keep` overrides, add \
`--set boundary.keep=null`."""


def settings_page() -> str:
    """Write the page, with a table for each section of a recipe."""
    paragraphs = [
        _INTRODUCTION,
        "## `encoder`",
        _OF_ENCODER,
        _section_table("encoder", LOSS_SETTINGS),
        "## `boundary`",
        _OF_BOUNDARY,
        _section_table("boundary", DETECTOR_SETTINGS),
    ]
    return page("All settings", paragraphs)


def _section_table(section: str, parts: Mapping[str, type[BaseModel]]) -> str:
    """Write the table of a section's settings. One that means different things to its readers has several rows."""
    rows = []
    for key, field in FIELDS.items():
        its_section, name = key.split(".")
        if its_section != section:
            continue
        readers_by_meaning = defaultdict(list)
        for part, declared in parts.items():
            if name in declared.model_fields:
                readers_by_meaning[_meaning(name, declared)].append(part)
        for meaning, readers in readers_by_meaning.items():
            read_by = "all" if len(readers) == len(parts) else ", ".join(readers)
            rows.append((f"`{name}`", f"`{as_typed(field.default)}`", read_by, meaning))
    return table(("Setting", "Default", "Read by", "Meaning"), rows)


def _meaning(name: str, declared: type[BaseModel]) -> str:
    """Return a setting's description, with its choices, and with a warning if `keep` overrides it."""
    field = declared.model_fields[name]
    meaning = field.description
    if not meaning:
        raise ValueError(f"Give {declared.__name__}.{name} a description.")
    if choices := _choices(field.annotation):
        meaning += f" One of {', '.join(f'`{choice}`' for choice in choices)}."
    if name in getattr(declared, "replaced_by_keep", ()):
        meaning += " `keep` overrides it."
    return meaning


def _choices(annotation: Any) -> tuple[str, ...]:
    """Return the words that a setting may be, or none if it may also be something else than a word or null."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    kinds = [kind for kind in get_args(annotation) if kind is not type(None)]
    return _choices(kinds[0]) if len(kinds) == 1 else ()
