"""From a request and a space to the searches that it stands for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from search_spaces.resolved import ResolvedSpace
from search_spaces.space import RecipeContext, Space
from search_spaces.tree import SpaceTree
from study.data import folds
from study.data.place import Place
from study.data.protocols import Protocol, known_count
from study.model.inputs import Inputs
from study.plan.plan import Plan
from study.plan.resolving import add_inputs, context_of, load_space, places_of, with_language
from study.plan.runs import Run
from study.plan.warnings import recipe_warnings
from study.requests import SearchRequest
from study.searching.continuing import continued
from study.searching.hints import leaders_in, with_hints
from study.searching.last_winner import with_last_winner
from study.searching.search import Search
from study.store.entries import CHOICES, Entry
from study.store.reader import Record, Study
from study.text import count
from trainers.errors import BadInput
from trainers.features import UNKNOWN
from trainers.settings import Settings
from trainers.settings.methods import Method

OPEN_SHARE_WHEN_ALL_ARE_KNOWN = 0.3
_TRIALS_UNDER_A_TIME_LIMIT = 10_000


@dataclass
class SearchPlan(Plan):
    searches: list[Search] = field(default_factory=list)

    def starts(self) -> dict[str, Settings]:
        return {place.dataset: search.space.start for search in self.searches for place in search.places}

    def extremes(self) -> list[tuple[str, Settings]]:
        return [(p.dataset, settings) for s in self.searches for p in s.places for settings in s.space.corners]

    def seeds_allowed(self, search: Search) -> range:
        """How many may be run. For a user's own data under a time limit, that decides, unless the user has."""
        request, asked = self.request, 1 if search.per_seed else len(self.request.seeds_to_run)
        is_open = self.inputs.datasets[search.dataset].own and request.model_fields_set.isdisjoint(("seeds", "seed"))
        return range(1 if is_open and search.seconds else asked, asked + 1)

    def winners_runs(self, search: Search, winner: Record) -> list[Run]:
        allowed = self.seeds_allowed(search)
        seeds = self.request.seeds_to_run[: winner["seeds"] if winner["seeds"] in allowed else allowed[-1]]
        return search.runs_of(winner, seeds, self.inputs)

    @property
    def seconds(self) -> float:
        """For all searches: `--time`, or else their spaces' own. 0 is no limit."""
        each = [search.seconds for search in self.searches]
        return each[0] if each and self.searches[0].time_limit else sum(each) * all(each)

    def entries(self) -> dict[str, dict[str, Entry]]:
        return super().entries() | {"searches": {search.id: search.entry(self.inputs) for search in self.searches}}


def plan_searches(plan: SearchPlan, request: SearchRequest) -> None:
    methods: list[str | None] = [Method.parse(name).name for name in request.method] or [None]
    uses: dict[str, list[tuple[RecipeContext, ResolvedSpace]]] = defaultdict(list)
    spaces: dict[str, Space] = {}
    datasets = list(plan.inputs.datasets.values())
    places = [place for dataset in datasets for place in places_of(request, dataset)]
    if request.jointly and len({dataset.own for dataset in datasets}) > 1:
        raise BadInput("--jointly takes benchmarks or your own files, but not both, as they are scored differently.")
    for together in [places] if request.jointly else [[place] for place in places]:
        own = plan.inputs.datasets[together[0].dataset].own
        name = "auto" if own and "space" not in request.model_fields_set else request.space
        space = spaces[name] = spaces.get(name) or load_space(plan, name, "space")
        for method in dict.fromkeys(methods):
            tree = _space_tree(space, context := _context(plan, space, together, method), method, plan.warnings)
            for branch in tree.branches:
                add_inputs(plan, branch)
                uses[name].append((context, branch))
            plan.searches += _searches_of(plan, request, together, space, tree)
    plan.searches = list(_after_earlier_work(plan, request))
    plan.warnings += [warning for search in plan.searches for warning in _warnings(search)]
    for name, space in spaces.items():
        # A search tunes it anew.
        plan.warnings += recipe_warnings(replace(space, tuned_for={}), uses[name])


def _context(plan: Plan, space: Space, places: list[Place], method: str | None) -> RecipeContext:
    """For several places, what holds of all. An override for one dataset or ratio among several does not apply."""
    own = [context_of(plan.inputs.datasets[place.dataset], place.known_ratio) for place in places]
    own = [with_language(plan.inputs, plan.request.allow_import, space, context, method) for context in own]
    context = replace(
        own[0],
        dataset="+".join(dict.fromkeys(place.dataset for place in places)),
        known_ratio=own[0].known_ratio * (len({place.known_ratio for place in places}) == 1),
        multilingual=any(each.multilingual for each in own),
        marked_rows=any(each.marked_rows for each in own),
    )
    plan.warnings += [
        f"--jointly finds one setting for all, so overrides that ask for a {name.replace('_', ' ')} do not count."
        for name in ("dataset", "known_ratio")
        if len({getattr(each, name) for each in own}) > 1 and any(c.by_user and name in c.when for c in space.clauses)
    ]
    return context


