"""`study trials`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from study.options import Folder, Option
from study.report_request import TrialsRequest
from study.text import say
from trainers.errors import BadInput


class TrialsOptions(TrialsRequest):
    folder: Annotated[Folder | None, Option("By default, all under studies/.", "DIR", positional=True)] = None
    format: Annotated[Literal["text", "json", "csv"], Option("json also has what mattered.", "text|json|csv")] = "text"
    figures: Annotated[Path | None, Option("Also draw the searches here, as PNG and PDF.", "DIR")] = None


def trials(options: TrialsOptions) -> None:
    """List every trial of a study's searches, and say which settings mattered."""
    from rich.console import Console

    from study.reports.formats.terminal import print_tables
    from study.reports.results import Results
    from study.reports.searches import trial_list

    if not (results := Results([options.folder] if options.folder else [])).trials:
        raise BadInput(
            f"{options.folder or 'studies/'} has no trial yet. `study search` runs them: see `study status`."
        )
    listed = trial_list.TrialList(results, options.method)
    if options.figures:
        from study.reports.figures import draw_searches

        for picture in draw_searches(results, listed.searches):
            say(picture.write(options.figures, "--figures"))
    if options.format == "text":
        print_tables(list(trial_list.as_tables(listed)), Console())
    else:
        sys.stdout.buffer.write(
            (trial_list.as_json if options.format == "json" else trial_list.as_csv)(listed).encode()
        )
