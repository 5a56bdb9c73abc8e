"""`study report`."""

import sys

from study.cli.output import say
from study.report_request import ReportRequest


def report(options: ReportRequest) -> None:
    """Show studies' scores, with spreads and paired comparisons."""
    from rich.console import Console

    from study.operations.reporting import Report
    from study.reports.formats.terminal import print_tables

    for line in (found := Report(options)).write_files():
        say(line)
    if not options.output and found.format == "text":
        print_tables(found.tables, Console())
    elif not options.output:
        sys.stdout.buffer.write(str(found).encode())
