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
    """A series is the seeds of one recipe on one dataset. Runs that differ in anything else are never in one."""

    first: Record
    """This is the first run's row. It stands for what all the runs share."""
    dataset: str
    """This name has a mark if the studies have other rows under the same name."""
    name: RecipeName
    """This names the recipe, without the table's variant. It has a mark if another series has the same name."""
    asked: int
    """This is the number of seeds that were asked for."""
    studies: Studies
    space: RecipeName | None = None
    """A search chose the recipe from this space."""
    is_replaced: bool = False
    """This is true if its search has since been asked for another winner."""
    runs: dict[int, Record] = field(default_factory=dict)
    failures: dict[int, Record] = field(default_factory=dict)
    conflicts: list[Conflict] = field(default_factory=list)
    searches: list["Series"] = field(default_factory=list)
    """If it joins the winners of several search seeds, these are their series, and `runs` has their mean scores."""

    @property
    def parts(self) -> list["Series"]:
        """Return the series of its search seeds, or just itself. The runs of these are as they were stored."""
        return self.searches or [self]

    @property
    def stored_runs(self) -> list[Record]:
        """List the runs behind its scores, by seed."""
        return [part.runs[seed] for seed in sorted(self.runs) for part in self.parts]

    @property
    def place(self) -> Place:
        return Place.of(self.first)._replace(dataset=self.dataset)

    @property
    def method(self) -> str:
        return self.first["method"]

    @property
    def encoder(self) -> str:
        return " / ".join(dict.fromkeys(Path(part.first["model"]).name for part in self.parts))

    @property
    def recipe(self) -> str:
        return str(self.name)

    @property
    def full_name(self) -> RecipeName:
        """Return the recipe's name together with the table's variant."""
        return self.name.with_variant(self.first["variant"])

    @property
    def full_recipe(self) -> str:
        return str(self.full_name)

    @property
    def joined_name(self) -> RecipeName:
        """Return the name that it shares with the winners of other search seeds, such as `paper-searches`."""
        return self.space.ending_in("-searches") if self.space else self.name

    @property
    def tuned_on(self) -> str | None:
        return self.first["tuned_on"]

    @property
    def is_a_bots(self) -> bool:
        """Tell whether its data is studied as a bot's, and not as a benchmark."""
        return profile_of(self.first["own_data"], self.place.known_ratio).is_bot

    @property
    def is_short(self) -> bool:
        """Tell whether fewer seeds have finished than were asked for."""
        return len(self.runs) < self.asked

    @cached_property
    def settings(self) -> Record:
        """Return the first seed's settings by dotted key."""
        return flat(read_settings(self.first["settings"]))

    @cached_property
    def predictions(self) -> dict[int, RunPredictions]:
        """Return the test predictions by seed, for the runs that kept theirs."""
        return {run["seed"]: stored for run, stored in predictions_of(self.studies, list(self.runs.values()))}

    @property
    def scored_on(self) -> str:
        """Name the kind of rows that scored it. Two scores on one dataset compare only if this is the same."""
        if self.first["cross_validated"]:
            return f"folds with {percent(self.settings['boundary.open_share'])} unknown"
        return "test rows"

    @property
    def keeps_a_share(self) -> bool:
        """Tell whether its threshold was set by `boundary.keep`."""
        return self.settings["boundary.keep"] is not None

    def summary(self, score: str) -> Summary:
        """Return the mean and the spread of a score over the seeds."""
        return summarise(run[score] for _, run in sorted(self.runs.items()))

    def search_spread(self, score: str) -> float | None:
        """Return the standard deviation between the search seeds' means of a score, or None without several."""
        means = [summarise(part.runs[seed][score] for seed in self.runs).mean for part in self.searches]
        return summarise(means).std

    def describe(self) -> Record:
        """Return the columns that say which series a cell's record is of."""
        made_by = {"method": self.method, "model": self.first["model"], "recipe": self.full_recipe}
        search_seeds = len(self.parts) if self.space else None
        tuning = {"tuned_on": self.tuned_on, "search_seed": self.first["search_seed"], "search_seeds": search_seeds}
        return self.place.columns() | made_by | tuning


