"""`study report`, `study status` and `study merge`. They need neither torch nor Ray."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from study.cli.options import option
from study.cli.output import say, show
from study.text import count
from trainers.errors import unknown_name

Folders = Annotated[list[Path] | None, typer.Argument(metavar="[DIR]...", help="By default, all under studies/.")]

_FORMAT_OF_SUFFIX = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".json": "json", ".html": "html"}


def report(
    folders: Folders = None,
    table: Annotated[str | None, option("Lay the scores out as one of the papers' tables.", "NAME")] = None,
    recipe: Annotated[str | None, option("Only the runs of this recipe.", "NAME")] = None,
    dataset: Annotated[str | None, option("Only these datasets.", "NAME,...")] = None,
    known_ratio: Annotated[str | None, option("Only these known ratios.", "R,...")] = None,
    published: Annotated[bool, typer.Option("--published", help="Add published scores to a --table.")] = False,
    against: Annotated[str | None, option("The line that others are compared with. Usually CLAB.", "NAME")] = None,
    format: Annotated[
        str | None,
        option("text, markdown, latex, csv, json or html. By default as --output ends, or text.", "NAME"),
    ] = None,
    output: Annotated[Path | None, option("Write to this file.", "FILE")] = None,
    figures: Annotated[Path | None, option("Also write the figures here, as PNG and PDF.", "DIR")] = None,
) -> None:
    """Show studies' scores, with spreads and paired comparisons."""
    from rich.console import Console

    from study.reports.formats import FORMATS, as_html
    from study.reports.layouts import series_of
    from study.reports.report import tables_of
    from study.reports.results import Results
    from study.reports.terminal import print_tables
    from study.requests import Narrowing
    from study.tables import paper_table
    from trainers.common.files import write_atomically

    format = format or _FORMAT_OF_SUFFIX.get(output.suffix.lower() if output else "", "text")
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    only = Narrowing.of({"dataset": dataset, "known_ratio": known_ratio})
    results = Results(folders or [], recipe, only.dataset, only.known_ratio)
    tables, pictures = tables_of(results, table, published, against), []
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


def status(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="By default, all under studies/.")] = None,
) -> None:
    """Show how far a running or finished study is."""
    from study.execute.status import status_lines
    from study.store.reader import Studies

    for study in Studies([folder] if folder else []).members:
        for line in status_lines(study):
            show(line)


def merge(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...")],
    to: Annotated[Path, option("A new folder.", "DIR")],
    scores_only: Annotated[bool, typer.Option("--scores-only", help="Leave out predictions, curves and data.")] = False,
) -> None:
    """Join studies into one, with one file for each table."""
    from study.store import merging

    say(f"{to} has {count(merging.merge(folders, to, scores_only), 'run')}.")
