"""From a request and a space to the searches that it stands for."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product

from search_spaces.resolved import ResolvedSpace
from search_spaces.space import RecipeContext, Space
from search_spaces.tree import SpaceTree
from study.data import folds
from study.data.place import Place
from study.data.profile import Profile
from study.data.protocols import Protocol, known_count
from study.fitting.inputs import Inputs
from study.plan.plan import Plan
from study.plan.resolving import add_inputs, context_of, load_space, places_of, with_language
from study.plan.warnings import recipe_warnings
from study.requests import SearchRequest
from study.searching.definition.continuing import continued
from study.searching.definition.search import Search
from study.searching.planning.hints import leaders_in, with_hints
from study.searching.planning.last_winner import with_last_winner
from study.searching.planning.optuna_parts import check_sampler_and_pruner, chosen_sampler
from study.searching.planning.search_plan import PlannedCell, SearchPlan
from study.searching.planning.short_search import is_short, shortened
from study.searching.scoring.open_dev import check_open_dev
from study.store.entries import CHOICES
from study.store.reader import Study
from study.store.upgrade import id_additions
from study.tables import Line, lines_asked, paper_table
from study.text import count
from study.tuning import OPEN_DEV
from trainers.errors import BadInput
from trainers.features import UNKNOWN

OPEN_SHARE_WHEN_ALL_ARE_KNOWN = 0.3
_TRIALS_UNDER_A_TIME_LIMIT = 10_000


def plan_searches(plan: SearchPlan) -> None:
    """Fill the plan with a cell for each method at each place, and with the searches that choose their training."""
    request = plan.request
    check_sampler_and_pruner(request)
    planner = _Planner(plan)
    lines = lines_asked(request.table, request.method)
    if not lines:
        raise BadInput(f"The table '{request.table}' has no method to tune. Give it to `study run`.")
    table = paper_table(request.table) if request.table else None
    places = []
    for dataset in plan.inputs.datasets.values():
        places += places_of(request, dataset, table)
    origins = {dataset.is_users_file for dataset in plan.inputs.datasets.values()}
    profiles = {_profile(plan, place) for place in places}
    if request.jointly and len(origins) > 1 and len(profiles) > 1:
        raise BadInput("--jointly takes benchmarks or bots' files, but not both, as they are scored differently.")

    places_by_search = [places] if request.jointly else [[place] for place in places]
    for searched_together, line in product(places_by_search, lines):
        for search in planner.searches(searched_together, line):
            plan.cells.append(PlannedCell(search, planner.search_for_training(search, line)))
    searches_by_id = {cell.trained_by.id: cell.trained_by for cell in plan.cells}
    plan.searches = list(searches_by_id.values())

    if OPEN_DEV in request.tune_on:
        for cell, seed in product(plan.cells, request.seeds_to_run):
            for protocol in replace(cell.search, seed=seed).protocols(plan.inputs):
                check_open_dev(protocol)
    for search in plan.searches:
        plan.warnings += _search_warnings(search)
    for name, space in planner.spaces.items():
        # A search tunes it anew.
        plan.warnings += recipe_warnings(replace(space, tuned_for={}), planner.uses[name])


class _Planner:
    """It plans each search once, however many cells ask for it."""

    def __init__(self, plan: SearchPlan) -> None:
        self.plan = plan
        self.request = plan.request
        self.spaces: dict[str, Space] = {}
        self.uses: dict[str, list[tuple[RecipeContext, ResolvedSpace]]] = defaultdict(list)
        self._planned: dict[tuple[tuple[Place, ...], str, str], list[Search]] = {}
        self._trials = plan.study.records("trials") if plan.study else []
        self._leaders = leaders_in(Study(self.request.start_from)) if self.request.start_from else None

    def searches(self, places: list[Place], line: Line) -> list[Search]:
        """Return one line's searches at these places: one for each search seed, and with `--per-seed` each seed."""
        key = (tuple(places), line.method, line.variant)
        if key not in self._planned:
            self._planned[key] = [self._after_earlier_work(search) for search in self._new_searches(places, line)]
        return self._planned[key]

    def search_for_training(self, search: Search, line: Line) -> Search:
        """Return the search that chooses a cell's training. In a table, that is done once, where it is cheapest."""
        request = self.request
        is_on_its_own = request.per_seed or request.jointly or request.reuse or search.seconds
        if not request.table or is_on_its_own or not search.space.has_proposals:
            return search
        intents = len(self.plan.inputs.datasets[search.dataset].intents)
        fewest = max(folds.FEWEST_INTENTS, request.folds)
        ratios = [ratio for ratio in paper_table(request.table).known_ratios if round(ratio * intents) >= fewest]
        place = search.place._replace(known_ratio=min([search.known_ratio, *ratios]))
        if _profile(self.plan, place) != _profile(self.plan, search.place):
            place = search.place
        method = search.space.strategy.trained_as.get(line.method, line.method)
        candidates = self.searches([place], replace(line, method=method))
        return next(other for other in candidates if other.search_seed == search.search_seed)

    def _new_searches(self, places: list[Place], line: Line) -> Iterator[Search]:
        """Load the space for one line at these places, add its inputs to the plan, and return its searches."""
        plan = self.plan
        method = line.method or None
        name = self.request.space if "space" in self.request.model_fields_set else _profile(plan, places[0]).space
        if name not in self.spaces:
            self.spaces[name] = load_space(plan, name, "space")
        space = self.spaces[name].with_values(line.changes)
        context = replace(_joint_context(plan, space, places, method), equal_steps=bool(line.variant))
        tree = _space_tree(space, context, method, plan.warnings)
        for branch in tree.branches:
            add_inputs(plan, branch)
            self.uses[name].append((context, branch))
        return _searches_of(plan, self.request, places, space, tree, line.variant)

    def _after_earlier_work(self, search: Search) -> Search:
        """Return the search as earlier work changes it: by `--reuse`, by a stored search, and by `--start-from`."""
        plan = self.plan
        request = self.request
        if request.reuse:
            search = with_last_winner(search, plan.folder, plan.inputs.datasets[search.dataset])
        if plan.study:
            # `--method` and `--table` choose a search, and do not edit one.
            may_change_method = not (request.method or request.table)
            search = continued(search, search.entry(plan.inputs), plan.study, self._trials, may_change_method)
        return with_hints(search, self._leaders) if self._leaders else search


