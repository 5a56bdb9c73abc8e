"""`study report`."""

import sys

from study.report_request import ReportRequest


def report(options: ReportRequest) -> None:
    """Show studies' scores, or lay them out as a table for a paper."""
    from rich.console import Console

    from study.operations.report import Report
    from study.reports.formats.terminal import print_tables

    made = Report(options)
    made.write_files()
    if options.output:
        return
    if made.format == "text":
        print_tables(made.tables, Console())
    else:
        sys.stdout.buffer.write(str(made).encode())
