"""A report's tables, whichever were asked for."""

from collections.abc import Sequence

from study.reports.by_class import BY_CLASS, by_class
from study.reports.cells import PAPERS_SCORES, SCORE_NAMES
from study.reports.layouts import paper_layouts
from study.reports.overview import overview
from study.reports.paper_rows import series_of
from study.reports.results import Results, Series
from study.reports.table import Table
from study.tables import paper_table
from trainers.errors import BadInput, unknown_name


def score_names(typed: Sequence[str]) -> list[str]:
    """Return the stored names of the scores that a user has typed, whether as stored or as reports head them."""
    offered = {name: name for name in (*SCORE_NAMES, BY_CLASS)}
    spellings = offered | {_plain(shown): name for name, shown in SCORE_NAMES.items()} | {"f1": "f1_all"}
    if others := [name for name in typed if _plain(name) not in spellings]:
        raise unknown_name("score", others[0], offered)
    return list(dict.fromkeys(spellings[_plain(name)] for name in typed))


def _plain(name: str) -> str:
    """Spell a name in lower case, with underscores between its words."""
    return name.lower().replace("-", "_").replace(" ", "_")


def series_shown(results: Results, table: str | None) -> list[Series]:
    """Return the series of the named paper's table, or all of them if no table is named."""
    return series_of(results, paper_table(table)) if table else results.series


def tables_of(
    results: Results, table: str | None, published: bool = False, against: str | None = None, scores: Sequence[str] = ()
) -> list[Table]:
    """Build all tables of a report: those of the named paper's table, or else the overview."""
    if set(scores) - set(PAPERS_SCORES):
        results.compute_missing_scores()
    columns = [score for score in scores if score != BY_CLASS]
    if table:
        tables = list(paper_layouts(results, paper_table(table), published, against, columns))
    else:
        tables = list(overview(results, against, columns))
        if not tables:
            raise BadInput(
                "No finished run or trial matches. See `study status`, or leave out --dataset and --known-ratio."
            )
    if BY_CLASS in scores:
        tables += by_class(series_shown(results, table), results.rename)
    results.rename.refuse_unused()
    return tables
