"""All that is worth running on a first GPU, as far as the time allows. Given again, it goes on.

It leaves one archive: each step's output, `figures.json`, and the runs as a study for `study merge`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from contextlib import suppress
from pathlib import Path
from statistics import mean
from typing import Any

import torch

from benchmarks.common import ROOT
from cluster.node_checks import of_each_gpu
from cluster.resources import usable_cpus
from cluster.versions import all_versions
from study.store.merging import merge

_STEPS = {
    "tests": "pytest -q -rP --confcutdir tests/gpu tests/gpu",
    "benchmark": "benchmarks gpu",
    "search": "study search --dataset banking",
    "table": "study search --table main --space paper --tune-on held-out,open-dev",
}
_SECONDS_TO_STOP = 20


def _run(module_and_arguments: list[str], log: Path, deadline: float) -> dict[str, Any]:
    """Its exit status, which is None if the time ran out, its seconds, and the GPUs' use each second."""
    start, use = time.monotonic(), []
    environment = os.environ | {"DEVICE": "cuda" if torch.cuda.is_available() else "cpu", "PYTHONUNBUFFERED": "1"}
    with log.open("a") as file:
        line = [sys.executable, "-m", *module_and_arguments]
        process = subprocess.Popen(line, cwd=ROOT, env=environment, stdout=file, stderr=file)
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError, ValueError, subprocess.SubprocessError):
            use.append(mean(map(float, of_each_gpu("utilization.gpu"))))
        with suppress(subprocess.TimeoutExpired):
            process.wait(1)
    if (status := process.poll()) is None:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SECONDS_TO_STOP)
        process.kill()
    return {"status": status, "seconds": time.monotonic() - start, "gpu_use": use}


def _summary(name: str, goes: list[dict[str, Any]]) -> str:
    state = {0: "done", None: "stopped, as the time was up"}.get(goes[-1]["status"], f"FAILED: see {name}.log")
    use = [sample for go in goes for sample in go["gpu_use"]]
    busy = f", with the GPU in use {mean(use):.0f}% of the time" if use else ""
    return f"{name}: {state}, after {sum(go['seconds'] for go in goes):.0f} s{busy}"


def _pack(kept: Path, studies: Path, archive: Path) -> None:
    shutil.rmtree(kept / "study", ignore_errors=True)
    if folders := [path.parent for path in sorted(studies.glob("*/study.json"))]:
        merge(folders, kept / "study", scores_only=True)
    with tarfile.open(archive, "w:gz") as tar:
        tar.add(kept, kept.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--steps", nargs="+", choices=_STEPS, default=list(_STEPS))
    parser.add_argument("--folder", type=Path, default=Path("build"), help="where the work is kept")
    parser.add_argument("--to", type=Path, default=Path("first-gpu.tar.gz"))
    parser.add_argument("study_options", nargs="*", help="after --, for the search and the table")
    options = parser.parse_args()
    deadline = time.monotonic() + 60 * options.minutes - _SECONDS_TO_STOP
    kept, studies = (options.folder.resolve() / name for name in ("first-gpu", "studies"))
    kept.mkdir(parents=True, exist_ok=True)
    figures = json.loads(record.read_bytes()) if (record := kept / "figures.json").exists() else {"steps": {}}
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else None
    figures |= {"gpu": gpu, "cpus": usable_cpus(), "versions": all_versions()}
    for name in options.steps:
        goes, words = figures["steps"].setdefault(name, []), _STEPS[name].split()
        if not (goes and goes[-1]["status"] == 0) and time.monotonic() < deadline:
            words += ["--out", str(studies / name), *options.study_options] * (words[0] == "study")
            goes.append(_run(words, kept / f"{name}.log", deadline) | {"command": " ".join(words)})
            record.write_text(json.dumps(figures))
        print(_summary(name, goes) if goes else f"{name}: not begun, as the time was up", flush=True)
    _pack(kept, studies, options.to)
    print(f"The figures and the runs are in {options.to.resolve()}.")
    sys.exit(any(goes and goes[-1]["status"] for goes in figures["steps"].values()))


if __name__ == "__main__":
    main()
