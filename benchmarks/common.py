import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from rich.console import Console

from study.execute.driver import job_queue_for
from study.execute.pipeline import Pipeline, TrainingSpec
from study.plan.plan import Plan
from study.plan.planning import make_plan
from study.requests import RunRequest
from study.store.writer import open_for_writing
from trainers.common.hardware import Hardware
from trainers.pretrained.model_files import find_model

ROOT = Path(__file__).parent.parent


def command(folder: Path, *arguments: object) -> tuple[str, float]:
    """The output and the seconds of this checkout's `study`. It runs in `folder`, and has its cache there."""
    folder.mkdir(parents=True, exist_ok=True)
    environment = os.environ | {"PYTHONPATH": str(ROOT), "STUDY_CACHE_DIR": str(folder / "cache")}
    line, start = [sys.executable, "-P", "-m", "study", *map(str, arguments)], time.perf_counter()
    ended = subprocess.run(line, cwd=folder, env=environment, capture_output=True, text=True)
    if ended.returncode:
        sys.exit(f"study {arguments[0]} failed.\n{ended.stderr}")
    return ended.stdout, time.perf_counter() - start


def first_run(dataset: str | Path = "banking", **options: Any) -> tuple[Pipeline, TrainingSpec]:
    """What a worker would have for seed 0 of this `study run`."""
    plan = make_plan(RunRequest.of({"dataset": dataset, "seeds": 1} | options))
    (run,) = plan.runs
    return Pipeline(plan.inputs, Hardware.detect()), TrainingSpec.of(run, plan.inputs)


def search_here(plan: Plan, pipeline: Pipeline) -> None:
    """Its jobs one by one, without Ray."""
    with open_for_writing(plan.folder) as store, job_queue_for(plan, store, Console(quiet=True), int) as queue:
        while job := queue.next_job():
            all(queue.on_step(job, outcome) for outcome in job.steps(pipeline))


def sentence_transformer(model: str) -> Any:
    """In the precision that we choose for this machine."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

    hardware = Hardware.detect()
    files = find_model(model)
    modules = [Transformer(str(files.folder)), Pooling(files.width, "mean")]
    return SentenceTransformer(modules=modules, device=hardware.device).to(hardware.dtype)
