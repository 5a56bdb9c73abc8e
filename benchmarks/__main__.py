"""`python -m benchmarks [PART...]` measures these parts, or all but `gpu`. Leave the machine alone meanwhile."""

import importlib
import os
import sys
import tempfile
from pathlib import Path

import torch
import transformers

from study.data.benchmarks import benchmark_files
from trainers.common.hardware import Hardware
from trainers.errors import BadInput

_SPEEDS = (
    "boundaries overhead busy training encoding predicting scaling reporting bucket scheduling discovering shipping "
    "serving estimate gpu"
)
PARTS = {part: f"benchmarks.speed.{part}" for part in _SPEEDS.split()} | {
    "commands": "benchmarks.commands.two_sizes",
    "large-model": "benchmarks.commands.large_model",
    "groups": "benchmarks.bots.groups",
    "streaming": "benchmarks.streaming",
}


def main(parts: list[str]) -> None:
    if others := set(parts) - set(PARTS):
        sys.exit(f"Unknown part {others.pop()}. Choose from: {', '.join(PARTS)}.")
    try:
        os.environ["STUDY_DATA_DIR"] = str(benchmark_files("banking", None)["train"].absolute().parent.parent)
    except BadInput as error:
        sys.exit(str(error))
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    print(f"{torch.cpu.get_capabilities()['cpu_name']}, {Hardware.detect()}, torch {torch.__version__}")
    for part in parts or [part for part in PARTS if part != "gpu"]:
        print(f"\n{part}")
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["STUDY_CACHE_DIR"] = str(Path(scratch, "cache"))
            for line in importlib.import_module(PARTS[part]).measure(Path(scratch)):
                print(f"  {line}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
