"""Turning a request into runs and searches. All bad input is found here, before Ray starts."""

import time
from pathlib import Path
from typing import Any, cast

from cluster.connection import ray_address
from cluster.resources import Resources
from study.data.dataset import Dataset
from study.data.in_memory import dataset_of
from study.data.loading import load_dataset
from study.data.readers.columns import Columns
from study.fitting.inputs import Inputs
from study.operations.in_memory import InMemory
from study.plan import versions
from study.plan.grid_planning import plan_grid
from study.plan.plan import Plan
from study.requests import Request, RunRequest, SearchRequest
from study.searching.planning.planner import plan_searches
from study.searching.planning.search_plan import SearchPlan
from study.store.files import MANIFEST
from study.store.reader import DEFAULT_ROOT, Study, files_in
from study.tables import paper_table
from trainers.common.cache_location import cache_limit
from trainers.common.keys import key_of
from trainers.errors import BadInput


def make_plan(request: Request, in_memory: InMemory | None = None) -> Plan:
    in_memory = in_memory or InMemory()
    started, address = time.monotonic(), ray_address(request.address)
    resources = Resources(request.cpus_per_trial, request.gpus_per_trial, request.ranks)
    if request.executor == "process" and (address or request.ranks > 1):
        raise BadInput("--executor process uses no Ray. Leave it out, or else --ranks, --address and RAY_ADDRESS.")
    if isinstance(request, RunRequest) and len(request.model) > 1:
        raise BadInput("`study run` takes one --model. Give a command for each, or let `study search` choose.")
    cache_limit()
    datasets = _datasets(request, in_memory.tables)
    folder = request.out or DEFAULT_ROOT / _folder_name(request, datasets, in_memory)
    study = Study(files) if (files := files_in(folder)).exists(MANIFEST) else None
    datasets = {name: versions.as_the_study_cut_it(dataset, study) for name, dataset in datasets.items()}
    may_update = request.update or request.out is None or (isinstance(request, SearchRequest) and request.reuse)
    changed = versions.changed_datasets(study, datasets) if study and may_update else []
    if study and changed and all(each["name"] in changed for each in study.manifest["datasets"].values()):
        study = None
    studies = versions.versions(folder)
    inputs = Inputs(bool(address), datasets)
    inputs.earlier_texts = {name: versions.earlier_texts(studies, dataset) for name, dataset in datasets.items()}
    fields = address, resources, inputs, folder, request.command(), started, study, changed, in_memory.spaces
    if isinstance(request, SearchRequest):
        plan_searches(search_plan := SearchPlan(request, *fields))
        return search_plan
    plan_grid(plan := Plan(request, *fields), cast(RunRequest, request))
    return plan


def _datasets(request: Request, tables: dict[str, Any]) -> dict[str, Dataset]:
    table = request.table
    if not (names := request.dataset or (paper_table(table).datasets if table else ())):
        raise BadInput("Name a dataset with --dataset: banking, oos, stackoverflow, demo, a file or a folder.")
    datasets: dict[str, Dataset] = {}
    columns = Columns.of(request)
    for name in names:
        if name in tables:
            dataset = dataset_of(tables[name], name, columns, request.add)
        else:
            dataset = load_dataset(name, request.data_dir, columns, request.add, to_learn=True)
        if datasets.setdefault(dataset.name, dataset) is not dataset:
            raise BadInput(f"Two of the datasets are named '{dataset.name}'. Rename one's file or folder.")
    return datasets


def _folder_name(request: Request, datasets: dict[str, Dataset], in_memory: InMemory) -> str:
    if request.table:
        # The tables have many runs in common, so they share a folder.
        return "tables"
    # It does not depend on a default, so that the same command finds its study in a later version.
    space = request.model_dump(exclude_unset=True).get("space", "default")
    # All tables have one name, and a second must not take the first one's study.
    names = "+".join(f"{name}-{d.digest[:6]}" if name in in_memory.tables else name for name, d in datasets.items())
    # A file's name has at most 255 bytes.
    names = names if len(names.encode()) <= 200 else f"datasets-{key_of(list(datasets))[:8]}"
    return names + ("" if space == "default" else f"-{Path(space).stem}")
