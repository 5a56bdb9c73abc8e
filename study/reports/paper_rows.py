"""Which series a paper's table shows, and in which rows. A recipe with several of its lines gets a table of its own."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from study.data.place import Place
from study.reports.labels import Labels
from study.reports.results import Results, Series
from study.tables import TABLES, Line, PaperTable

# These are the ablations of CLAB, which share the folder of the tables.
_OF_OTHER_TABLES = {line.method for table in TABLES.values() for line in table.lines}


@dataclass(eq=False)
class PaperRow:
    label: str
    line: Line
    series: dict[Place, Series]
    is_the_papers: bool


def series_of(results: Results, paper: PaperTable) -> list[Series]:
    """At the paper's own known ratios if any was run at those, and otherwise at the ratios that were."""
    fitting = [s for s in results.series if _line(s, paper) or _may_join(s, paper, results)]
    if len(paper.labeled_ratios) == 1:
        fitting = [s for s in fitting if s.place.labeled_ratio == 1] or fitting
    usual = {s.dataset for s in fitting if s.place.known_ratio in paper.known_ratios}
    return [s for s in fitting if s.place.known_ratio in paper.known_ratios or s.dataset not in usual]


def _line(series: Series, paper: PaperTable) -> Line | None:
    return next(
        (one for one in paper.lines if (one.method, one.variant) == (series.method, series.first["variant"])), None
    )


def _may_join(series: Series, paper: PaperTable, results: Results) -> bool:
    is_wanted = series.method not in _OF_OTHER_TABLES or results.is_narrowed
    return paper.takes_other_methods and not series.first["variant"] and is_wanted


def tables_rows(results: Results, paper: PaperTable) -> Iterator[tuple[list[PaperRow], str, list[str]]]:
    """Each table's rows, subtitle and notes."""
    encoders: dict[tuple[str, str], dict[str, list[Series]]] = defaultdict(lambda: defaultdict(list))
    for series in series_of(results, paper):
        encoders[series.encoder, series.first["model_digest"]][series.recipe].append(series)
    for (encoder, _), recipes in encoders.items():
        lines = {name: len({s.method for s in own if _line(s, paper)}) for name, own in recipes.items()}
        hosts = [name for name in recipes if lines[name] > 1 or not paper.takes_other_methods]
        hosts = hosts or [max(recipes, key=lambda name: (lines[name], -len(name)))]
        guests = [series for name in recipes if name not in hosts for series in recipes[name]]
        of_hosts = Labels([recipes[host][0] for host in hosts], results.rename)
        for host in hosts:
            shown = recipes[host] + [
                series for series in guests if _nearest(series, [recipes[h][0] for h in hosts]) == host
            ]
            labels = Labels(shown, results.rename)
            name = of_hosts.recipe(recipes[host][0]).removesuffix(f"/{recipes[host][0].first['variant']}")
            rows = list(_rows(paper, host, shown, labels, bool(results.methods) or not lines[host]))
            yield rows, f"recipe {name}, encoder {results.rename(encoder)}", list(labels.notes())


def _nearest(guest: Series, hosts: list[Series]) -> str:
    def likeness(host: Series) -> tuple[bool, int]:
        own, other = guest.name, host.name
        return own.base.startswith(other.base), -len(own.changes.items() ^ other.changes.items())

    return max(hosts, key=likeness).recipe


def _rows(paper: PaperTable, host: str, shown: list[Series], labels: Labels, only_run: bool) -> Iterator[PaperRow]:
    for line in paper.lines:
        own = {s.place: s for s in shown if s.recipe == host and _line(s, paper) is line}
        if own or not only_run:
            changes = [f"{key}={value}" for s in list(own.values())[:1] for key, value in labels.changes(s).items()]
            label = labels.rename(line.label, line.method * (not line.variant))
            yield PaperRow(", ".join([label, *changes]), line, own, True)
    others: dict[tuple[str, str], dict[Place, Series]] = defaultdict(dict)
    for series in sorted(shown, key=labels.order):
        if series.recipe != host or not _line(series, paper):
            others[series.method, series.recipe][series.place] = series
    for (method, recipe), own in others.items():
        first = next(iter(own.values()))
        line = _line(first, paper) or Line("DA-ADB" if method == "da-adb" else method, method)
        label = labels.method(first) if recipe == host and not labels.changes(first) else labels.whole(first)
        label = line.label + label.removeprefix(method) if label.startswith(method) else label
        yield PaperRow(labels.rename(label), line, own, False)
