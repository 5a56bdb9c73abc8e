"""A report's tables, whichever were asked for."""

from collections.abc import Sequence

from study.reports.by_class import BY_CLASS, by_class
from study.reports.cells import SCORE_NAMES
from study.reports.overview import overview
from study.reports.papers.layouts import paper_layouts
from study.reports.papers.rows import papers_of, series_of
from study.reports.results import Results, Series
from study.reports.search_seeds import joined
from study.reports.searches.appendix import appendix
from study.reports.searches.budget import budget_tables
from study.reports.table import Table
from study.reports.view import View
from study.tables import PAPERS_SCORES, TABLES
from trainers.errors import BadInput, unknown_name

TABLES_OF_SEARCHES = {"budget": budget_tables, "appendix": appendix}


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
    """Return the series of the named paper's table, or else all of them. Search seeds are joined into one series."""
    if table not in TABLES:
        return joined(results, results.series)
    of_papers = {series for paper in papers_of(results, table) for series in series_of(results, paper)}
    return joined(results, [series for series in results.series if series in of_papers])


def tables_of(
    results: Results,
    table: str | None,
    published: bool = False,
    against: str | None = None,
    scores: Sequence[str] = (),
    details: bool = True,
    spread: bool = True,
) -> list[Table]:
    """Build all tables of a report: those of the named table, or else the overview."""
    if set(scores) - set(PAPERS_SCORES):
        results.compute_missing_scores()
    view = View([score for score in scores if score != BY_CLASS], against, published, details, spread)
    if not table:
        tables = overview(results, view)
    elif table in TABLES:
        tables = list(paper_layouts(results, table, view))
    elif table in TABLES_OF_SEARCHES:
        tables = TABLES_OF_SEARCHES[table](results)
    else:
        raise unknown_name("table", table, [*TABLES, *TABLES_OF_SEARCHES])
    if not tables:
        raise BadInput(
            "No finished run or trial matches. See `study status`, or leave out --dataset and --known-ratio."
        )
    if BY_CLASS in scores:
        tables += by_class(series_shown(results, table), results.rename, view)
    results.rename.refuse_unused()
    return tables
