"""Repeat stored runs from their settings alone, and print each score beside the stored one.

    python -m benchmarks.papers.repeating STUDY RUN_ID...

It works for the benchmarks and the demo. Set STUDY_CACHE_DIR to an empty folder to train anew.
"""

import sys
from pathlib import Path

import torch

from study.data.loading import load_dataset
from study.data.place import Place
from study.fitting.inputs import Inputs
from study.fitting.workbench import Workbench
from study.plan.runs import Run
from study.running.jobs import RunsJob
from study.store.reader import Record, Study
from trainers.common.hardware import Hardware
from trainers.settings import Settings


def again(stored: Record) -> tuple[Run, Workbench]:
    run = Run(Place.of(stored), stored["seed"], Settings.model_validate_json(stored["settings"]), stored, {})
    inputs = Inputs(datasets={stored["dataset"]: load_dataset(stored["dataset"])})
    inputs.add(run.settings, ())
    torch.set_num_threads(stored["threads"])
    return run, Workbench(inputs, Hardware.detect())


def repeated(stored: Record) -> Record:
    run, workbench = again(stored)
    return next(RunsJob((run,)).steps(workbench)).row


def chosen_runs(folder: str, *run_ids: str) -> list[Record]:
    runs = {run["run_id"]: run for run in Study(Path(folder)).records("runs")}
    if others := set(run_ids) - set(runs):
        sys.exit(f"{folder} has no run {others.pop()}. Take an id from the run_id column of its runs.")
    return [runs[run_id] for run_id in run_ids]


def title(run: Record) -> str:
    return f"Seed {run['seed']} of {run['method']} ({run['recipe']}) on {run['dataset']} at {run['known_ratio']}"


if __name__ == "__main__":
    for stored in chosen_runs(*sys.argv[1:]):
        print(f"{title(stored)}: F1 {repeated(stored)['f1_all']:.2f}, stored {stored['f1_all']:.2f}")
