"""Each command that has real work, beside the Python call that does the same."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import study
from benchmarks.commands.inputs import RECIPE, SPACE, Inputs
from benchmarks.models import TINY
from study.data.readers.columns import Columns
from study.data.readers.reading import read_texts


class Task(NamedTuple):
    """This is one piece of work, in the two ways that a user may ask for it."""

    arguments: list[object]
    function: Callable[[], object] | None = None
    grows_in: str = "rows"
    """This is what the large input has ten times as many of."""


def tasks_for(inputs: Inputs, folder: Path, asked_model: Path) -> dict[str, Task]:
    """Return the tasks by name. They write to `folder`, and a later one reads what an earlier one has written.

    `asked_model` answers the messages. It is the same at both sizes, so that only their number differs.
    """
    bot, messages, corrections, searched = inputs
    ran, found, model, updated = (folder / name for name in ("ran", "found", "model", "updated"))
    one_seed = ["--dataset", bot, "--seeds", 1, "--executor", "process"]
    return {
        "check": Task(["check", bot, "--model", TINY]),
        "check --labels": Task(["check", bot, "--model", TINY, "--labels"]),
        "run": Task(
            ["run", *one_seed, "--recipe", RECIPE, "--out", ran],
            lambda: study.run(bot, seeds=1, executor="process", recipe=str(RECIPE), out=ran),
        ),
        "search": Task(
            ["search", *one_seed, "--space", SPACE, "--trials", 2, "--out", found],
            lambda: study.search(bot, seeds=1, executor="process", space=str(SPACE), trials=2, out=found),
        ),
        "report": Task(["report", searched], lambda: str(study.report(searched)), "trials and runs"),
        "trials": Task(["trials", searched, "--format", "csv"], lambda: study.trials(searched), "trials"),
        "merge": Task(["merge", searched, ran, "--to", folder / "merged"], None, "trials and runs"),
        "export": Task(["export", found, "--to", model], lambda: study.export(found, model)),
        "update": Task(
            ["update", model, corrections, "--to", updated],
            lambda: study.update(model, corrections, updated),
            "the model's rows",
        ),
        "predict": Task(
            ["predict", asked_model, "--input", messages],
            lambda: study.load(asked_model).predict(read_texts(messages, Columns())),
            "messages",
        ),
        "evaluate": Task(
            ["evaluate", asked_model, messages], lambda: study.evaluate(asked_model, messages), "messages"
        ),
        "discover": Task(
            ["discover", asked_model, messages], lambda: study.discover(asked_model, messages), "messages"
        ),
    }
