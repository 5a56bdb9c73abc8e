"""`study report`, `study status` and `study merge`. They need neither torch nor Ray."""

import sys
from pathlib import Path
from typing import Annotated

from study.cli.output import say, show
from study.options import Names, Option, Options, Ratios
from study.text import count
from trainers.errors import unknown_name

_FORMAT_OF_SUFFIX = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".json": "json", ".html": "html"}


class ReportOptions(Options):
    folders: Annotated[
        tuple[Path, ...], Option("By default, all under studies/.", "DIR", positional=True, many=True)
    ] = ()
    table: Annotated[str | None, Option("Lay the scores out as one of the papers' tables.", "NAME")] = None
    recipe: Annotated[str | None, Option("Only the runs of this recipe.", "NAME")] = None
    dataset: Annotated[Names, Option("Only these datasets.", "NAME,...")] = ()
    known_ratio: Annotated[Ratios, Option("Only these known ratios.", "R,...")] = ()
    published: Annotated[bool, Option("Add published scores to a --table.")] = False
    against: Annotated[str | None, Option("The line that others are compared with. Usually CLAB.", "NAME")] = None
    format: Annotated[
        str | None, Option("text, markdown, latex, csv, json or html. By default as --output ends, or text.", "NAME")
    ] = None
    output: Annotated[Path | None, Option("Write to this file.", "FILE")] = None
    figures: Annotated[Path | None, Option("Also write the figures here, as PNG and PDF.", "DIR")] = None


def report(options: ReportOptions) -> None:
    """Show studies' scores, with spreads and paired comparisons."""
    from rich.console import Console

    from study.reports.formats import FORMATS, as_html
    from study.reports.layouts import series_of
    from study.reports.report import tables_of
    from study.reports.results import Results
    from study.reports.terminal import print_tables
    from study.tables import paper_table
    from trainers.common.files import write_atomically

    table, output, figures = options.table, options.output, options.figures
    format = options.format or _FORMAT_OF_SUFFIX.get(output.suffix.lower() if output else "", "text")
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    results = Results(options.folders, options.recipe, options.dataset, options.known_ratio)
    tables, pictures = tables_of(results, table, options.published, options.against), []
    if figures or format == "html":
        from study.reports.figures import draw_figures

        pictures = draw_figures(results, series_of(results, paper_table(table)) if table else results.series)
    if figures:
        for picture in pictures:
            write_atomically(figures / f"{picture.name}.png", picture.png)
            write_atomically(figures / f"{picture.name}.pdf", picture.pdf)
            say(f"{figures / picture.name}.png, .pdf: {picture.caption}")
        if not pictures:
            say("These studies hold nothing to draw.")
    if format == "text" and not output:
        print_tables(tables, Console())
        return
    content = as_html(tables, {p.caption: p.png for p in pictures}) if format == "html" else FORMATS[format](tables)
    if output:
        write_atomically(output, content)
    else:
        sys.stdout.buffer.write(content.encode())


class StatusOptions(Options):
    folder: Annotated[Path | None, Option("By default, all under studies/.", "DIR", positional=True)] = None


def status(options: StatusOptions) -> None:
    """Show how far a running or finished study is."""
    from study.execute.status import status_lines
    from study.store.reader import Studies

    for study in Studies([options.folder] if options.folder else []).members:
        for line in status_lines(study):
            show(line)


class MergeOptions(Options):
    folders: Annotated[list[Path], Option("The studies.", "DIR", positional=True, many=True)]
    to: Annotated[Path, Option("A new folder.", "DIR")]
    scores_only: Annotated[bool, Option("Leave out predictions, curves and data.")] = False


def merge(options: MergeOptions) -> None:
    """Join studies into one, with one file for each table."""
    from study.store import merging

    runs = merging.merge(options.folders, options.to, options.scores_only)
    say(f"{options.to} has {count(runs, 'run')}.")
