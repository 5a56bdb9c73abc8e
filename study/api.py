"""The commands as functions. Each imports what it needs when it is called, so `import study` is instant."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trainers.errors import BadInput, naming_what_to_install

if TYPE_CHECKING:
    import pyarrow as pa

    from study.analysis.discovery import MessageGroup
    from study.model.model import Model
    from study.operations.report import Report
    from study.requests import Request


def search(dataset: Any = None, **options: Any) -> Path | str:
    """Do what `study search` does, with its options as keywords. Return the study's folder as a Path, or its URL.

    `dataset` may also be a table, and `space` a dictionary.
    """
    from study.requests import SearchRequest

    return _execute(SearchRequest, {"dataset": dataset, **options})


def run(dataset: Any = None, **options: Any) -> Path | str:
    """Do what `study run` does, with its options as keywords. Return the study's folder as a Path, or its URL.

    `dataset` may also be a table, and `recipe` a dictionary.
    """
    from study.requests import RunRequest

    # Training in the caller's process changes its random state, environment and process group.
    executor = options.get("executor") or "ray"
    return _execute(RunRequest, {"dataset": dataset, **options, "executor": executor})


def results(*folders: str | Path) -> pa.Table:
    """Return one row for each finished run of these studies, by default of all under `studies/`."""
    import pyarrow as pa

    from study.store.reader import Studies
    from study.store.schemas import SCHEMAS
    from study.store.scores import with_all_scores

    studies = Studies(folders)
    return pa.Table.from_pylist(with_all_scores(studies, studies.records("runs")), SCHEMAS["runs"])


def trials(*folders: str | Path, method: str | list[str] | None = None) -> pa.Table:
    """Return one row for each trial of these studies, with a column for each setting that was searched.

    `method` keeps only the trials of one method, or of several.
    """
    from study.report_request import TrialsRequest
    from study.reports.results import Results
    from study.reports.searches.trial_list import TrialList, as_arrow

    return as_arrow(TrialList(Results(folders), TrialsRequest.of({"method": method}).method))


def report(*folders: str | Path, **options: Any) -> Report:
    """Return the report of `study report`, whose options are keywords here. Print it, or let a notebook show it."""
    from study.operations.report import Report
    from study.report_request import ReportRequest

    for name in ("rename", "latex_label"):
        given = options.get(name)
        if isinstance(given, str):
            options[name] = [given]
        elif isinstance(given, Mapping):
            options[name] = [f"{old}={new}" for old, new in given.items()]
    made = Report(ReportRequest.of({"folders": folders, **options}))
    made.write_files()
    return made


def export(folder: str | Path, to: str | Path, **options: Any) -> Model:
    """Do what `study export` does, with its options as keywords. Return the model that it wrote."""
    from study.operations.export import export_model
    from study.requests import ExportRequest

    request = ExportRequest.of({"folder": folder, "to": to, **options})
    export_model(request)
    return load(to, request.allow_import)


def update(model: str | Path, data: Any, to: str | Path, **options: Any) -> Model:
    """Do what `study update` does, with a file or a table. Return the model that it wrote."""
    from study.operations.update import update_model
    from study.requests import UpdateRequest

    with _as_path(data) as path:
        request = UpdateRequest.of({"model": model, "file": path, "to": to, **options})
        update_model(request)
    return load(to, request.allow_import)


def load(
    model: str | Path, allow_import: str | Collection[str] = (), *, device: str | None = None, threads: int = 1
) -> Model:
    """Load an exported model. It imports a user's own detector only if `allow_import` names its module.

    `device` is "cpu" or "cuda". By default it is a GPU, if one can be used. More `threads` than one are faster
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
    """Return what `study evaluate --format json` prints, for a file or a table. The keywords say how to read it."""
    from study.data.in_memory import is_table
    from study.operations.evaluate import evaluate_model
    from study.options import LabelledFileOptions

    loading = _loading_options(options)
    reading = LabelledFileOptions.of(options)
    model = _loaded(model, loading)
    other = None if against is None else _loaded(against, loading)
    with _as_path(data) as path:
        name = "your table" if is_table(data) else path.name
        return evaluate_model(model, path, name, reading, other).scores


def discover(
    model: Model | str | Path, texts: Any, groups: int | None = None, all: bool = False, **options: Any
) -> list[MessageGroup]:
    """Return the groups of `study discover`, the largest first. `texts` is a list, a column, a table or a file."""
    from study.analysis import discovery
    from study.data.in_memory import is_table
    from study.data.readers.columns import Columns
    from study.data.readers.reading import read_texts
    from study.options import FileOptions

    if groups is not None and (not isinstance(groups, int) or groups < 1):
        raise BadInput(f"groups is {groups!r}. Give a whole number from 1.")
    loading = _loading_options(options)
    if isinstance(texts, Iterable) and not isinstance(texts, str) and not is_table(texts):
        texts = {"text": texts.to_pylist() if hasattr(texts, "to_pylist") else list(texts)}
    with _as_path(texts) as path:
        messages = read_texts(path, Columns.of(FileOptions.of(options)))
    return discovery.discover(_loaded(model, loading), messages, groups, all)


def _as_path(data: Any) -> AbstractContextManager[Path]:
    """Give a file's path, or that of a temporary file with a table's rows."""
    from study.data.in_memory import as_file

    return nullcontext(Path(data)) if isinstance(data, str | Path) else as_file(data)


def _loading_options(options: dict[str, Any]) -> dict[str, Any]:
    """Take the options that say how to load a model out of `options`, and return them."""
    return {name: options.pop(name) for name in options.keys() & {"allow_import", "device", "threads"}}


def _loaded(model: Model | str | Path, options: dict[str, Any]) -> Model:
    """Return a model as it is, or load it from its folder."""
    from study.model.model import Model

    if not isinstance(model, Model | str | Path):
        raise BadInput(f"The model is a {type(model).__name__}. Give its folder, or what `study.load` returned.")
    return model if isinstance(model, Model) else load(model, **options)


def _execute(kind: type[Request], options: dict[str, Any]) -> Path | str:
    """Plan and execute a search or a run, and return its study's folder."""
    from study.operations.driver import execute
    from study.operations.in_memory import InMemory
    from study.operations.planning import make_plan

    in_memory = InMemory.taken_from(options)
    plan = make_plan(kind.of(options), in_memory)
    plan.warn()
    execute(plan).raise_failures()
    return plan.folder
