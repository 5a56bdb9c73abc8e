"""Which series a paper's table shows, and in which rows.

A recipe with several of the table's lines gets a table of its own. So does a space, whose winners count as one recipe.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from study.data.place import Place
from study.reports.labels import Labels
from study.reports.results import Results, Series
from study.reports.search_seeds import joined, latest_winners
from study.tables import TABLES, Line, PaperTable, is_users, method_name, paper_table

# These are the ablations of CLAB, which share the folder of the tables.
_OF_OTHER_TABLES = {line.method for table in TABLES.values() for line in table.lines}


@dataclass(eq=False)
class PaperRow:
    """This is one row of a paper's table, with its series at each place."""

    label: str
    line: Line
    series: dict[Place, Series]
    is_the_papers: bool
    tuned_on: str | None = None


class TableRows(NamedTuple):
    """This holds the rows of one table, with its subtitle and notes."""

    rows: list[PaperRow]
    subtitle: str
    notes: list[str]


def papers_of(results: Results, name: str) -> list[PaperTable]:
    """Return the tables that a name stands for. `ablation` may be CLAB's, that of a user's method, or both."""
    were_run = list(dict.fromkeys(series.method for series in results.series))
    if results.is_narrowed:
        return [paper_table(name, list(dict.fromkeys([*results.methods, *were_run])))]
    paper = paper_table(name)
    own_methods = list(filter(is_users, were_run))
    if name != "ablation" or not own_methods:
        return [paper]
    whole = paper_table(name, own_methods).reference
    its_methods = [line.method for line in paper_table(name, [whole]).lines if line.method in were_run]
    own = paper_table(name, list(dict.fromkeys([*its_methods, *own_methods])))
    has_runs_of_its_own = any(line.method in were_run and line.method not in its_methods for line in paper.lines)
    return [paper, own] if has_runs_of_its_own else [own]


def series_of(results: Results, paper: PaperTable) -> list[Series]:
    """Return the series that belong in a paper's table.

    Unless the user has chosen the known ratios, a dataset that was run at the paper's own has only those.
    """
    fitting = [series for series in results.series if _line(series, paper) or _may_join(series, paper, results)]
    if len(paper.labeled_ratios) == 1:
        fitting = [series for series in fitting if series.place.labeled_ratio == 1] or fitting
    if results.has_chosen_ratios:
        return fitting
    usual = {series.dataset for series in fitting if series.place.known_ratio in paper.known_ratios}
    return [
        series for series in fitting if series.place.known_ratio in paper.known_ratios or series.dataset not in usual
    ]


def _line(series: Series, paper: PaperTable) -> Line | None:
    """Return the paper's line that has this series' method and variant, or None."""
    for line in paper.lines:
        if line.method == series.method and line.variant == series.first["variant"]:
            return line
    return None


def _may_join(series: Series, paper: PaperTable, results: Results) -> bool:
    """Tell whether a series that is none of the paper's lines may have a row in its table."""
    is_wanted = series.method not in _OF_OTHER_TABLES or results.is_narrowed
    return paper.takes_other_methods and not series.first["variant"] and is_wanted


def tables_rows(results: Results, paper: PaperTable) -> Iterator[TableRows]:
    """Yield the tables of tuned rows, and then those of each encoder's other rows."""
    shown = series_of(results, paper)
    if tuned := _tuned_cells(results, shown):
        yield from _tables_of(tuned, paper, results)
    by_encoder = defaultdict(list)
    for series in shown:
        if not series.space:
            by_encoder[series.encoder, series.first["model_digest"]].append(series)
    for untuned in by_encoder.values():
        yield from _tables_of(untuned, paper, results)


def _tuned_cells(results: Results, shown: list[Series]) -> list[Series]:
    """Return one series for each cell of each space and protocol, named after its space."""
    tuned = joined(results, latest_winners(results, [series for series in shown if series.space]))
    return [replace(series, name=series.space or series.name) for series in tuned]


def _tables_of(shown: list[Series], paper: PaperTable, results: Results) -> Iterator[TableRows]:
    """Give a table to each recipe that has several lines. The other recipes join the table that is most like them."""
    recipes = defaultdict(list)
    for series in shown:
        recipes[series.recipe].append(series)
    lines = {}
    for name, of_recipe in recipes.items():
        lines[name] = len({series.method for series in of_recipe if _line(series, paper)})
    takes_guests = paper.takes_other_methods or paper.is_users_ablation
    hosts = [name for name in recipes if lines[name] > 1 or not takes_guests]
    hosts = hosts or [max(recipes, key=lambda name: (lines[name], -len(name)))]
    guests = [series for name in recipes if name not in hosts for series in recipes[name]]
    firsts = [recipes[host][0] for host in hosts]
    of_hosts = Labels(firsts, results.rename)
    for host, first in zip(hosts, firsts, strict=True):
        members = recipes[host] + [series for series in guests if _nearest(series, firsts) == host]
        labels = Labels(members, results.rename)
        only_run = results.is_narrowed or not lines[host] or bool(first.space) or paper.is_users_ablation
        rows = [*_papers_rows(paper, recipes[host], labels, only_run), *_other_rows(paper, host, members, labels)]
        name = of_hosts.recipe(first).removesuffix(f"/{first.first['variant']}")
        encoders = ", ".join(dict.fromkeys(results.rename(series.encoder) for series in members))
        kind = "tuned in space" if first.space else "recipe"
        yield TableRows(rows, f"{kind} {name}, encoder {encoders}", list(labels.notes()))


def _nearest(guest: Series, hosts: list[Series]) -> str:
    """Return the recipe of the host that is most like the guest, by its base and then by its changes."""

    def likeness(host: Series) -> tuple[bool, int]:
        has_same_base = guest.name.base.startswith(host.name.base)
        differences = guest.name.changes.items() ^ host.name.changes.items()
        return has_same_base, -len(differences)

    return max(hosts, key=likeness).recipe


def _papers_rows(paper: PaperTable, hosted: list[Series], labels: Labels, only_run: bool) -> Iterator[PaperRow]:
    """Yield a row for each of the paper's lines and each protocol, from the series of the table's own recipe."""
    protocols = sorted({series.tuned_on for series in hosted}, key=str)
    for line in paper.lines:
        for tuned_on in protocols:
            matching = [series for series in hosted if _line(series, paper) is line and series.tuned_on == tuned_on]
            if only_run and not matching:
                continue
            changes = [f"{key}={value}" for key, value in labels.changes(matching[0]).items()] if matching else []
            label = labels.rename(line.label, "" if line.variant else line.method)
            yield PaperRow(
                ", ".join([label, *changes]), line, {series.place: series for series in matching}, True, tuned_on
            )


def _other_rows(paper: PaperTable, host: str, members: list[Series], labels: Labels) -> Iterator[PaperRow]:
    """Yield the rows of other recipes, and of methods that the paper lacks."""
    others: dict[tuple[str, str, str | None], dict[Place, Series]] = defaultdict(dict)
    for series in sorted(members, key=lambda series: (labels.order(series), str(series.tuned_on))):
        if series.recipe != host or not _line(series, paper):
            others[series.method, series.recipe, series.tuned_on][series.place] = series
    for (method, recipe, tuned_on), by_place in others.items():
        first = next(iter(by_place.values()))
        line = _line(first, paper) or Line(method_name(method), method)
        label = labels.method(first) if recipe == host and not labels.changes(first) else labels.full_label(first)
        if label.startswith(method_name(method)):
            label = line.label + label.removeprefix(method_name(method))
        yield PaperRow(labels.rename(label), line, by_place, False, tuned_on)
