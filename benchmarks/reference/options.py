"""The page of all commands and their options."""

import inspect
import re
from collections.abc import Iterator
from itertools import groupby

from pydantic.fields import FieldInfo

from benchmarks.reference.markdown import page, table
from study.cli import COMMANDS_BY_JOB
from study.cli.commands import Command, fields_by_panel, option_of, options_of
from study.cli.studies import RunOptions, SearchOptions
from study.options import FileOptions, LabelledFileOptions, flag

Fields = dict[str, FieldInfo]

_MOST_IN_ONE_TABLE = 12
_INTRODUCTION = (
    "`study COMMAND --help` shows the same options. A value that ends in `,...` may be a list, with commas between "
    "its items. [All settings](all-settings.md) lists the keys that `--set` takes."
)


def options_page() -> str:
    """Write the page. Options that several commands share stand once, at its end."""
    shared = _shared_options()
    overview = [(job, ", ".join(map(_link_to, commands))) for job, commands in COMMANDS_BY_JOB.items()]
    paragraphs = [_INTRODUCTION, table(("Job", "Commands"), overview)]
    for commands in COMMANDS_BY_JOB.values():
        for command in commands:
            paragraphs += _command_section(command, shared)
    for title, fields in shared.items():
        paragraphs += [f"## {title}", *_tables(fields)]
    return page("Commands and options", paragraphs)


def _shared_options() -> dict[str, Fields]:
    """Return the groups of options that several commands take, by the title of their section."""
    of_files = fields_by_panel(FileOptions)
    of_labelled_files = fields_by_panel(LabelledFileOptions)
    of_both = {name: field for name, field in fields_by_panel(SearchOptions).items() if name in RunOptions.model_fields}
    return {
        "Options of search and run": _without(of_both, of_labelled_files),
        "Options for reading files": of_files,
        "Options for reading labels": _without(of_labelled_files, of_files),
    }


def _without(fields: Fields, others: Fields) -> Fields:
    """Return the fields whose names are not among the others."""
    return {name: field for name, field in fields.items() if name not in others}


def _link_to(command: Command) -> str:
    """Write a link to a command's section."""
    return f"[`{command.__name__}`](#study-{command.__name__})"


def _command_section(command: Command, shared: dict[str, Fields]) -> Iterator[str]:
    """Yield a command's paragraphs: its summary, its own options, and links to those that it shares."""
    fields = fields_by_panel(options_of(command))
    links = []
    for title, group in shared.items():
        if group.keys() <= fields.keys():
            fields = _without(fields, group)
            links.append(f"the [{title.lower()}](#{title.lower().replace(' ', '-')})")
    yield f"## study {command.__name__}"
    yield _with_flags_as_code(inspect.getdoc(command) or "")
    if links:
        listed = f"{', '.join(links[:-1])} and {links[-1]}" if len(links) > 1 else links[0]
        yield f"It takes {listed}, as well as these."
    yield from _tables(fields)


def _tables(fields: Fields) -> Iterator[str]:
    """Yield a table for each panel of the help that these fields are in, or just one if they are few."""

    def panel_of(name: str) -> str | None:
        return option_of(fields[name]).panel if len(fields) > _MOST_IN_ONE_TABLE else None

    for panel, names in groupby(fields, key=panel_of):
        rows = [(f"`{_as_typed(name, fields[name])}`", _meaning(fields[name])) for name in names]
        yield table((panel or "Option", "Meaning"), rows)


def _as_typed(name: str, field: FieldInfo) -> str:
    """Write an option as it is typed, such as `--seeds N`."""
    option = option_of(field)
    if option.positional:
        return f"{option.metavar} ..." if option.many else str(option.metavar)
    return f"{flag(name)} {option.metavar}" if option.metavar else flag(name)


def _meaning(field: FieldInfo) -> str:
    """Return an option's help, and add that it is required or what its default is."""
    option = option_of(field)
    meaning = _with_flags_as_code(option.help)
    if field.is_required():
        return f"{meaning} Required."
    # A flag is off by default, and None or an empty list stands for an option that is left out.
    if option.show_default and type(field.default) in (int, float, str):
        return f"{meaning} Default: `{field.default}`."
    return meaning


def _with_flags_as_code(text: str) -> str:
    """Mark each option that a text names as code."""
    return re.sub(r"(?<![`\w])--[a-z]+(-[a-z]+)*", r"`\g<0>`", text)
