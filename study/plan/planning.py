"""Turning a request into runs and searches. All bad input is found here, before Ray starts."""

import json
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from cluster.connection import ray_address
from cluster.resources import Resources
from search_spaces.loader import Kind, load
from search_spaces.resolved import ResolvedSpace
from search_spaces.space import RecipeContext, Space
from search_spaces.values import from_settings
from study.data import protocol
from study.data.columns import Columns
from study.data.dataset import Dataset, texts_of
from study.data.loading import BENCHMARKS, load_dataset
from study.data.place import Place
from study.data.readability import needs_multilingual_model
from study.plan import earlier
from study.plan.defaults import defaults_version_of, with_defaults_of
from study.plan.inputs import StudyInputs, as_the_study_cut_it
from study.plan.runs import Group, Run
from study.plan.search_planning import search_warnings, searches_of, space_tree
from study.plan.searches import Search
from study.plan.sweeps import Point, Sweep
from study.plan.warnings import recipe_warnings, run_warnings
from study.requests import Request, RunRequest, SearchRequest
from study.store.reader import DEFAULT_ROOT, Record, Study
from study.tables import Line, PaperTable, paper_table
from study.text import warn
from trainers.common.cache_location import cache_limit
from trainers.common.keys import key_of
from trainers.encoders.settings import PRECISION_KEYS
from trainers.errors import BadInput
from trainers.methods import Method


@dataclass
class Plan:
    request: Request
    address: str | None
    resources: Resources
    inputs: StudyInputs
    folder: Path
    defaults_version: int
    command: str
    started: float
    """By `time.monotonic`. A time limit counts from here."""
    is_update: bool = False
    """Whether the folder has a study of earlier rows, which must move away."""
    runs: list[Run] = field(default_factory=list)
    searches: list[Search] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def warn(self) -> None:
        of_files = [warning for dataset in self.inputs.datasets.values() for warning in dataset.warnings]
        for message in dict.fromkeys([*of_files, *self.inputs.warnings, *self.warnings]):
            warn(message)

    def definitions(self) -> dict[str, Record]:
        """What each name stands for. A study refuses a plan that differs in one of these."""
        first = self.request.seeds_to_run[:1]
        return {
            **self.inputs.definitions(),
            **{f"space of the {search}": search.definition() for search in self.searches},
            **{f"recipe of {run}": from_settings(run.settings) for run in self.runs if run.seed in first},
        }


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
        _plan_grid(plan, plan.request)
    return plan


def _plan_searches(plan: Plan, request: SearchRequest) -> None:
    methods: list[str | None] = [Method.parse(name).name for name in request.method] or [None]
    uses: dict[str, list[tuple[RecipeContext, ResolvedSpace]]] = defaultdict(list)
    spaces: dict[str, Space] = {}
    for dataset in plan.inputs.datasets.values():
        name = "auto" if dataset.own and "space" not in request.model_fields_set else request.space
        space = spaces[name] = _space(plan, name, "space")
        for place, method in product(_places(request, dataset), dict.fromkeys(methods)):
            context = _with_language(plan, space, _context(dataset, place.known_ratio), method)
            tree = space_tree(space, context, method, plan.warnings)
            for branch in tree.branches:
                _add_inputs(plan, branch)
                uses[name].append((context, branch))
            plan.searches += searches_of(request, place, space.name, tree, plan.inputs, plan.defaults_version == 1)
    plan.searches = [earlier.reusing(search, plan.folder) if request.reuse else search for search in plan.searches]
    plan.warnings += [warning for search in plan.searches for warning in search_warnings(search)]
    for name, space in spaces.items():
        # A search tunes it anew.
        plan.warnings += recipe_warnings(replace(space, tuned_for={}), uses[name])


def _context(dataset: Dataset, ratio: float) -> RecipeContext:
    return RecipeContext(dataset.name, ratio, dataset.own, marked_rows=dataset.has_marked_rows)


def _with_language(plan: Plan, space: Space, context: RecipeContext, method: str | None) -> RecipeContext:
    if not space.asks_about("multilingual"):
        return context
    start = space.resolve(context, method).start
    tokenizer = plan.inputs.model(start.model, plan.request.allow_import).text_tokenizer(start.encoder.max_length)
    texts = texts_of(plan.inputs.datasets[context.dataset].train)
    return replace(context, multilingual=needs_multilingual_model(texts, tokenizer))