class Results:
    """This holds the series, trials and winners of some studies, narrowed to those that a report asks for."""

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
        further_methods: Collection[str] = (),
    ) -> None:
        """Read the studies, and keep what passes every filter that is given.

        `run_ids` keeps only the series that have one of these runs, and `search_ids` only these searches.
        `further_methods` pass the filter of `methods` too, but need not have been run.
        """
        self.studies = Studies(folders)
        self.rename = Renames(renames)
        self.methods = [Method.parse(name).name for name in methods]
        self.is_narrowed = bool(methods) or run_ids is not None
        self.has_chosen_ratios = bool(known_ratios) or run_ids is not None
        tables = {name: self.studies.records(name) for name in ("runs", "failures")}
        sizes = self.studies.merged("datasets")
        names = _dataset_names(self.studies, tables)
        # A marked dataset is asked for by either name.
        chosen = {shown for (name, _), shown in names.items() if not datasets or name in datasets or shown in datasets}
        self.datasets = [size | {"name": names[size["name"], digest]} for digest, size in sizes.items()]
        self.datasets = [dataset for dataset in self.datasets if dataset["name"] in chosen]
        self.series = _sort_into_series(self.studies, tables, names)
        self.trials = _with_dataset_names(self.studies, self.series, names)
        self.all_methods = {row["method"] for rows in (*tables.values(), self.trials) for row in rows}
        """These are the methods of all runs and trials, whatever the filters keep."""
        self.winners = self.studies.records("winners")
        confirmed = [winner for winner in self.winners if is_confirmed(winner)]
        self._current_winners = current_winners(confirmed, self.studies.merged("searches"))
        unrun = self._trials_without_runs()
        if run_ids is not None:
            self.series = [series for series in self.series if _has_any_run(series, run_ids)]
        if recipe is not None:
            self.series = _of_recipes(self.series, recipe)
            search_ids = self._searches_behind_series()
            unrun = []
        if methods:
            _refuse_absent(self.methods, {series.method for series in self.series} | {each["method"] for each in unrun})
            wanted = {*self.methods, *further_methods}
            self.series = [series for series in self.series if series.method in wanted]
            search_ids = self._searches_behind_series()
            search_ids |= {trial["search_id"] for trial in unrun if trial["method"] in wanted}
        if search_ids is not None:
            self.trials = [trial for trial in self.trials if trial["search_id"] in search_ids]
        if datasets:
            self.series = [series for series in self.series if series.dataset in chosen]
            wanted = {*chosen, *datasets}
            self.trials = [trial for trial in self.trials if any(place.dataset in wanted for place in places_in(trial))]
        if known_ratios:
            self.series = [series for series in self.series if series.first["known_ratio"] in known_ratios]
            self.trials = [
                trial for trial in self.trials if any(place.known_ratio in known_ratios for place in places_in(trial))
            ]

    def _trials_without_runs(self) -> list[Record]:
        """Return the trials of the searches that have no run, as after `--seeds 0`."""
        with_runs = {run["search_id"] for series in self.series for run in series.runs.values()}
        return [trial for trial in self.trials if trial["search_id"] not in with_runs]

    def _searches_behind_series(self) -> set[str]:
        """Return the ids of the searches that chose the series, and of those that their training came from."""
        search_ids = {run["search_id"] for series in self.series for run in series.runs.values()}
        searches = self.studies.merged("searches")
        trainings = [searches.get(search_id, {}).get("training") for search_id in search_ids]
        return search_ids | {training["search_id"] for training in trainings if training}

    def compute_missing_scores(self) -> None:
        """Fill in the scores that runs did not store, from their predictions."""
        runs = with_all_scores(self.studies, [run for series in self.series for run in series.runs.values()])
        by_id = {run["run_id"]: run for run in runs}
        for series in self.series:
            series.runs = {seed: by_id[run["run_id"]] for seed, run in series.runs.items()}

    def winner_of(self, search_id: str) -> Record | None:
        """Return a search's confirmed winner, or None.

        A search that was given more trials has several. The latest of those whose runs are shown is preferred.
        """
        winners = [winner for winner in self._current_winners if winner["search_id"] == search_id]
        if not winners:
            return None
        runs = [run for series in self.series for run in series.runs.values() if run["search_id"] == search_id]
        shown = list(filter(None, (winner_behind(run, winners) for run in runs)))
        return max(shown or winners, key=lambda winner: winner["trials_tried"])

    def outcome_of(self, search_id: str) -> Record | None:
        """Return a search's winner even if no fresh fold has confirmed it, or None if it has none."""
        winners = [winner for winner in self.winners if winner["search_id"] == search_id]
        return self.winner_of(search_id) or max(winners, key=lambda winner: winner["trials_tried"], default=None)

    def trials_behind(self, series: Series) -> int:
        """Count the trials that its search had tried when it chose this series."""
        winner = winner_behind(series.first, self.winners)
        return winner["trials_tried"] if winner else 0

    def trials_by_search(self) -> dict[str, list[Record]]:
        """Return each search's trials in order, by the search's id."""
        searches = defaultdict(list)
        for trial in sorted(self.trials, key=lambda trial: trial["number"]):
            searches[trial["search_id"]].append(trial)
        order = ("method", "space", "sampler", "pruner", "search_seed", "seed", "search_id")
        firsts = [trials[0] for trials in searches.values()]
        firsts.sort(key=lambda first: (Place.of(first), *(first[column] for column in order)))
        return {first["search_id"]: searches[first["search_id"]] for first in firsts}


