"""A report's runs, sorted into the series that may be averaged."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from search_spaces.recipe_name import RecipeName
from study.data.place import Place, percent, places_in
from study.data.profile import profile_of
from study.options import StudyFolder
from study.reports.recipe_names import meant_by, recipes_in
from study.reports.renaming import Renames
from study.reports.statistics import Summary, summarise
from study.searching.standings import current_winners, is_confirmed, winner_behind
from study.store.conflicts import Conflict
from study.store.entries import Entry, recipe_of, space_of
from study.store.reader import Record, Studies
from study.store.schemas import SCHEMAS
from study.store.scores import RunPredictions, predictions_of, with_all_scores
from study.store.settings import flat, read_settings
from study.text import first_few
from trainers.errors import BadInput
from trainers.settings.methods import Method

# A dataset's name in a report, by its stored name and its digest.
DatasetNames = dict[tuple[str, str], str]


@dataclass(eq=False)
class Series:
    """The seeds of one recipe on one dataset. Runs that differ in anything else are never in one."""

    first: Record
    dataset: str
    """With a mark if the studies have other rows under the same name."""
    name: RecipeName
    """Its recipe's. Without the table's variant, and with a mark if another series has the same name."""
    asked: int
    studies: Studies
    space: RecipeName | None = None
    """The space that a search chose it from."""
    is_replaced: bool = False
    """Whether its search has since been asked for another winner."""
    runs: dict[int, Record] = field(default_factory=dict)
    failures: dict[int, Record] = field(default_factory=dict)
    conflicts: list[Conflict] = field(default_factory=list)

    @property
    def place(self) -> Place:
        return Place.of(self.first)._replace(dataset=self.dataset)

    @property
    def method(self) -> str:
        return self.first["method"]

    @property
    def encoder(self) -> str:
        return Path(self.first["model"]).name

    @property
    def recipe(self) -> str:
        return str(self.name)

    @property
    def full_name(self) -> RecipeName:
        return self.name.with_variant(self.first["variant"])

    @property
    def full_recipe(self) -> str:
        return str(self.full_name)

    @property
    def tuned_on(self) -> str | None:
        return self.first["tuned_on"]

    @property
    def is_a_bots(self) -> bool:
        return profile_of(self.first["own_data"], self.place.known_ratio).is_bot

    @property
    def is_short(self) -> bool:
        return len(self.runs) < self.asked

    @cached_property
    def settings(self) -> Record:
        """The first seed's, by dotted key."""
        return flat(read_settings(self.first["settings"]))

    @cached_property
    def predictions(self) -> dict[int, RunPredictions]:
        """By seed, of the runs that kept theirs."""
        return {run["seed"]: own for run, own in predictions_of(self.studies, list(self.runs.values()))}

    @property
    def scored_on(self) -> str:
        """Two scores on one dataset compare only if this is the same."""
        if self.first["cross_validated"]:
            return f"folds with {percent(self.settings['boundary.open_share'])} unknown"
        return "test rows"

    @property
    def keeps_a_share(self) -> bool:
        return self.settings["boundary.keep"] is not None

    def summary(self, score: str) -> Summary:
        return summarise(run[score] for _, run in sorted(self.runs.items()))

    def describe(self) -> Record:
        made_by = {"method": self.method, "model": self.first["model"], "recipe": self.full_recipe}
        return self.place.columns() | made_by | {"tuned_on": self.tuned_on}


class Results:
    def __init__(
        self,
        folders: Sequence[StudyFolder],
        recipe: str | None = None,
        datasets: Collection[str] = (),
        known_ratios: Collection[float] = (),
        run_ids: Collection[str] | None = None,
        search_ids: Collection[str] | None = None,
        methods: Sequence[str] = (),
        renames: Sequence[str] = (),
    ) -> None:
        """`run_ids` keeps only the series that have one of these runs, and `search_ids` only these searches."""
        self.studies, self.rename = Studies(folders), Renames(renames)
        self.methods = [Method.parse(name).name for name in methods]
        self.is_narrowed = bool(methods) or run_ids is not None
        tables = {name: self.studies.records(name) for name in ("runs", "failures")}
        sizes = self.studies.merged("datasets")
        names = _dataset_names(
            {(row["dataset"], row["data_digest"]) for rows in tables.values() for row in rows}
            | {
                (d["name"], digest)
                for study in self.studies.members
                for digest, d in study.manifest["datasets"].items()
            }
        )
        # A marked dataset is asked for by either name.
        chosen = {shown for (name, _), shown in names.items() if not datasets or name in datasets or shown in datasets}
        self.datasets = [d | {"name": names[d["name"], digest]} for digest, d in sizes.items()]
        self.datasets = [dataset for dataset in self.datasets if dataset["name"] in chosen]
        self.series = _sort_into_series(self.studies, tables, names)
        self.trials = _with_dataset_names(self.studies, self.series, names)
        self.winners = self.studies.records("winners")
        confirmed = [winner for winner in self.winners if is_confirmed(winner)]
        self._current_winners = current_winners(confirmed, self.studies.merged("searches"))
        if run_ids is not None:
            self.series = [
                s for s in self.series if any(r["run_id"] in run_ids for r in (s.failures | s.runs).values())
            ]
        if recipe is not None:
            self.series = _of_recipes(self.series, recipe)
        if methods:
            self.series = _of_methods(self.series, self.methods)
        if recipe is not None or methods:
            search_ids = {run["search_id"] for series in self.series for run in series.runs.values()}
            searches = self.studies.merged("searches")
            trainings = [searches.get(search_id, {}).get("training") for search_id in search_ids]
            search_ids |= {training["search_id"] for training in trainings if training}
        if search_ids is not None:
            self.trials = [trial for trial in self.trials if trial["search_id"] in search_ids]
        if datasets:
            self.series = [series for series in self.series if series.dataset in chosen]
            self.trials = [
                trial for trial in self.trials if any(p.dataset in {*chosen, *datasets} for p in places_in(trial))
            ]
        if known_ratios:
            self.series = [series for series in self.series if series.first["known_ratio"] in known_ratios]
            self.trials = [
                trial for trial in self.trials if any(p.known_ratio in known_ratios for p in places_in(trial))
            ]

    def compute_missing_scores(self) -> None:
        runs = with_all_scores(self.studies, [run for series in self.series for run in series.runs.values()])
        by_id = {run["run_id"]: run for run in runs}
        for series in self.series:
            series.runs = {seed: by_id[run["run_id"]] for seed, run in series.runs.items()}

    def winner_of(self, search_id: str) -> Record | None:
        """A search that was given more trials has several. This is the latest of those whose runs are shown."""
        own = [winner for winner in self._current_winners if winner["search_id"] == search_id]
        runs = (run for series in self.series for run in series.runs.values() if run["search_id"] == search_id)
        shown = [winner for run in runs if (winner := winner_behind(run, own))] if own else []
        return max(shown or own, key=lambda winner: winner["trials_tried"], default=None)

    def trials_behind(self, series: Series) -> int:
        """Count the trials that its search had tried when it chose this series."""
        winner = winner_behind(series.first, self.winners)
        return winner["trials_tried"] if winner else 0

    def trials_by_search(self) -> dict[str, list[Record]]:
        searches = defaultdict(list)
        for trial in sorted(self.trials, key=lambda t: (Place.of(t), t["search_id"], t["number"])):
            searches[trial["search_id"]].append(trial)
        return dict(searches)


