"""From a request and a space to the searches on one dataset."""

from collections.abc import Iterator
from dataclasses import replace

from search_spaces.space import RecipeContext, Space
from search_spaces.tree import SpaceTree
from study.data import folds, protocol
from study.data.dataset import Dataset
from study.data.place import Place
from study.plan.inputs import StudyInputs
from study.plan.searches import Search
from study.requests import SearchRequest
from study.text import count
from trainers.errors import BadInput

OPEN_SHARE_WHEN_ALL_ARE_KNOWN = 0.3
_TRIALS_UNDER_A_TIME_LIMIT = 10_000


def space_tree(space: Space, context: RecipeContext, method: str | None, warnings: list[str]) -> SpaceTree:
    branches = space.branches(context, method)
    if any(branch.section("boundary") for branch in branches):
        # Hundreds of descents for each fold would cost far more than the encoder.
        if any("boundary.solver" in b.given and b.describe()["boundary.solver"] != "exact" for b in branches):
            warnings.append("boundary.solver has no effect: a search of the boundary solves it exactly.")
        branches = space.with_values({"boundary.solver": "exact"}).branches(context, method)
    if len(branches) == 1 and not branches[0].ranges:
        raise BadInput(f"The space '{space.name}' has no range. Add one, or use `study run --recipe`.")
    tree = SpaceTree(branches, space.shortlist)
    if len({settings.encoder.all_rows for settings in tree.corners}) > 1:
        raise BadInput("encoder.all_rows decides which rows score a trial, so it can't be searched. Give it one value.")
    return tree


def searches_of(
    request: SearchRequest, place: Place, name: str, tree: SpaceTree, inputs: StudyInputs, as_release_1: bool
) -> Iterator[Search]:
    dataset, asked = inputs.datasets[place.dataset], request.model_fields_set
    if not as_release_1:
        tree = replace(tree, branches=[branch.without_unused_ranges() for branch in tree.branches])
    trials = _TRIALS_UNDER_A_TIME_LIMIT if request.time and "trials" not in asked else request.trials
    of_others = {digest for settings in tree.corners for digest in inputs.digests(dataset.name, settings)}
    digests = inputs.digests(dataset.name, tree.branches[0].at({}))
    search = Search(
        place=place,
        space_name=name,
        space=tree,
        folds=request.folds,
        open_share=request.open_share or round(1 - place.known_ratio, 6) or OPEN_SHARE_WHEN_ALL_ARE_KNOWN,
        metric="accuracy" if dataset.own and "metric" not in asked else request.metric,
        digests=digests + sorted(of_others - set(digests)),
        # One trial already tries all the boundary's candidates.
        trials=trials if tree.has_proposals else 1,
        per_seed=request.per_seed,
        sampler=request.sampler,
        time_limit=request.time,
        as_release_1=as_release_1,
    )
    for seed in request.seeds_to_run if request.per_seed else [0]:
        yield _fitted_to_the_rows(replace(search, seed=seed), dataset)


def _fitted_to_the_rows(search: Search, dataset: Dataset) -> Search:
    known = protocol.known_count(dataset, search.known_ratio)
    if known < folds.FEWEST_INTENTS:
        raise BadInput(
            f"A search hides some intents to stand for unknown ones, so it needs {folds.FEWEST_INTENTS} "
            f"known intents, and '{dataset.name}' gives {known}. Use `study run` on it instead."
        )
    if search.folds > known:
        raise BadInput(f"{search.folds} folds need as many known intents, and there are {known}. Lower --folds.")
    search = replace(search, held_rows=len({row for fold in search.deal(dataset) for row in fold.held.tolist()}))
    dev = protocol.split_at(dataset, search.place, search.seed, all_rows=False).dev
    if not search.space.start.encoder.all_rows and not (len(dev) and search.can_rank):
        raise BadInput(
            f"'{dataset.name}' has too few sentences to score a search on: an intent needs 3 to spare one. "
            "Add sentences or a dev file, or use --space auto, which needs none."
        )
    return search if search.can_rank else replace(search, trials=1)


def search_warnings(search: Search) -> Iterator[str]:
    if not search.can_rank:
        yield (
            f"'{search.dataset}' can spare {count(search.held_rows, 'sentence')}, too few to compare settings on. So "
            "the starting recipe stays, and only its threshold is set. A second sentence for each intent would help."
        )
    elif search.sampler == "grid" and next((True for n, _ in enumerate(search.space.grid()) if n >= search.trials), 0):
        yield f"The grid has more than {search.trials} points. Raise --trials to try them all."