def _places(request: Request, dataset: Dataset, table: PaperTable | None = None) -> list[Place]:
    ratios = request.known_ratio or (table.known_ratios if table else (_usual_ratio(dataset),))
    labeled_ratios = request.labeled_ratio or (table.labeled_ratios if table else (1.0,))
    return [Place(dataset.name, *values) for values in product(ratios, labeled_ratios, request.shots or (0,))]


def _plan_grid(plan: Plan, request: RunRequest) -> None:
    sweep, table = Sweep(request), paper_table(request.table) if request.table else None
    recipes: dict[str, Space] = {}

    def recipe_at(point: Point) -> Space:
        if (key := repr(point)) not in recipes:
            recipes[key] = _space(plan, request.recipe, "recipe", point)
        return recipes[key]

    uses, lines = [], _lines(request)
    for dataset in plan.inputs.datasets.values():
        for place, line in product(_places(request, dataset, table), lines):
            protocol.known_count(dataset, place.known_ratio)
            context = replace(_context(dataset, place.known_ratio), equal_steps=bool(line.variant))
            context = _with_language(plan, recipe_at({}), context, line.method or None)
            for point in sweep.points(lambda point: _resolved(recipe_at(point), context, line).at({})):  # noqa: B023
                uses.append((context, resolved := _resolved(recipe_at(point), context, line)))
                _add_runs(plan, place, line, recipe_at(point).name, resolved)
    sweep.refuse_if_idle()
    plan.warnings += recipe_warnings(recipe_at({}), uses)


def _resolved(recipe: Space, context: RecipeContext, line: Line) -> ResolvedSpace:
    resolved = recipe.with_values(line.changes).resolve(context, line.method or None)
    if ranged := resolved.decided | resolved.ranges:
        raise BadInput(
            f"The recipe '{recipe.name}' has a range for {next(iter(ranged))}. "
            "Give it one value, or use `study search --space`."
        )
    return resolved


def _add_runs(plan: Plan, place: Place, line: Line, recipe: str, resolved: ResolvedSpace) -> None:
    _add_inputs(plan, resolved)
    settings, table = resolved.at({}), _table_name(plan.request)
    plan.warnings += run_warnings(settings)
    plan.warnings += [
        f"{key} has no effect: the table '{table}' sets it." for key in resolved.given & set(line.changes)
    ]
    group = Group(place, recipe, settings.model_dump(), line.variant)
    plan.runs += [group.run(seed, settings, plan.inputs) for seed in plan.request.seeds_to_run]


def _add_inputs(plan: Plan, resolved: ResolvedSpace) -> None:
    if owned := [key for key in PRECISION_KEYS if key in resolved.start.encoder.deepspeed]:
        raise BadInput(f"Remove {', '.join(owned)} from DeepSpeed's configuration: the device sets the precision.")
    for settings in resolved.corners():
        plan.inputs.add(settings, plan.request.allow_import)


def _lines(request: RunRequest) -> list[Line]:
    methods = list(dict.fromkeys(Method.parse(name).name for name in request.method))
    if not request.table:
        return [Line(method, method) for method in methods or [""]]
    table = paper_table(request.table)
    offered = list(dict.fromkeys(line.method for line in table.lines))
    others = [method for method in methods if method not in offered]
    if others and not table.takes_other_methods:
        raise BadInput(
            f"The table '{request.table}' has no line for {others[0]}. "
            f"Leave out --table, or choose from: {', '.join(offered)}."
        )
    return [line for line in table.lines if line.method in (methods or offered)] + [Line(m, m) for m in others]


def _space(plan: Plan, name: str, kind: Kind, point: Point | None = None) -> Space:
    request = plan.request
    changes, shown = request.set | (point or {}), {}
    if models := request.model:
        chosen = {"choices": list(models)} if len(models) > 1 else models[0]
        if changes.get("model", chosen) != chosen:
            plan.warnings.append(f"--model and --set both name a model, and only --model {','.join(models)} counts.")
        changes["model"] = chosen
    if request.method and "method" in changes:
        plan.warnings.append("--method and --set both name a method, and only --method counts.")
    if named := request.model or [name for name in [changes.get("model")] if isinstance(name, str)]:
        shown["model"] = "+".join(Path(name).name for name in named)
    if request.deepspeed:
        if "encoder.deepspeed" in changes:
            plan.warnings.append("--deepspeed and --set both configure DeepSpeed, and only --deepspeed counts.")
        try:
            config = changes["encoder.deepspeed"] = json.loads(request.deepspeed.read_bytes())
        except (OSError, ValueError, RecursionError) as error:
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
    columns = Columns.of(request)
    for name in names:
        dataset = load_dataset(name, request.data_dir, columns, request.add)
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
