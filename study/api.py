"""The commands as functions. Each imports what it needs when it is called, so `import study` is instant."""

from __future__ import annotations

import logging
from collections.abc import Collection, Iterable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from study.text import WARNING, printable, warn
from trainers.errors import BadInput, naming_what_to_install

if TYPE_CHECKING:
    import pyarrow as pa

    from study.analysis.discovery import MessageGroup
    from study.model.model import Model
    from study.operations.reporting import Report
    from study.requests import Request


def search(dataset: Any = None, **options: Any) -> Path | str:
    """`study search`, with its options as keywords. Returns the study's folder as a Path, or its URL.

    `dataset` may also be a table, and `space` a dictionary.
    """
    from study.requests import SearchRequest

    return _execute(SearchRequest, {"dataset": dataset, **options})


def run(dataset: Any = None, **options: Any) -> Path | str:
    """`study run`, with its options as keywords. Returns the study's folder as a Path, or its URL.

    `dataset` may also be a table, and `recipe` a dictionary.
    """
    from study.requests import RunRequest

    # Training in the caller's process changes its random state, environment and process group.
    executor = options.get("executor") or "ray"
    return _execute(RunRequest, {"dataset": dataset, **options, "executor": executor})


def results(*folders: str | Path) -> pa.Table:
    """One row for each finished run of these studies, by default of all under `studies/`."""
    import pyarrow as pa

    from study.store.reader import Studies
    from study.store.schemas import SCHEMAS
    from study.store.scores import with_all_scores

    studies = Studies(folders)
    return pa.Table.from_pylist(with_all_scores(studies, studies.records("runs")), SCHEMAS["runs"])


def trials(*folders: str | Path) -> pa.Table:
    """One row for each trial of these studies, with a column for each setting that was searched."""
    from study.reports.results import Results
    from study.reports.trial_list import as_arrow

    return as_arrow(Results(folders))


def report(*folders: str | Path, **options: Any) -> Report:
    """`study report`, with its options as keywords. Print what it returns, or let a notebook show it."""
    from study.operations.reporting import Report
    from study.report_request import ReportRequest

    if isinstance(renames := options.get("rename"), str | Mapping):
        options["rename"] = [renames] if isinstance(renames, str) else [f"{old}={new}" for old, new in renames.items()]
    list((found := Report(ReportRequest.of({"folders": folders, **options}))).write_files())
    return found


def export(folder: str | Path, to: str | Path, **options: Any) -> Model:
    """`study export`, with its options as keywords. Returns the model that it wrote."""
    from study.operations.export import export_model
    from study.requests import ExportRequest

    request = ExportRequest.of({"folder": folder, "to": to, **options})
    _log(export_model(request))
    return load(to, request.allow_import)


def update(model: str | Path, data: Any, to: str | Path, **options: Any) -> Model:
    """`study update`, with a file or a table. Returns the model that it wrote."""
    from study.data.in_memory import as_file
    from study.operations.editing import update_model
    from study.requests import UpdateRequest

    with nullcontext(Path(data)) if isinstance(data, str | Path) else as_file(data) as path:
        request = UpdateRequest.of({"model": model, "file": path, "to": to, **options})
        _log(update_model(request))
    return load(to, request.allow_import)


def load(
    model: str | Path, allow_import: str | Collection[str] = (), *, device: str | None = None, threads: int = 1
) -> Model:
    """An exported model. It imports a user's own detector only if `allow_import` names its module.

    `device` is "cpu" or "cuda". By default it is a GPU, if there is one. More `threads` than one are faster
    for many texts on idle cores, and several times slower on shared ones.
    """
    from study.model.folder.contents import load_model

    if not isinstance(threads, int) or threads < 1:
        raise BadInput(f"threads is {threads!r}. Give a whole number from 1.")
    allowed = [allow_import] if isinstance(allow_import, str) else allow_import
    with naming_what_to_install():
        return load_model(Path(model), allowed, device, threads)


def evaluate(
    model: Model | str | Path, data: Any, against: Model | str | Path | None = None, **options: Any
) -> dict[str, Any]:
    """What `study evaluate --format json` prints, for a file or a table. The keywords say how to read it."""
    from study.analysis.evaluation import scored
    from study.data.in_memory import as_file, is_table
    from study.data.readers.columns import Columns
    from study.data.readers.reading import read_rows
    from study.data.readers.row_checks import refuse_misspelt_intents
    from study.options import LabelledFileOptions

    loading = _loading_options(options)
    reading, model = LabelledFileOptions.of(options), _loaded(model, loading)
    with nullcontext(Path(data)) if isinstance(data, str | Path) else as_file(data) as path:
        rows = read_rows(path, Columns.of(reading, model.intents))
        refuse_misspelt_intents(path, rows, model.intents)
    other = None if against is None else _loaded(against, loading)
    scores, _ = scored(model, rows, "your table" if is_table(data) else path.name, other)
    for warning in scores["warnings"]:
        warn(warning)
    return scores


def discover(
    model: Model | str | Path, texts: Any, groups: int | None = None, all: bool = False, **options: Any
) -> list[MessageGroup]:
    """The groups of `study discover`, the largest first. `texts` is a list, a column, a table or a file."""
    from study.analysis import discovery
    from study.data.in_memory import as_file, is_table
    from study.data.readers.columns import Columns
    from study.data.readers.reading import read_texts
    from study.options import FileOptions

    if groups is not None and (not isinstance(groups, int) or groups < 1):
        raise BadInput(f"groups is {groups!r}. Give a whole number from 1.")
    loading = _loading_options(options)
    if isinstance(texts, Iterable) and not isinstance(texts, str) and not is_table(texts):
        texts = {"text": texts.to_pylist() if hasattr(texts, "to_pylist") else list(texts)}
    with nullcontext(Path(texts)) if isinstance(texts, str | Path) else as_file(texts) as path:
        messages = read_texts(path, Columns.of(FileOptions.of(options)))
    return discovery.discover(_loaded(model, loading), messages, groups, all)


def _log(lines: list[str]) -> None:
    """Log what a command would print. Unless a program sets logging up, only the warnings show."""
    for line in lines:
        if line.startswith(WARNING):
            warn(line.removeprefix(WARNING))
        else:
            logging.getLogger("study").info("%s", printable(line))


def _loading_options(options: dict[str, Any]) -> dict[str, Any]:
    """They are taken out of the others."""
    return {name: options.pop(name) for name in options.keys() & {"allow_import", "threads"}}


def _loaded(model: Model | str | Path, options: dict[str, Any]) -> Model:
    from study.model.model import Model

    if not isinstance(model, Model | str | Path):
        raise BadInput(f"The model is a {type(model).__name__}. Give its folder, or what `study.load` returned.")
    return model if isinstance(model, Model) else load(model, **options)


def _execute(kind: type[Request], options: dict[str, Any]) -> Path | str:
    from study.operations.driver import execute
    from study.operations.in_memory import InMemory
    from study.operations.planning import make_plan

    in_memory = InMemory.taken_from(options)
    plan = make_plan(kind.of(options), in_memory)
    plan.warn()
    execute(plan).raise_failures()
    return plan.folder
