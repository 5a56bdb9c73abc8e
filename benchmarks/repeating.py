"""Repeat stored runs from their settings alone, and print each score beside the stored one.

    python -m benchmarks.repeating STUDY RUN_ID...

It works for the benchmarks and the demo. Set STUDY_CACHE_DIR to an empty folder to train anew.
"""

import sys
from pathlib import Path

import torch

from study.data.loading import load_dataset
from study.store.reader import Record, Study
from study.work.jobs import RunsJob
from study.work.runs import Run
from study.work.supplies import Supplies
from study.work.workshop import Workshop
from trainers.hardware import Hardware
from trainers.settings import Settings


def again(stored: Record) -> tuple[Run, Workshop]:
    settings = Settings.model_validate_json(stored["settings"])
    supplies = Supplies(datasets={stored["dataset"]: load_dataset(stored["dataset"])})
    supplies.provide(settings, ())
    torch.set_num_threads(stored["threads"])
    run = Run(
        stored["dataset"],
        stored["known_ratio"],
        stored["labeled_ratio"],
        stored["seed"],
        settings,
        {"run_id": stored["run_id"]},
    )
    return run, Workshop(supplies, Hardware.detect())


def repeated(stored: Record) -> Record:
    run, workshop = again(stored)
    return next(RunsJob((run,)).steps(workshop)).row


def chosen_runs(folder: str, *run_ids: str) -> list[Record]:
    runs = {run["run_id"]: run for run in Study(Path(folder)).records("runs")}
    if strangers := set(run_ids) - set(runs):
        sys.exit(f"{folder} has no run {strangers.pop()}. Take an id from the run_id column of its runs.")
    return [runs[run_id] for run_id in run_ids]


def title(run: Record) -> str:
    return f"Seed {run['seed']} of {run['method']} ({run['recipe']}) on {run['dataset']} at {run['known_ratio']}"


if __name__ == "__main__":
    for stored in chosen_runs(*sys.argv[1:]):
        print(f"{title(stored)}: F1 {repeated(stored)['f1_all']:.2f}, stored {stored['f1_all']:.2f}")
