"""What several test files share."""

import csv
import io
import logging
import os
import re
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow.dataset
import pytest
import torch
from rich.console import Console

from cluster.resources import Resources
from study.cli import main
from study.data.readers.columns import Columns
from study.data.readers.reading import read_rows
from study.execute.in_process import execute_in_process
from study.model.folder.installing import install
from study.model.messages.answering import Answerer
from study.model.messages.clauses import Part
from study.operations import driver
from study.operations.export import build
from study.operations.planning import make_plan
from study.operations.setting_aside import set_aside
from study.requests import ExportRequest, RunRequest, SearchRequest
from study.running.jobs import make_workbench
from study.store.writer import open_for_writing
from trainers.features import Features
from trainers.pretrained.model_files import find_model

TINY = "google/bert_uncased_L-2_H-128_A-2"
ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-P", "-m", "study"]


def code_blocks(page, language):
    """Return the text of each block of code in this language on a page of the manual."""
    text = (ROOT / "docs" / page).read_text()
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_study(*arguments, **options):
    """Run the `study` command, and return its `returncode`, `stdout` and `stderr`.

    It runs in this process, which saves seconds of imports. Options such as `env` need a new process, and get one.
    """
    if options:
        return run_in_new_process(*arguments, **options)
    words = ["study", *map(str, arguments)]
    stdout = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    stderr = io.TextIOWrapper(io.BytesIO(), "utf-8", "backslashreplace", write_through=True)
    status = 0
    with pytest.MonkeyPatch.context() as patch, Path(os.devnull).open() as stdin, _forgetting_users_modules():
        for name, value in {"argv": words, "stdin": stdin, "stdout": stdout, "stderr": stderr}.items():
            patch.setattr(sys, name, value)
        # A command adds the current folder to the path, and quietens these libraries.
        patch.setattr(sys, "path", sys.path.copy())
        for name in ("TRANSFORMERS_VERBOSITY", "HF_HUB_VERBOSITY"):
            patch.setenv(name, "error")
        # Without pytest's handlers, a warning goes to standard error.
        patch.setattr(logging.root, "handlers", [])
        try:
            main()
        except SystemExit as ended:
            status = ended.code or 0
    return subprocess.CompletedProcess(words, status, _text_of(stdout), _text_of(stderr))


@contextmanager
def _forgetting_users_modules():
    """Forget, at the end, the modules that were imported from the current folder in the meantime."""
    before = set(sys.modules)
    try:
        yield
    finally:
        for name in sys.modules.keys() - before:
            if Path(f"{name}.py").exists():
                del sys.modules[name]


def _text_of(stream):
    """Return what was written to a stream, with the line ends that a pipe in text mode would give."""
    stream.seek(0)
    return stream.read()


def run_in_new_process(*arguments, env=None, **options):
    """Run the real command, for a test of its imports, its environment or its whole output."""
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, env=os.environ | (env or {}), **options
    )


def start_study(*arguments, env=None, **options):
    """In a process group of its own, as a shell would."""
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        env=os.environ | (env or {}),
        **options,
    )


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        # Stopped first, so that it starts nothing between our look and the kill.
        root.suspend()
        for member in [*root.children(recursive=True), root]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.communicate()


def wait_until(condition, process=None, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert process is None or process.poll() is None, process.communicate()
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def stored(folder, table):
    """As a user would read it."""
    path = Path(folder, table)
    return pyarrow.dataset.dataset(path, format="arrow").to_table().to_pylist() if path.exists() else []


def predictions_by_run(folder):
    runs = {run["run_id"]: (run["method"], run["seed"]) for run in stored(folder, "runs")}
    found = {key: [] for key in runs.values()}
    for row in stored(folder, "predictions"):
        found[runs[row["run_id"]]].append((row["row"], row["predicted"], row["score"]))
    return found


class Killed(BaseException):
    pass


def work_here(stop_after=None, reverse=False, **options):
    """Do a request's jobs with the in-process executor, searches too, and give the number of steps.

    `stop_after` ends it after so many steps, as a kill would.
    """
    searching = not options.keys().isdisjoint(("trials", "space", "time"))
    plan = make_plan((SearchRequest if searching else RunRequest).of({"model": TINY} | options))
    if plan.changed:
        set_aside(plan.folder, plan.changed)
    if reverse:
        plan.runs.reverse()
    steps = 0

    def counting():
        nonlocal steps
        if steps == stop_after:
            raise Killed
        steps += 1
        return nullcontext()

    with (
        suppress(Killed),
        open_for_writing(plan.folder) as store,
        driver.queue_for(plan, store, Console(quiet=True), int) as (queue, _),
    ):
        if queue.work.has_work:
            execute_in_process(queue, partial(make_workbench, plan.inputs), Resources(gpus=0), counting)
    return steps


def demo_plan(kind=RunRequest, **options):
    """Plan a request on the demo with the tiny model, for a study that does not exist."""
    return make_plan(kind.of({"dataset": "demo", "model": TINY, "out": "absent"} | options))


def demo_rows(intents):
    rows = read_rows(ROOT / "study/data/demo.csv", Columns())
    return [row[:2] for row in rows[: 30 * intents]]


def write_csv(path, rows, header=("text", "label")):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def random_model(folder, kind, **sizes):
    """With the tiny BERT's tokenizer."""
    import transformers

    torch.manual_seed(0)
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, vocab_size=30522, **sizes))
    with torch.no_grad():
        # Biases and norms start at 0 and 1, which would hide a mix-up among them.
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(find_model(TINY).folder).save_pretrained(folder)
    return folder


def blobs(sizes, seed=0, spread=0.15):
    """Features in clusters around the axes, with logits that favour the right class."""
    random, labels = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    random.shuffle(labels)
    vectors = (np.eye(8)[labels] + spread * random.normal(size=(len(labels), 8))).astype(np.float32)
    return Features(vectors, 10 * vectors[:, : len(sizes)] - 5, labels)


class _WholeTexts(Answerer):
    def _cut(self, message):
        return Part(message)


def as_whole(model):
    """Return a copy that judges texts as a study's runs do."""
    copy = replace(model)
    vars(copy)["_answerer"] = _WholeTexts(
        **{each.name: getattr(copy._answerer, each.name) for each in fields(Answerer)}
    )
    return copy


def before_saving(folder, to, **options):
    """Export a study, and give the model as it was in memory."""
    export = build(ExportRequest.of({"folder": folder, "to": to} | options))
    install(Path(to), export.description, export.files)
    return export.model
