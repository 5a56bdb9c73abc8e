"""A report's runs, sorted into the series that may be averaged."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from study.reports.statistics import Summary, summarise
from study.store.reader import Record, Studies
from study.store.settings import read_settings
from study.text import first_few
from trainers.errors import BadInput


@dataclass(eq=False)
class Series:
    """The seeds of one recipe on one dataset. Runs that differ in anything else are never in one."""

    first: Record
    recipe: str
    """Without the table's variant, and with a mark if another series has the same name."""
    asked: int
    runs: dict[int, Record] = field(default_factory=dict)
    failures: dict[int, Record] = field(default_factory=dict)

    @property
    def place(self) -> tuple[str, float, float]:
        return self.first["dataset"], self.first["known_ratio"], self.first["labeled_ratio"]

    @property
    def method(self) -> str:
        return self.first["method"]

    @property
    def encoder(self) -> str:
        return Path(self.first["model"]).name

    @property
    def full_recipe(self) -> str:
        return "/".join(filter(None, (self.recipe, self.first["variant"])))

    @property
    def is_short(self) -> bool:
        return len(self.runs) < self.asked

    @property
    def keeps_a_share(self) -> bool:
        return read_settings(self.first["settings"])["boundary"]["keep"] is not None

    def summary(self, score: str) -> Summary:
        return summarise(run[score] for _, run in sorted(self.runs.items()))

    def describe(self) -> Record:
        names = ("dataset", "known_ratio", "labeled_ratio", "method", "model")
        return {name: self.first[name] for name in names} | {"recipe": self.full_recipe}


class Results:
    def __init__(
        self,
        folders: Sequence[Path],
        recipe: str | None = None,
        datasets: Collection[str] = (),
        known_ratios: Collection[float] = (),
        run_ids: Collection[str] | None = None,
    ) -> None:
        """`run_ids` keeps only the series that have one of these runs."""
        self.studies = Studies(folders)
        self.datasets = [d for d in self.studies.merged("datasets").values() if d["name"] in (datasets or [d["name"]])]
        self.series, self.trials = _sort_into_series(self.studies), self.studies.records("trials")
        if run_ids is not None:
            self.series = [
                s for s in self.series if any(r["run_id"] in run_ids for r in (s.failures | s.runs).values())
            ]
        if recipe is not None:
            offered = sorted({series.recipe for series in self.series})
            self.series = [s for s in self.series if recipe in (s.recipe, s.full_recipe)]
            if not self.series:
                raise BadInput(f"No run has the recipe '{recipe}'. There are: {first_few(offered, 10) or 'none'}.")
        if recipe is not None or run_ids:
            searches = {run["search_id"] for series in self.series for run in series.runs.values()}
            self.trials = [trial for trial in self.trials if trial["search_id"] in searches]
        for name, wanted in (("dataset", datasets), ("known_ratio", known_ratios)):
            if wanted:
                self.series = [series for series in self.series if series.first[name] in wanted]
                self.trials = [trial for trial in self.trials if trial[name] in wanted]

    def trials_by_search(self) -> dict[str, list[Record]]:
        searches = defaultdict(list)
        for trial in sorted(self.trials, key=lambda t: (t["dataset"], t["known_ratio"], t["search_id"], t["number"])):
            searches[trial["search_id"]].append(trial)
        return dict(searches)


def _sort_into_series(studies: Studies) -> list[Series]:
    asked, found = studies.seeds_asked(), {}
    for table in ("runs", "failures"):
        for row in studies.records(table):
            if (group := row["group_id"]) not in found:
                recipe = row["recipe"].removesuffix(f"/{row['variant']}") if row["variant"] else row["recipe"]
                found[group] = Series(row, recipe, asked.get(group, 0))
            if row["seed"] not in found[group].runs:
                getattr(found[group], table)[row["seed"]] = row
            found[group].asked = max(found[group].asked, row["seed"] + 1)
    names = {group: (series.place, series.method, series.full_recipe) for group, series in found.items()}
    uses = Counter(names.values())
    for group, series in found.items():
        if uses[names[group]] > 1:
            series.recipe += f" #{group[:4]}"
    return sorted(found.values(), key=lambda series: (series.place, series.method, series.full_recipe))
