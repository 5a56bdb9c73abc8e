"""`study report`."""

import sys
from pathlib import Path
from typing import Annotated

from study.cli.output import say
from study.options import Names, Option, Options, Ratios, ScoreNames
from trainers.errors import unknown_name

_FORMAT_OF_SUFFIX = {".md": "markdown", ".tex": "latex", ".csv": "csv", ".json": "json", ".html": "html"}


class ReportOptions(Options):
    folders: Annotated[
        tuple[Path, ...], Option("By default, all under studies/.", "DIR", positional=True, many=True)
    ] = ()
    table: Annotated[str | None, Option("Lay the scores out as one of the papers' tables.", "NAME")] = None
    recipe: Annotated[str | None, Option("Only the runs of these recipes.", "NAME,...")] = None
    method: Annotated[Names, Option("Only the runs of these methods.", "M,...")] = ()
    scores: ScoreNames = ()
    rename: Annotated[
        tuple[str, ...], Option("Show a method or a recipe under another name. Repeatable.", "OLD=NEW", many=True)
    ] = ()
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

    from study.outputs import write_output
    from study.reports.formats import FORMATS, as_html
    from study.reports.latex import as_latex
    from study.reports.provenance import provenance
    from study.reports.report import score_names, series_shown, tables_of
    from study.reports.results import Results
    from study.reports.terminal import print_tables

    table, output, figures = options.table, options.output, options.figures
    format = options.format or _FORMAT_OF_SUFFIX.get(output.suffix.lower() if output else "", "text")
    if format not in FORMATS:
        raise unknown_name("format", format, FORMATS)
    scores, rows = score_names(options.scores), {"methods": options.method, "renames": options.rename}
    results = Results(options.folders, options.recipe, options.dataset, options.known_ratio, None, None, **rows)
    tables, pictures = tables_of(results, table, options.published, options.against, scores), []
    shown = series_shown(results, table)
    if figures or format == "html":
        from study.reports.figures import draw_figures

        pictures = draw_figures(results, shown, scores)
    if figures:
        for picture in pictures:
            say(picture.write(figures, "--figures"))
        if not pictures:
            say("These studies hold nothing to draw.")
    if format == "text" and not output:
        print_tables(tables, Console())
        return
    if format == "html":
        content = as_html(tables, {p.caption: p.png for p in pictures}, [provenance(s) for s in shown if s.runs])
    elif format == "latex":
        content = as_latex(tables, output.stem if output else table or "study")
    else:
        content = FORMATS[format](tables)
    if output:
        write_output(output, "--output", content)
    else:
        sys.stdout.buffer.write(content.encode())
