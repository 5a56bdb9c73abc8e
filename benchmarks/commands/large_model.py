"""The commands whose time grows with a model's rows, on a model of 30,000."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import cast

from benchmarks.commands.clock import cpu_seconds
from benchmarks.commands.inputs import RECIPE, UPDATED_ROWS, write_rows
from benchmarks.common import command
from benchmarks.speed.estimate import made_up_bot
from study.data.loading import load_dataset
from study.data.protocols import protocol_of
from study.fitting.fit import fit
from study.fitting.workbench import Workbench
from study.model.folder.installing import install
from study.model.folder.packing import packed
from study.operations.planning import make_plan
from study.requests import RunRequest
from trainers.common.hardware import Hardware
from trainers.common.threads import using_threads
from trainers.views.torch_featurizer import TorchFeaturizer

ROWS = 30_000
INTENTS = 500
MESSAGES = 1_000


def measure(scratch: Path) -> Iterator[str]:
    model = _write_model(made_up_bot(scratch, ROWS, INTENTS), scratch / "model")
    yield f"CPU seconds, with a model of {ROWS:,} rows in {INTENTS} intents"
    for name, arguments in commands_for(model, scratch).items():
        yield f"{name}: {cpu_seconds(partial(command, scratch, *arguments)):.1f}"


def commands_for(model: Path, folder: Path) -> dict[str, list[object]]:
    """Write the commands' files, and return each command's arguments under a description."""
    banking = load_dataset("banking").train
    messages = banking[:: len(banking) // MESSAGES][:MESSAGES]
    few = messages[:: MESSAGES // UPDATED_ROWS]
    in_scope = write_rows(folder / "in.csv", (row._replace(label=f"intent {n}") for n, row in enumerate(few)))
    out_of_scope = write_rows(folder / "out.csv", (row._replace(label=None) for row in few))
    asked = write_rows(folder / "messages.csv", messages)
    return {
        f"update with {UPDATED_ROWS} rows": ["update", model, in_scope, "--to", folder / "taught"],
        f"update with {UPDATED_ROWS} out-of-scope rows": ["update", model, out_of_scope, "--to", folder / "warned"],
        f"predict for {MESSAGES:,} messages": ["predict", model, "--input", asked, "--output", folder / "answers.csv"],
    }


def _write_model(bot: Path, folder: Path) -> Path:
    """Fit one model and write it. An export would also fit folds for its confidence, which no time here depends on."""
    plan = make_plan(RunRequest.of({"dataset": bot, "seeds": 1, "recipe": str(RECIPE), "out": bot.parent / "unused"}))
    (run,) = plan.runs
    protocol = protocol_of(plan.inputs.datasets[run.dataset], run.place, 0, run.settings)
    with using_threads(1):
        model = fit(run.settings, protocol.split, 0, Workbench(plan.inputs, Hardware.detect()))
    install(folder, *packed(model, cast(TorchFeaturizer, model.featurizer), with_examples=True, run_id=""))
    return folder
