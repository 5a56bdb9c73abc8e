"""What `study report` can be asked. Each field is an option, and a keyword of `study.report`."""

from pathlib import Path
from typing import Annotated

from study.options import Folder, Names, Option, Options, Ratios, ScoreNames


class ReportRequest(Options):
    """The request says which runs a report shows, how it lays them out, and where it goes."""

    folders: Annotated[
        tuple[Folder, ...], Option("By default, all under studies/.", "DIR", positional=True, many=True)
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