def _has_any_run(series: Series, run_ids: Collection[str]) -> bool:
    """Tell whether one of these runs, finished or failed, is in the series."""
    return any(run["run_id"] in run_ids for run in (series.failures | series.runs).values())


def _of_recipes(all_series: list[Series], listed: str) -> list[Series]:
    """Keep the series of the recipes in a list such as "A,B". Refuse a name that no run has."""
    by_method: dict[str, list[RecipeName]] = defaultdict(list)
    for series in all_series:
        by_method[series.method] += _names_of(series)
    offered = {str(recipe) for recipes in by_method.values() for recipe in recipes}
    wanted = set()
    for name in recipes_in(listed, offered):
        meant = []
        for method, recipes in by_method.items():
            # A whole name means that recipe alone. A short one may stand for another in each method.
            if name in offered:
                recipes = [recipe for recipe in recipes if str(recipe) == name]
            meant += [(method, full_name) for full_name in meant_by(name, recipes)]
        if not meant:
            there = first_few(sorted({series.recipe for series in all_series}), 10)
            raise BadInput(f"No run has the recipe '{name}'. There are: {there or 'none'}.")
        wanted.update(meant)
    return [series for series in all_series if wanted & {(series.method, str(name)) for name in _names_of(series)}]


def _names_of(series: Series) -> list[RecipeName]:
    """List the recipe names under which a report may show a series."""
    return [series.name, series.full_name, series.joined_name, series.joined_name.with_variant(series.first["variant"])]


def _refuse_absent(methods: list[str], offered: set[str]) -> None:
    """Refuse a method that is not among those that were run."""
    if missing := [method for method in methods if method not in offered]:
        there = first_few(sorted(offered), 10)
        raise BadInput(f"No run has the method '{missing[0]}'. There are: {there or 'none'}.")


def _dataset_names(studies: Studies, tables: dict[str, list[Record]]) -> DatasetNames:
    """Name each dataset for a report. Where several share a name, each gets the start of its digest as a mark."""
    datasets = {(row["dataset"], row["data_digest"]) for rows in tables.values() for row in rows}
    for study in studies.members:
        datasets |= {(entry["name"], digest) for digest, entry in study.manifest["datasets"].items()}
    uses = Counter(name for name, _ in datasets)
    return {(name, digest): f"{name} #{digest[:6]}" if uses[name] > 1 else name for name, digest in datasets}


def _with_dataset_names(studies: Studies, all_series: list[Series], names: DatasetNames) -> list[Record]:
    """Return all trials, each with its dataset named as the report names it.

    A trial stores no digest, so its search's runs say which rows it had, or else its study does.
    """
    shown_names = {}
    for series in all_series:
        for run in (series.failures | series.runs).values():
            shown_names[run["search_id"], run["dataset"]] = series.dataset
    if any(name != shown for (name, _), shown in names.items()):
        for study in studies.members:
            for trial in study.records("trials"):
                digests = [
                    key for key, entry in study.manifest["datasets"].items() if entry["name"] == trial["dataset"]
                ]
                if len(digests) == 1:
                    shown_names.setdefault((trial["search_id"], trial["dataset"]), names[trial["dataset"], digests[0]])
    return [
        trial | {"dataset": shown_names.get((trial["search_id"], trial["dataset"]), trial["dataset"])}
        for trial in studies.records("trials")
    ]


def _empty_series(row: Record, groups: dict[str, Entry], datasets: DatasetNames, studies: Studies) -> Series:
    """Make the series that this row belongs to, with no runs in it yet."""
    name = recipe_of(row, groups)
    entry = groups.get(row["group_id"], {})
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
    """Sort the finished and the failed runs into series, and mark the names of series that would look the same."""
    groups = studies.groups()
    by_group: dict[str, Series] = {}
    for table, rows in tables.items():
        for row in rows:
            group = row["group_id"]
            if group not in by_group:
                by_group[group] = _empty_series(row, groups, datasets, studies)
            series = by_group[group]
            if row["seed"] not in series.runs:
                by_seed = series.runs if table == "runs" else series.failures
                by_seed[row["seed"]] = row
            series.asked = max(series.asked, len(series.runs | series.failures))
    for conflict in studies.conflicts["runs"]:
        by_group[conflict.record["group_id"]].conflicts.append(conflict)
    names = {group: (series.place, series.method, series.full_recipe) for group, series in by_group.items()}
    uses = Counter(names.values())
    for group, series in by_group.items():
        if uses[names[group]] > 1:
            series.name = series.name.ending_in(f" #{group[:4]}")
    return sorted(by_group.values(), key=lambda series: (series.place, series.method, series.full_recipe))
