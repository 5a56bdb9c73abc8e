"""What `study report` and `study trials` can be asked. Each field is an option, and a keyword of the function."""

from pathlib import Path
from typing import Annotated

from study.options import Folder, Names, Option, Options, Ratios, ScoreNames


class ReportRequest(Options):
    """The request says which runs a report shows, how it lays them out, and where it goes."""

    folders: Annotated[
        tuple[Folder, ...], Option("By default, all under studies/.", "DIR", positional=True, many=True)
    ] = ()
    table: Annotated[
        str | None,
        Option(
            "A table of the papers, such as main or ablation. `budget` has the searches' scores against their cost, "
            "and `appendix` their ranges, choices and compute.",
            "NAME",
        ),
    ] = None
    details: Annotated[bool, Option("Also show the differences between rows, and what the searches tried.")] = False
    recipe: Annotated[str | None, Option("Only the runs of these recipes.", "NAME,...")] = None
    method: Annotated[Names, Option("Only the runs of these methods.", "M,...")] = ()
    scores: ScoreNames = ()
    rename: Annotated[
        tuple[str, ...], Option("Show a method or a recipe under another name. Repeatable.", "OLD=NEW", many=True)
    ] = ()
    dataset: Annotated[Names, Option("Only these datasets.", "NAME,...")] = ()
    known_ratio: Annotated[Ratios, Option("Only these known ratios.", "R,...")] = ()
    published: Annotated[bool, Option("Put published scores into the cells of a --table.")] = False
    against: Annotated[str | None, Option("The line that others are compared with. Usually CLAB.", "NAME")] = None
    no_spread: Annotated[bool, Option("Show means without their standard deviations.")] = False
    caption: Annotated[str | None, Option("The title of the first table, which is its caption in LaTeX.", "TEXT")] = (
        None
    )
    latex_label: Annotated[
        tuple[str, ...],
        Option("In LaTeX, write a row's or a column's label as this code. Repeatable.", "LABEL=CODE", many=True),
    ] = ()
    format: Annotated[
        str | None, Option("text, markdown, latex, csv, json or html. By default as --output ends, or text.", "NAME")
    ] = None
    output: Annotated[Path | None, Option("Write to this file.", "FILE")] = None
    figures: Annotated[Path | None, Option("Also write the figures here, as PNG and PDF.", "DIR")] = None


class TrialsRequest(Options):
    """The request says which trials to list."""

    method: Annotated[Names, Option("Only the trials of these methods.", "M,...")] = ()
