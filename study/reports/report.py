"""A report's tables, whichever were asked for."""

from study.reports.layouts import paper_layouts
from study.reports.overview import overview
from study.reports.results import Results
from study.reports.table import Table
from study.tables import paper_table
from trainers.errors import BadInput


def tables_of(results: Results, table: str | None, published: bool = False, against: str | None = None) -> list[Table]:
    if table:
        return list(paper_layouts(results, paper_table(table), published, against))
    if tables := list(overview(results, against)):
        return tables
    raise BadInput("No finished run or trial matches. See `study status`, or leave out --dataset and --known-ratio.")
