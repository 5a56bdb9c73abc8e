"""`study discover`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from study.api import load
from study.options import AllowImport, FileOptions, ModelFolder, Option, Threads


class DiscoverOptions(FileOptions):
    """These are the options of `study discover`."""

    model: ModelFolder
    file: Annotated[Path, Option("Live messages: a table, or a .txt file with one a line.", "FILE", positional=True)]
    groups: Annotated[int | None, Option("How many groups to make. By default, the messages decide.", "N")] = Field(
        None, ge=1
    )
    all: Annotated[bool, Option("Group all messages, and not only the rejected ones.")] = False
    format: Annotated[
        Literal["text", "jsonl", "csv"],
        Option("The format of the output. csv gives a table for you to label.", "text|jsonl|csv"),
    ] = "text"
    threads: Threads = 1
    allow_import: AllowImport = ()


def discover(options: DiscoverOptions) -> None:
    """Group the messages that a model rejects, to find the intents that it lacks."""
    from study.analysis import discovery
    from study.data.readers.columns import Columns
    from study.data.readers.reading import read_texts
    from study.model.streaming.lines import write

    messages = read_texts(options.file, Columns.of(options))
    model = load(options.model, options.allow_import, threads=options.threads)
    groups = discovery.discover(model, messages, options.groups, options.all)
    formatter = discovery.GROUP_FORMATS[options.format]
    write(formatter(groups, messages))