def _after_earlier_work(plan: SearchPlan, request: SearchRequest) -> Iterator[Search]:
    leaders = leaders_in(Study(request.start_from)) if request.start_from else None
    trials = plan.study.records("trials") if plan.study else []
    for search in plan.searches:
        if request.reuse:
            search = with_last_winner(search, plan.folder, plan.inputs.datasets[search.dataset])
        if plan.study:
            # `--method` chooses a search, and does not edit one.
            search = continued(search, search.entry(plan.inputs), plan.study, trials, not request.method)
        yield with_hints(search, leaders) if leaders else search


def _space_tree(space: Space, context: RecipeContext, method: str | None, warnings: list[str]) -> SpaceTree:
    branches = space.branches(context, method)
    if any(branch.section("boundary") for branch in branches):
        # Hundreds of descents for each fold would cost far more than the encoder.
        if any("boundary.solver" in b.given and b.describe()["boundary.solver"] != "exact" for b in branches):
            warnings.append("boundary.solver has no effect: a search of the boundary solves it exactly.")
        branches = space.with_values({"boundary.solver": "exact"}).branches(context, method)
    if len(branches) == 1 and not branches[0].ranges:
        raise BadInput(f"The space '{space.name}' has no range. Add one, or use `study run --recipe`.")
    tree = SpaceTree(branches, space.strategy)
    if len({settings.encoder.all_rows for settings in tree.corners}) > 1:
        raise BadInput("encoder.all_rows decides which rows score a trial, so it can't be searched. Give it one value.")
    return tree


def _searches_of(
    plan: Plan, request: SearchRequest, places: list[Place], space: Space, tree: SpaceTree
) -> Iterator[Search]:
    inputs, dataset, asked = plan.inputs, plan.inputs.datasets[places[0].dataset], request.model_fields_set
    shares = {p: request.open_share or round(1 - p.known_ratio, 6) or OPEN_SHARE_WHEN_ALL_ARE_KNOWN for p in places}
    ending = "-jointly" * (len(places) > 1) + (f"-under-{request.max_predict_ms:g}ms" if request.max_predict_ms else "")
    tree = replace(tree, branches=[branch.without_unused_ranges() for branch in tree.branches])
    given = {key for branch in tree.branches for key in branch.given}
    # The name shows what options have changed, but not what a file has.
    own = given | (asked & {"folds", "open_share", "metric"}) | ({CHOICES} if given - {*space.name.changes} else set())
    trials = _TRIALS_UNDER_A_TIME_LIMIT if request.time and "trials" not in asked else request.trials
    of_others = {digest for settings in tree.corners for digest in inputs.digests(dataset.name, settings)}
    of_others |= {inputs.datasets[place.dataset].digest for place in places}
    digests = inputs.digests(dataset.name, tree.branches[0].at({}))
    search = Search(
        place=places[0],
        space_name=space.name.ending_in(ending),
        space=tree,
        folds=request.folds,
        open_share=shares.pop(places[0]),
        jointly=shares,
        max_predict_ms=request.max_predict_ms,
        metric="accuracy" if dataset.own and "metric" not in asked else request.metric,
        digests=digests + sorted(of_others - set(digests)),
        # One trial already tries all the boundary's candidates.
        trials=trials if tree.has_proposals else 1,
        per_seed=request.per_seed,
        sampler=request.sampler,
        time_limit=request.time,
        own=frozenset(own),
    )
    stored = plan.study.manifest["searches"] if plan.study else {}
    closed = {key.rpartition("-")[0] for key, entry in stored.items() if entry.get("closed")}
    search = replace(search, is_second=search.id.rpartition("-")[0] in closed)
    for seed in request.seeds_to_run if request.per_seed else [0]:
        yield _fitted_to_the_rows(replace(search, seed=seed), inputs)


def _fitted_to_the_rows(search: Search, inputs: Inputs) -> Search:
    search = replace(search, held_rows=min(_held_rows(search, protocol) for protocol in search.protocols(inputs)))
    return search if search.can_rank else replace(search, trials=1)


def _held_rows(search: Search, protocol: Protocol) -> int:
    name, known = protocol.dataset.name, known_count(protocol.dataset, protocol.place.known_ratio)
    if known < folds.FEWEST_INTENTS:
        raise BadInput(
            f"A search hides some intents to stand for unknown ones, so it needs {folds.FEWEST_INTENTS} "
            f"known intents, and '{name}' gives {known}. Use `study run` on it instead."
        )
    if search.folds > known:
        raise BadInput(f"{search.folds} folds need as many known intents, and there are {known}. Lower --folds.")
    held = {n for (fold,) in search.deal([protocol]) for n in fold.numbers[fold.labels != UNKNOWN].tolist()}
    if protocol.keeps_dev and not (protocol.split.dev and len(held) >= folds.FEWEST_ROWS_TO_RANK):
        raise BadInput(
            f"'{name}' has too few sentences to score a search on: an intent needs 3 to spare one. "
            "Add sentences or a dev file, or use --space auto, which needs none."
        )
    return len(held)


def _warnings(search: Search) -> Iterator[str]:
    if not search.can_rank:
        yield (
            f"'{search.dataset}' can spare {count(search.held_rows, 'sentence')}, too few to compare settings on. So "
            "the starting recipe stays, and only its threshold is set. A second sentence for each intent would help."
        )
    elif search.sampler == "grid" and next((True for n, _ in enumerate(search.space.grid()) if n >= search.trials), 0):
        yield f"The grid has more than {search.trials} points. Raise --trials to try them all."
