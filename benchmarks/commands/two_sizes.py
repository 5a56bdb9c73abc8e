"""Each command and its Python function, on a small input and on one ten times as large, as a Markdown table.

A command starts a new process. A function runs in this one, which has done its imports, as a notebook would have.
Each of the four has a cache of its own, which starts with the converted encoder and with none of its rows.
"""

import os
import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.commands.clock import cpu_seconds
from benchmarks.commands.inputs import write_inputs
from benchmarks.commands.tasks import Task, tasks_for
from benchmarks.common import command
from study.execute.logs import output_redirected

ROWS = 300, 3_000
TRIALS = 2, 20
_COLUMNS = (
    *("command", "grows in", "small", "large", "large / small"),
    *("function, small", "function, large", "large / small"),
    *("command / function, small", "command / function, large"),
)


def measure(scratch: Path) -> Iterator[str]:
    with output_redirected(Path(os.devnull)):
        small, large = (
            write_inputs(scratch / str(rows), rows, trials) for rows, trials in zip(ROWS, TRIALS, strict=True)
        )
    _import_what_the_functions_need()
    folders = [scratch / name for name in ("command-small", "command-large", "function-small", "function-large")]
    for folder in folders:
        shutil.copytree(os.environ["STUDY_CACHE_DIR"], folder / "cache")
    asked_model = folders[0] / "model"
    tasks = [tasks_for(inputs, folder, asked_model) for inputs, folder in zip([small, large] * 2, folders, strict=True)]

    yield f"CPU seconds. Small is {ROWS[0]:,} rows or {TRIALS[0]} trials, and large is {ROWS[1]:,} or {TRIALS[1]}."
    yield ""
    yield _table_line(*_COLUMNS)
    yield "|---|---|" + "--:|" * (len(_COLUMNS) - 2)
    for name, task in tasks[0].items():
        turns = [(by_name[name], folder) for by_name, folder in zip(tasks, folders, strict=True)]
        commands = [_seconds_of_command(*turn) for turn in turns[:2]]
        cells = [f"`{name}`", task.grows_in, *_growth(*commands)]
        if task.function:
            functions = [_seconds_of_function(*turn) for turn in turns[2:]]
            cells += [*_growth(*functions), *map(_ratio, commands, functions)]
        yield _table_line(*cells, *[""] * (len(_COLUMNS) - len(cells)))


def _import_what_the_functions_need() -> None:
    """Import what the searches have not, so that the small input does not pay for it."""
    import study.analysis.discovery
    import study.operations.evaluate
    import study.operations.export
    import study.operations.report
    import study.operations.update
    import study.reports.searches.trial_list  # noqa: F401


def _seconds_of_command(task: Task, folder: Path) -> float:
    return cpu_seconds(partial(command, folder, *task.arguments))


def _seconds_of_function(task: Task, folder: Path) -> float:
    assert task.function
    os.environ["STUDY_CACHE_DIR"] = str(folder / "cache")
    with output_redirected(Path(os.devnull)):
        return cpu_seconds(task.function)


def _growth(small: float, large: float) -> list[str]:
    return [f"{small:.2f}", f"{large:.2f}", _ratio(large, small)]


def _ratio(seconds: float, baseline: float) -> str:
    return f"{seconds / baseline:.1f}"


def _table_line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"