def _profile(plan: Plan, place: Place) -> Profile:
    """Return whether the data at this place is studied as a benchmark or as a bot, with the defaults for that."""
    return plan.inputs.datasets[place.dataset].profile_at(place.known_ratio)


def _joint_context(plan: Plan, space: Space, places: list[Place], method: str | None) -> RecipeContext:
    """Return the facts that hold at all these places, for the space's overrides to ask about.

    An override for one dataset or ratio among several does not apply, and a warning says so.
    """
    contexts = [context_of(plan.inputs.datasets[place.dataset], place.known_ratio) for place in places]
    contexts = [with_language(plan.inputs, plan.request.allow_import, space, context, method) for context in contexts]
    for name in ("dataset", "known_ratio"):
        differs = len({getattr(context, name) for context in contexts}) > 1
        if differs and any(clause.by_user and name in clause.when for clause in space.clauses):
            plan.warnings.append(
                f"--jointly finds one setting for all, so overrides that ask for a {name.replace('_', ' ')} "
                "do not count."
            )
    has_one_ratio = len({place.known_ratio for place in places}) == 1
    return replace(
        contexts[0],
        dataset="+".join(dict.fromkeys(place.dataset for place in places)),
        known_ratio=contexts[0].known_ratio if has_one_ratio else 0.0,
        multilingual=any(context.multilingual for context in contexts),
        marked_rows=any(context.marked_rows for context in contexts),
    )


def _space_tree(space: Space, context: RecipeContext, method: str | None, warnings: list[str]) -> SpaceTree:
    """Resolve a space into the branches that a search chooses among. Refuse a space that can't be searched."""
    branches = space.branches(context, method)
    if any(branch.section("boundary") for branch in branches):
        # Hundreds of descents for each fold would cost far more than the encoder.
        with_users_solver = [branch for branch in branches if "boundary.solver" in branch.given]
        if any(branch.describe()["boundary.solver"] != "exact" for branch in with_users_solver):
            warnings.append("boundary.solver has no effect: a search of the boundary solves it exactly.")
        branches = space.with_values({"boundary.solver": "exact"}).branches(context, method)
    if len(branches) == 1 and not branches[0].ranges:
        raise BadInput(f"The space '{space.name}' has no range. Add one, or use `study run --recipe`.")
    tree = SpaceTree(branches, space.strategy)
    if len({settings.encoder.all_rows for settings in tree.corners}) > 1:
        raise BadInput("encoder.all_rows decides which rows score a trial, so it can't be searched. Give it one value.")
    return tree


def _searches_of(
    plan: Plan, request: SearchRequest, places: list[Place], space: Space, tree: SpaceTree, variant: str
) -> Iterator[Search]:
    """Yield the search of this space at these places: one for each search seed, and with `--per-seed` each seed."""
    tree = replace(tree, branches=[branch.without_unused_ranges() for branch in tree.branches])
    ending = "-jointly" if len(places) > 1 else ""
    if request.max_predict_ms:
        ending += f"-under-{request.max_predict_ms:g}ms"
    open_shares = {place: _open_share(request, place) for place in places}
    search = Search(
        place=places[0],
        space_name=space.name.ending_in(ending),
        space=tree,
        folds=request.folds,
        open_share=open_shares[places[0]],
        jointly={place: share for place, share in open_shares.items() if place != places[0]},
        max_predict_ms=request.max_predict_ms,
        metric=request.metric if "metric" in request.model_fields_set else _profile(plan, places[0]).metric,
        digests=_input_digests(plan.inputs, places, tree),
        trials=_trial_count(request, tree),
        per_seed=request.per_seed,
        sampler=chosen_sampler(request, tree.strategy),
        pruner=request.pruner,
        time_limit=request.time,
        given_keys=_given_keys(request, space, tree),
        variant=variant,
    )
    seeds = request.seeds_to_run if request.per_seed else [0]
    for search_seed, seed in product(dict.fromkeys(request.search_seed), seeds):
        seeded = replace(search, search_seed=search_seed, seed=seed)
        if plan.study:
            seeded = replace(seeded, id_additions=id_additions(plan.study.manifest["searches"], seeded.id))
        counted = _with_held_rows(seeded, plan.inputs)
        yield shortened(counted, plan.inputs) if is_short(request, counted) else counted


