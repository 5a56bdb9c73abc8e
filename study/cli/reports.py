"""`study report`, `status`, `merge` and `remove`. They need neither torch nor Ray."""

import sys
from pathlib import Path
from typing import Annotated

from study.cli.output import say, show
from study.options import Names, Option, Options, Ratios, ScoreNames
from study.requests import RemoveRequest
from study.text import count
from trainers.errors import BadInput, unknown_name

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

    from study.reports.formats import FORMATS, as_html
    from study.reports.latex import as_latex
    from study.reports.provenance import provenance
    from study.reports.report import score_names, series_shown, tables_of
    from study.reports.results import Results
    from study.reports.terminal import print_tables
    from trainers.common.files import write_atomically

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
            say(picture.write(figures))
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


def remove(options: RemoveRequest) -> None:
    """Take runs or searches out of a study. It shows what would go, and asks."""
    from study.removing.removal import Removal
    from study.removing.selection import selected
    from study.store.reader import Study
    from study.store.writer import open_for_writing

    Study(options.folder)
    with open_for_writing(options.folder) as store:
        removal = Removal(store, selection := selected(store, options))
        for line in removal.lines():
            show(line)
        if not options.yes:
            print("Remove these? [y/N] ", end="", file=sys.stderr, flush=True)
            if not (answer := sys.stdin.readline()):
                raise BadInput("There was no answer, so nothing was removed. To go on without one, add --yes.")
            if answer.strip().lower() not in ("y", "yes"):
                say("Nothing was removed.")
                return
        removal.carry_out()
    searches = {0: "", 1: " and 1 search"}.get(len(selection.searches), f" and {len(selection.searches)} searches")
    say(f"Removed {count(len(selection.runs), 'run')}{searches} from {options.folder}.")
