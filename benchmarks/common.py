from pathlib import Path
from typing import Any

from study.work.planning import make_plan
from study.work.requests import RunRequest
from study.work.workshop import Training, Workshop
from trainers.hardware import Hardware
from trainers.model_files import find_model


def first_run(dataset: str | Path = "banking", **options: Any) -> tuple[Workshop, Training]:
    """What a worker would have for seed 0 of this `study run`."""
    plan = make_plan(RunRequest.of({"dataset": dataset, "seeds": 1} | options))
    (run,) = plan.runs
    return Workshop(plan.supplies, Hardware.detect()), Training.of(run, plan.supplies)


def sentence_transformer(model: str) -> Any:
    """In the precision that we choose for this machine."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

    hardware = Hardware.detect()
    files = find_model(model)
    modules = [Transformer(str(files.folder)), Pooling(files.width, "mean")]
    return SentenceTransformer(modules=modules, device=hardware.device).to(hardware.dtype)