def _open_share(request: SearchRequest, place: Place) -> float:
    """Return the share of unknown texts to tune for: the user's, or else that of the intents that are not known."""
    return request.open_share or round(1 - place.known_ratio, 6) or OPEN_SHARE_WHEN_ALL_ARE_KNOWN


def _input_digests(inputs: Inputs, places: list[Place], tree: SpaceTree) -> list[str]:
    """List the digests of all data, models and modules that a search may use, with the starting recipe's first."""
    dataset = inputs.datasets[places[0].dataset]
    all_digests = {inputs.datasets[place.dataset].digest for place in places}
    for settings in tree.corners:
        all_digests.update(inputs.digests(dataset.name, settings))
    of_start = inputs.digests(dataset.name, tree.branches[0].at({}))
    return of_start + sorted(all_digests - set(of_start))


def _trial_count(request: SearchRequest, tree: SpaceTree) -> int:
    """Return the most trials that a search gets: by `--trials`, or else by `--time`, the space or the default."""
    if not tree.has_proposals:
        # One trial already tries all the boundary's candidates.
        return 1
    if "trials" in request.model_fields_set:
        return request.trials
    if request.time:
        return _TRIALS_UNDER_A_TIME_LIMIT
    return tree.strategy.trials or request.trials


def _given_keys(request: SearchRequest, space: Space, tree: SpaceTree) -> frozenset[str]:
    """Return the keys of a search's definition that the user chose, in a file or with an option."""
    given_settings: set[str] = set()
    for branch in tree.branches:
        given_settings |= branch.given
    keys = given_settings | (request.model_fields_set & {"folds", "open_share", "metric"})
    # The name shows what options have changed, but not what a file has.
    if given_settings - set(space.name.changes):
        keys.add(CHOICES)
    return frozenset(keys)


def _with_held_rows(search: Search, inputs: Inputs) -> Search:
    """Return the search with its count of held-out rows, and with one trial if those are too few to rank on."""
    held_rows = min(_count_held_rows(search, protocol) for protocol in search.protocols(inputs))
    search = replace(search, held_rows=held_rows)
    return search if search.can_rank else replace(search, trials=1)


def _count_held_rows(search: Search, protocol: Protocol) -> int:
    """Count the in-scope rows that a search's folds hold out at one place. Refuse data too small to search on."""
    name = protocol.dataset.name
    known = known_count(protocol.dataset, protocol.place.known_ratio)
    if known < folds.FEWEST_INTENTS:
        raise BadInput(
            f"A search hides some intents to stand for unknown ones, so it needs {folds.FEWEST_INTENTS} "
            f"known intents, and '{name}' gives {known}. Use `study run` on it instead."
        )
    if search.folds > known:
        raise BadInput(f"{search.folds} folds need as many known intents, and there are {known}. Lower --folds.")
    held: set[int] = set()
    for (fold,) in search.deal([protocol]):
        held.update(fold.numbers[fold.labels != UNKNOWN].tolist())
    if protocol.keeps_dev and not (protocol.split.dev and len(held) >= folds.FEWEST_ROWS_TO_RANK):
        raise BadInput(
            f"'{name}' has too few sentences to score a search on: an intent needs 3 to spare one. "
            "Add sentences or a dev file, or use --space auto, which needs none."
        )
    return len(held)


def _search_warnings(search: Search) -> Iterator[str]:
    """Warn if a search has too few rows to compare settings on, or too few trials for its grid."""
    if not search.can_rank:
        yield (
            f"'{search.dataset}' can spare {count(search.held_rows, 'sentence')}, too few to compare settings on. So "
            "the starting recipe stays, and only its threshold is set. A second sentence for each intent would help."
        )
    elif search.is_short and search.reused is None and not search.last_to_try.training_key():
        if any(settings.training_key() for settings in search.space.corners):
            yield f"Training on '{search.dataset}' would take long, so the encoder stays frozen. --trials 2 trains it."
    elif search.sampler == "grid":
        first_untried = next(islice(search.space.grid(), search.trials, None), None)
        if first_untried is not None:
            yield f"The grid has more than {search.trials} points. Raise --trials to try them all."
