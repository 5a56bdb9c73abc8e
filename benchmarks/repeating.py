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
from trainers.settings import Settings


def repeated(stored: Record) -> Record:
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
    return next(RunsJob((run,)).steps(Workshop(supplies, 1))).row


def main(folder: str, *run_ids: str) -> None:
    runs = {run["run_id"]: run for run in Study(Path(folder)).records("runs")}
    if strangers := set(run_ids) - set(runs):
        sys.exit(f"{folder} has no run {strangers.pop()}. Take an id from the run_id column of its runs.")
    for run in map(runs.__getitem__, run_ids):
        name = f"Seed {run['seed']} of {run['method']} ({run['recipe']}) on {run['dataset']} at {run['known_ratio']}"
        print(f"{name}: F1 {repeated(run)['f1_all']:.2f}, stored {run['f1_all']:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
