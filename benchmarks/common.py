import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, cast

from rich.console import Console

from study.data.protocols import protocol_of
from study.data.split import Fold
from study.fitting.workbench import Workbench
from study.operations.driver import queue_for
from study.operations.planning import make_plan
from study.operations.setting_aside import set_aside
from study.requests import RunRequest, SearchRequest
from study.searching.planning.search_plan import SearchPlan
from study.store.writer import open_for_writing
from trainers.common.hardware import Hardware
from trainers.pretrained.model_files import find_model
from trainers.settings import Settings

ROOT = Path(__file__).parent.parent


def start_command(folder: Path, *arguments: object, checkout: Path = ROOT, **options: Any) -> subprocess.Popen[str]:
    """The checkout's `study`. It runs in `folder`, and has its cache there."""
    folder.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {"PYTHONPATH": str(checkout), "STUDY_CACHE_DIR": str(folder / "cache")}
    line = [sys.executable, "-P", "-m", "study", *map(str, arguments)]
    return subprocess.Popen(line, cwd=folder, env=environment, text=True, **options)


def command(folder: Path, *arguments: object, checkout: Path = ROOT) -> tuple[str, float]:
    """Its output and its seconds."""
    start = time.perf_counter()
    process = start_command(folder, *arguments, checkout=checkout, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    output, errors = process.communicate()
    if process.returncode:
        sys.exit(f"study {arguments[0]} failed.\n{errors}")
    return output, time.perf_counter() - start


def first_run(dataset: str | Path = "banking", **options: Any) -> tuple[Settings, Fold, Workbench]:
    """What a worker would have for seed 0 of this `study run`."""
    plan = make_plan(RunRequest.of({"dataset": dataset, "seeds": 1} | options))
    (run,) = plan.runs
    fold = protocol_of(plan.inputs.datasets[run.dataset], run.place, 0, run.settings).scored(0.3)
    return run.settings, fold, Workbench(plan.inputs, Hardware.detect())


def planned_search(**options: Any) -> tuple[SearchPlan, Workbench]:
    plan = cast(SearchPlan, make_plan(SearchRequest.of(options)))
    return plan, Workbench(plan.inputs, Hardware.detect())


def search_here(plan: SearchPlan, workbench: Workbench) -> Path:
    """Its jobs one by one, without Ray."""
    if plan.changed:
        set_aside(plan.folder, plan.changed)
    with open_for_writing(plan.folder) as store, queue_for(plan, store, Console(quiet=True), int) as (queue, _):
        while job := queue.next_job():
            all(queue.on_step(job, outcome) for outcome in job.steps(workbench))
    return Path(plan.folder)


def sentence_transformer(model: str) -> Any:
    """In the precision that we choose for this machine."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

    hardware = Hardware.detect()
    files = find_model(model)
    modules = [Transformer(str(files.folder)), Pooling(files.width, "mean")]
    return SentenceTransformer(modules=modules, device=hardware.device).to(hardware.dtype)