def _of_recipes(series: list[Series], listed: str) -> list[Series]:
    by_method, wanted = defaultdict[str, list[RecipeName]](list), set()
    for s in series:
        by_method[s.method] += [s.name, s.full_name]
    offered = {str(own) for names in by_method.values() for own in names}
    for name in recipes_in(listed, offered):
        # A whole name means that recipe alone. A short one may stand for another in each method.
        among = {m: [own for own in names if str(own) == name or name not in offered] for m, names in by_method.items()}
        if not (meant := [(method, whole) for method, own in among.items() for whole in meant_by(name, own)]):
            there = first_few(sorted({s.recipe for s in series}), 10)
            raise BadInput(f"No run has the recipe '{name}'. There are: {there or 'none'}.")
        wanted.update(meant)
    return [s for s in series if wanted & {(s.method, s.recipe), (s.method, s.full_recipe)}]


def _of_methods(series: list[Series], methods: list[str]) -> list[Series]:
    offered = sorted({s.method for s in series})
    if missing := [method for method in methods if method not in offered]:
        raise BadInput(f"No run has the method '{missing[0]}'. There are: {first_few(offered, 10) or 'none'}.")
    return [s for s in series if s.method in methods]


def _dataset_names(datasets: set[tuple[str, str]]) -> DatasetNames:
    uses = Counter(name for name, _ in datasets)
    return {(name, digest): f"{name} #{digest[:6]}" if uses[name] > 1 else name for name, digest in datasets}


def _with_dataset_names(studies: Studies, series: list[Series], names: DatasetNames) -> list[Record]:
    """The trials. They store no digest, so their search's runs say which rows they had, or else their study."""
    found = {(run["search_id"], run["dataset"]): s.dataset for s in series for run in (s.failures | s.runs).values()}
    if any(name != shown for (name, _), shown in names.items()):
        for study in studies.members:
            for trial in study.records("trials"):
                digests = [key for key, d in study.manifest["datasets"].items() if d["name"] == trial["dataset"]]
                if len(digests) == 1:
                    found.setdefault((trial["search_id"], trial["dataset"]), names[trial["dataset"], digests[0]])
    return [t | {"dataset": found.get((t["search_id"], t["dataset"]), t["dataset"])} for t in studies.records("trials")]


def _empty_series(row: Record, groups: dict[str, Entry], datasets: DatasetNames, studies: Studies) -> Series:
    name, entry = recipe_of(row, groups), groups.get(row["group_id"], {})
    return Series(
        # If all of its seeds have failed, its first row is a failure's, which has fewer columns.
        first=dict.fromkeys(SCHEMAS["runs"].names) | row,
        dataset=datasets[row["dataset"], row["data_digest"]],
        name=name,
        asked=entry.get("seeds", 0),
        studies=studies,
        space=space_of(name) if row["search_id"] else None,
        is_replaced=entry.get("replaced", False),
    )


def _sort_into_series(studies: Studies, tables: dict[str, list[Record]], datasets: DatasetNames) -> list[Series]:
    groups, found = studies.groups(), {}
    for table, rows in tables.items():
        for row in rows:
            if (group := row["group_id"]) not in found:
                found[group] = _empty_series(row, groups, datasets, studies)
            if row["seed"] not in found[group].runs:
                getattr(found[group], table)[row["seed"]] = row
            found[group].asked = max(found[group].asked, len(found[group].runs | found[group].failures))
    for conflict in studies.conflicts["runs"]:
        found[conflict.record["group_id"]].conflicts.append(conflict)
    names = {group: (series.place, series.method, series.full_recipe) for group, series in found.items()}
    uses = Counter(names.values())
    for group, series in found.items():
        if uses[names[group]] > 1:
            series.name = series.name.ending_in(f" #{group[:4]}")
    return sorted(found.values(), key=lambda series: (series.place, series.method, series.full_recipe))
