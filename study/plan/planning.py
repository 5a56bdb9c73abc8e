"""Turning a request into runs and searches. All bad input is found here, before Ray starts."""

import json
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from cluster.connection import ray_address
from cluster.resources import Resources
from search_spaces.loader import Kind, RecipeContext, ResolvedSpace, Space, load
from search_spaces.values import from_settings
from study.data import protocol
from study.data.dataset import Dataset
from study.data.loading import BENCHMARKS, load_dataset
from study.data.reading import Columns
from study.plan.defaults import defaults_version_of, with_defaults_of
from study.plan.inputs import StudyInputs
from study.plan.runs import Group, Run
from study.plan.searches import Search
from study.plan.warnings import recipe_warnings
from study.requests import Request, RunRequest, SearchRequest
from study.store.reader import DEFAULT_ROOT, Record, Study
from study.tables import Line, paper_table
from study.text import warn
from trainers.common.cache_location import cache_limit
from trainers.common.keys import key_of
from trainers.encoders.settings import PRECISION_KEYS
from trainers.errors import BadInput
from trainers.methods import Method

OPEN_SHARE_WHEN_ALL_ARE_KNOWN = 0.3


@dataclass
class Plan:
    request: Request
    address: str | None
    resources: Resources
    inputs: StudyInputs
    folder: Path
    defaults_version: int
    runs: list[Run] = field(default_factory=list)
    searches: list[Search] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def warn(self) -> None:
        for message in dict.fromkeys([*self.inputs.warnings, *self.warnings]):
            warn(message)

    def definitions(self) -> dict[str, Record]:
        """What each name stands for. A study refuses a plan that differs in one of these."""
        return {
            **self.inputs.definitions(),
            **{f"space of the {search}": search.definition() for search in self.searches},
            **{f"recipe of {run}": from_settings(run.settings) for run in self.runs if run.seed == 0},
        }


def make_plan(request: Request) -> Plan:
    address = ray_address(request.address)
    resources = Resources(request.cpus_per_trial, request.gpus_per_trial, request.ranks)
    if isinstance(request, RunRequest) and request.executor == "process" and (address or request.ranks > 1):
        raise BadInput("--executor process uses no Ray. Leave it out, or else --ranks, --address and RAY_ADDRESS.")
    cache_limit()
    datasets = _datasets(request)
    folder = request.out or DEFAULT_ROOT / _folder_name(request, datasets)
    study = Study(folder) if (folder / "study.json").exists() else None
    inputs = StudyInputs(bool(address), study.manifest["inputs"] if study else {}, datasets)
    version = defaults_version_of(study)
    plan = Plan(with_defaults_of(version, request), address, resources, inputs, folder, version)
    if isinstance(plan.request, SearchRequest):
        _plan_searches(plan, plan.request)
    elif isinstance(plan.request, RunRequest):
        _plan_grid(plan, plan.request)
    return plan


def _plan_searches(plan: Plan, request: SearchRequest) -> None:
    space, uses = _space(plan, request.space, "space"), []
    methods: list[str | None] = [Method.parse(name).name for name in request.method] or [None]
    for dataset in plan.inputs.datasets.values():
        for ratio, method in product(request.known_ratio or (_usual_ratio(dataset),), dict.fromkeys(methods)):
            context = RecipeContext(dataset.name, ratio, dataset.own)
            resolved = space.resolve(context, method)
            if resolved.section("boundary"):
                # Hundreds of descents for each fold would cost far more than the encoder.
                if "boundary.solver" in resolved.given and resolved.describe()["boundary.solver"] != "exact":
                    plan.warnings.append("boundary.solver has no effect: a search of the boundary solves it exactly.")
                resolved = space.with_values({"boundary.solver": "exact"}).resolve(context, method)
            if not resolved.ranges:
                raise BadInput(f"The space '{space.name}' has no range. Add one, or use `study run --recipe`.")
            _add_inputs(plan, resolved)
            uses.append((context, resolved))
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
    # A search tunes it anew.
    plan.warnings += recipe_warnings(replace(space, tuned_for={}), uses)


def _plan_grid(plan: Plan, request: RunRequest) -> None:
    recipe, uses = _space(plan, request.recipe, "recipe"), []
    table = paper_table(request.table) if request.table else None
    lines = _lines(request)
    for dataset in plan.inputs.datasets.values():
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
            _add_inputs(plan, resolved)
            uses.append((context, resolved))
            plan.warnings += [
                f"{key} has no effect: the table '{request.table}' sets it."
                for key in resolved.given & set(line.changes)
            ]
            group = Group(dataset.name, ratio, labeled_ratio, recipe.name, resolved.start.model_dump(), line.variant)
            plan.runs += [group.run(seed, resolved.start, plan.inputs) for seed in range(request.seeds)]
    plan.warnings += recipe_warnings(recipe, uses)


def _add_inputs(plan: Plan, resolved: ResolvedSpace) -> None:
    if owned := [key for key in PRECISION_KEYS if key in resolved.start.encoder.deepspeed]:
        raise BadInput(f"Remove {', '.join(owned)} from DeepSpeed's configuration: the device sets the precision.")
    for settings in resolved.corners():
        plan.inputs.add(settings, plan.request.allow_import)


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


def _space(plan: Plan, name: str, kind: Kind) -> Space:
    request = plan.request
    changes, shown = dict(request.set), {}
    if request.model:
        if changes.get("model", request.model) != request.model:
            plan.warnings.append(f"--model and --set both name a model, and only --model {request.model} counts.")
        changes["model"] = request.model
    if request.method and "method" in changes:
        plan.warnings.append("--method and --set both name a method, and only --method counts.")
    if "model" in changes:
        shown["model"] = Path(str(changes["model"])).name
    if request.deepspeed:
        if "encoder.deepspeed" in changes:
            plan.warnings.append("--deepspeed and --set both configure DeepSpeed, and only --deepspeed counts.")
        try:
            config = changes["encoder.deepspeed"] = json.loads(request.deepspeed.read_bytes())
        except (OSError, ValueError) as error:
            raise BadInput(f"Cannot read {request.deepspeed} as JSON ({error}). Check --deepspeed.") from None
        shown["encoder.deepspeed"] = key_of(config)[:6]
    return load(name, kind, plan.defaults_version).changed(changes, shown)


def _table_name(request: Request) -> str | None:
    return request.table if isinstance(request, RunRequest) else None


def _datasets(request: Request) -> dict[str, Dataset]:
    table = _table_name(request)
    if not (names := request.dataset or (paper_table(table).datasets if table else ())):
        raise BadInput("Name a dataset with --dataset: banking, oos, stackoverflow, demo, a file or a folder.")
    datasets: dict[str, Dataset] = {}
    columns = Columns(request.text_column, request.label_column, request.unknown_label)
    for name in names:
        dataset = load_dataset(name, request.data_dir, columns)
        if datasets.setdefault(dataset.name, dataset) is not dataset:
            raise BadInput(f"Two of the datasets are named '{dataset.name}'. Rename one's file or folder.")
    return datasets


def _usual_ratio(dataset: Dataset) -> float:
    return 1.0 if dataset.own else 0.25 if dataset.name in BENCHMARKS else 0.5


def _folder_name(request: Request, datasets: dict[str, Dataset]) -> str:
    if _table_name(request):
        # The tables have many runs in common, so they share a folder.
        return "tables"
    # It does not depend on a default, so that the same command finds its study in a later version.
    space = request.model_dump(exclude_unset=True).get("space", "default")
    return "+".join(datasets) + ("" if space == "default" else f"-{Path(space).stem}")
