"""Turning a request into runs and searches. All bad input is found here, before Ray starts."""

import json
import os
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from cluster.resources import Resources
from search_spaces.loader import Kind, RecipeContext, Space, load
from search_spaces.values import from_settings
from study.data import protocol
from study.data.dataset import Dataset
from study.data.loading import BENCHMARKS, load_dataset
from study.data.reading import Columns
from study.plan.inputs import StudyInputs
from study.plan.runs import Group, Run
from study.plan.searches import Search
from study.requests import Request, RunRequest, SearchRequest
from study.store.reader import DEFAULT_ROOT, Record
from study.tables import Line, paper_table
from trainers.common.cache_location import cache_limit
from trainers.common.keys import key_of
from trainers.errors import BadInput
from trainers.methods import Method

OPEN_SHARE_WHEN_ALL_ARE_KNOWN = 0.3


@dataclass
class Plan:
    request: Request
    address: str | None
    resources: Resources
    inputs: StudyInputs
    folder: Path = DEFAULT_ROOT
    runs: list[Run] = field(default_factory=list)
    searches: list[Search] = field(default_factory=list)

    def definitions(self) -> dict[str, Record]:
        """What each name stands for. A study refuses a plan that differs in one of these."""
        inputs = self.inputs
        return {
            **{f"dataset '{name}'": {"digest of its rows": d.digest} for name, d in inputs.datasets.items()},
            **{f"model '{name}'": {"digest of its files": m.digest} for name, m in inputs.models.items()},
            **{f"module '{name}'": {"digest of its code": d} for name, d in inputs.module_digests.items()},
            **{f"space of the {search}": search.definition() for search in self.searches},
            **{f"recipe of {run}": from_settings(run.settings) for run in self.runs if run.seed == 0},
        }


def make_plan(request: Request) -> Plan:
    address = request.address or os.environ.get("RAY_ADDRESS")
    address = None if address == "local" else address
    resources = Resources(request.cpus_per_trial, request.gpus_per_trial, request.ranks)
    plan = Plan(request, address, resources, StudyInputs(remote=bool(address)))
    cache_limit()
    if isinstance(request, SearchRequest):
        _plan_searches(plan, request)
    elif isinstance(request, RunRequest):
        _plan_grid(plan, request)
    return plan


def _plan_searches(plan: Plan, request: SearchRequest) -> None:
    space = _space(request, request.space, "space")
    methods: list[str | None] = [Method.parse(name).name for name in request.method] or [None]
    for dataset in _datasets(plan, request.dataset):
        for ratio, method in product(request.known_ratio or (_usual_ratio(dataset),), dict.fromkeys(methods)):
            context = RecipeContext(dataset.name, ratio, dataset.own)
            resolved = space.resolve(context, method)
            if resolved.section("boundary"):
                # Hundreds of descents for each fold would cost far more than the encoder.
                resolved = space.with_values({"boundary.solver": "exact"}).resolve(context, method)
            if not resolved.ranges:
                raise BadInput(f"The space '{space.name}' has no range. Add one, or use `study run --recipe`.")
            for key, span in resolved.ranges.items():
                for corner in span.corners:
                    plan.inputs.add(resolved.at({key: corner}), request.allow_import)
            search = Search(
                dataset=dataset.name,
                known_ratio=ratio,
                space_name=space.name,
                space=resolved,
                folds=request.folds,
                open_share=request.open_share or round(1 - ratio, 6) or OPEN_SHARE_WHEN_ALL_ARE_KNOWN,
                metric=request.metric,
                digests=plan.inputs.digests(dataset.name, resolved.start),
                # One trial already tries all the boundary's candidates.
                trials=request.trials if resolved.section("encoder") else 1,
                per_seed=request.per_seed,
            )
            for seed in range(request.seeds if request.per_seed else 1):
                protocol.folds(dataset, ratio, seed, request.folds)
                plan.searches.append(replace(search, seed=seed))
    plan.folder = _folder(plan, "" if request.space == "default" else f"-{Path(request.space).stem}")


def _plan_grid(plan: Plan, request: RunRequest) -> None:
    recipe = _space(request, request.recipe, "recipe")
    table = paper_table(request.table) if request.table else None
    lines = _lines(request)
    for dataset in _datasets(plan, request.dataset or (table.datasets if table else ())):
        ratios = request.known_ratio or (table.known_ratios if table else (_usual_ratio(dataset),))
        labeled_ratios = request.labeled_ratio or (table.labeled_ratios if table else (1.0,))
        for ratio, labeled_ratio, line in product(ratios, labeled_ratios, lines):
            protocol.known_count(dataset, ratio)
            context = RecipeContext(dataset.name, ratio, dataset.own, equal_steps=bool(line.variant))
            resolved = recipe.with_values(line.changes).resolve(context, line.method or None)
            if resolved.ranges:
                raise BadInput(
                    f"The recipe '{recipe.name}' has a range for {next(iter(resolved.ranges))}. "
                    "Give it one value, or use `study search --space`."
                )
            plan.inputs.add(resolved.start, request.allow_import)
            group = Group(dataset.name, ratio, labeled_ratio, recipe.name, resolved.start.model_dump(), line.variant)
            plan.runs += [group.run(seed, resolved.start, plan.inputs) for seed in range(request.seeds)]
    # The tables have many runs in common, so they share a folder.
    plan.folder = (request.out or DEFAULT_ROOT / "tables") if table else _folder(plan, "")


def _lines(request: RunRequest) -> list[Line]:
    methods = list(dict.fromkeys(Method.parse(name).name for name in request.method))
    if not request.table:
        return [Line(method, method) for method in methods or [""]]
    lines = paper_table(request.table).lines
    offered = list(dict.fromkeys(line.method for line in lines))
    if others := [method for method in methods if method not in offered]:
        raise BadInput(
            f"The table '{request.table}' has no line for {others[0]}. "
            f"Leave out --table, or choose from: {', '.join(offered)}."
        )
    return [line for line in lines if line.method in (methods or offered)]


def _space(request: Request, name: str, kind: Kind) -> Space:
    changes, shown = dict(request.set), {}
    if request.model:
        changes["model"] = request.model
    if "model" in changes:
        shown["model"] = Path(str(changes["model"])).name
    if request.deepspeed:
        try:
            config = changes["encoder.deepspeed"] = json.loads(request.deepspeed.read_bytes())
        except (OSError, ValueError) as error:
            raise BadInput(f"Cannot read {request.deepspeed} as JSON ({error}). Check --deepspeed.") from None
        shown["encoder.deepspeed"] = key_of(config)[:6]
    return load(name, kind).changed(changes, shown)


def _datasets(plan: Plan, names: tuple[str, ...]) -> list[Dataset]:
    if not names:
        raise BadInput("Name a dataset with --dataset: banking, oos, stackoverflow, demo, a file or a folder.")
    request, datasets = plan.request, plan.inputs.datasets
    columns = Columns(request.text_column, request.label_column, request.unknown_label)
    for name in names:
        dataset = load_dataset(name, request.data_dir, columns)
        if datasets.setdefault(dataset.name, dataset) is not dataset:
            raise BadInput(f"Two of the datasets are named '{dataset.name}'. Rename one's file or folder.")
    return list(datasets.values())


def _usual_ratio(dataset: Dataset) -> float:
    return 1.0 if dataset.own else 0.25 if dataset.name in BENCHMARKS else 0.5


def _folder(plan: Plan, suffix: str) -> Path:
    return plan.request.out or DEFAULT_ROOT / ("+".join(plan.inputs.datasets) + suffix)
