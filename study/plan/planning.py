"""Turning a request into runs and searches. All bad input is found here, before Ray starts."""

import time
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

from cluster.connection import ray_address
from cluster.resources import Resources
from search_spaces.resolved import ResolvedSpace
from search_spaces.space import RecipeContext, Space
from study.data.dataset import Dataset
from study.data.loading import load_dataset
from study.data.readers.columns import Columns
from study.plan import earlier
from study.plan.defaults import defaults_version_of, with_defaults_of
from study.plan.grid_planning import plan_grid
from study.plan.inputs import StudyInputs, as_the_study_cut_it
from study.plan.plan import Plan
from study.plan.resolving import add_inputs, context_of, load_space, places_of, table_name, with_language
from study.plan.search_planning import search_warnings, searches_of, space_tree
from study.plan.warnings import recipe_warnings
from study.requests import Request, RunRequest, SearchRequest
from study.store.reader import DEFAULT_ROOT, Study
from study.tables import paper_table
from trainers.common.cache_location import cache_limit
from trainers.errors import BadInput
from trainers.settings.methods import Method


def make_plan(request: Request) -> Plan:
    started, address = time.monotonic(), ray_address(request.address)
    resources = Resources(request.cpus_per_trial, request.gpus_per_trial, request.ranks)
    if isinstance(request, RunRequest) and request.executor == "process" and (address or request.ranks > 1):
        raise BadInput("--executor process uses no Ray. Leave it out, or else --ranks, --address and RAY_ADDRESS.")
    if isinstance(request, RunRequest) and len(request.model) > 1:
        raise BadInput("`study run` takes one --model. Give a command for each, or let `study search` choose.")
    cache_limit()
    datasets = _datasets(request)
    folder = request.out or DEFAULT_ROOT / _folder_name(request, datasets)
    study = Study(folder) if (folder / "study.json").exists() else None
    datasets = {name: as_the_study_cut_it(dataset, study) for name, dataset in datasets.items()}
    may_update = request.update or request.out is None or (isinstance(request, SearchRequest) and request.reuse)
    if is_update := bool(study and may_update and earlier.has_other_rows(study, datasets)):
        study = None
    inputs = StudyInputs(bool(address), study.manifest["inputs"] if study else {}, datasets)
    inputs.earlier_texts = {name: earlier.earlier_texts(earlier.versions(folder), d) for name, d in datasets.items()}
    version = defaults_version_of(study)
    plan = Plan(
        with_defaults_of(version, request), address, resources, inputs, folder, version, request.command(), started
    )
    plan.is_update = is_update
    if isinstance(plan.request, SearchRequest):
        _plan_searches(plan, plan.request)
    elif isinstance(plan.request, RunRequest):
        plan_grid(plan, plan.request)
    return plan


def _plan_searches(plan: Plan, request: SearchRequest) -> None:
    methods: list[str | None] = [Method.parse(name).name for name in request.method] or [None]
    uses: dict[str, list[tuple[RecipeContext, ResolvedSpace]]] = defaultdict(list)
    spaces: dict[str, Space] = {}
    for dataset in plan.inputs.datasets.values():
        name = "auto" if dataset.own and "space" not in request.model_fields_set else request.space
        space = spaces[name] = load_space(plan, name, "space")
        for place, method in product(places_of(request, dataset), dict.fromkeys(methods)):
            context = with_language(plan, space, context_of(dataset, place.known_ratio), method)
            tree = space_tree(space, context, method, plan.warnings)
            for branch in tree.branches:
                add_inputs(plan, branch)
                uses[name].append((context, branch))
            plan.searches += searches_of(request, place, space.name, tree, plan.inputs, plan.defaults_version == 1)
    plan.searches = [earlier.reusing(search, plan.folder) if request.reuse else search for search in plan.searches]
    plan.warnings += [warning for search in plan.searches for warning in search_warnings(search)]
    for name, space in spaces.items():
        # A search tunes it anew.
        plan.warnings += recipe_warnings(replace(space, tuned_for={}), uses[name])


def _datasets(request: Request) -> dict[str, Dataset]:
    table = table_name(request)
    if not (names := request.dataset or (paper_table(table).datasets if table else ())):
        raise BadInput("Name a dataset with --dataset: banking, oos, stackoverflow, demo, a file or a folder.")
    datasets: dict[str, Dataset] = {}
    columns = Columns.of(request)
    for name in names:
        dataset = load_dataset(name, request.data_dir, columns, request.add)
        if datasets.setdefault(dataset.name, dataset) is not dataset:
            raise BadInput(f"Two of the datasets are named '{dataset.name}'. Rename one's file or folder.")
    return datasets


def _folder_name(request: Request, datasets: dict[str, Dataset]) -> str:
    if table_name(request):
        # The tables have many runs in common, so they share a folder.
        return "tables"
    # It does not depend on a default, so that the same command finds its study in a later version.
    space = request.model_dump(exclude_unset=True).get("space", "default")
    return "+".join(datasets) + ("" if space == "default" else f"-{Path(space).stem}")
