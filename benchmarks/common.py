import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from study.work.planning import make_plan
from study.work.requests import RunRequest
from study.work.workshop import Training, Workshop
from trainers.hardware import Hardware
from trainers.model_files import find_model

BERT = "google-bert/bert-base-uncased"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TINY = "google/bert_uncased_L-2_H-128_A-2"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def best_of_turns(turns: int, *works: Callable[[], object]) -> list[float]:
    """Each work's least time. They take turns, so that a slow spell of the machine hits all alike."""
    return [min(times) for times in zip(*([seconds(work) for work in works] for _ in range(turns)), strict=True)]


def first_run(dataset: str | Path = "banking", **options: Any) -> tuple[Workshop, Training]:
    """What a worker would have for seed 0 of this `study run`."""
    plan = make_plan(RunRequest.of({"dataset": dataset, "seeds": 1} | options))
    (run,) = plan.runs
    return Workshop(plan.supplies, 1), Training.of(run, plan.supplies)


def sentence_transformer(model: str) -> Any:
    """In the precision that we choose for this machine."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

    hardware = Hardware.detect()
    files = find_model(model)
    modules = [Transformer(str(files.folder)), Pooling(files.width, "mean")]
    return SentenceTransformer(modules=modules, device=hardware.device).to(hardware.dtype)
