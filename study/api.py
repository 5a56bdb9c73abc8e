"""The commands as functions. Each imports what it needs when it is called, so `import study` is instant."""

from __future__ import annotations

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Any

from trainers.errors import BadInput, naming_what_to_install

if TYPE_CHECKING:
    import pyarrow as pa

    from study.model.model import Model
    from study.requests import Request


def search(dataset: str | Path | list[str], **options: Any) -> Path:
    """`study search`, with its options as keywords. Returns the study's folder."""
    from study.requests import SearchRequest

    return _execute(SearchRequest.of({"dataset": dataset, **options}))


def run(dataset: str | Path | list[str] | None = None, **options: Any) -> Path:
    """`study run`, with its options as keywords. Returns the study's folder."""
    from study.requests import RunRequest

    # Training in the caller's process changes its random state, environment and process group.
    executor = options.get("executor") or "ray"
    return _execute(RunRequest.of({"dataset": dataset, **options, "executor": executor}))


def results(*folders: str | Path) -> pa.Table:
    """One row for each finished run of these studies, by default of all under `studies/`."""
    import pyarrow as pa

    from study.store.reader import Studies
    from study.store.schemas import SCHEMAS
    from study.store.scores import with_all_scores

    studies = Studies([Path(folder) for folder in folders])
    return pa.Table.from_pylist(with_all_scores(studies, studies.records("runs")), SCHEMAS["runs"])


def export(folder: str | Path, to: str | Path, **options: Any) -> Model:
    """`study export`, with its options as keywords. Returns the model that it wrote."""
    from study.operations.export import export_model
    from study.requests import ExportRequest

    export_model(request := ExportRequest.of({"folder": folder, "to": to, **options}))
    return load(to, request.allow_import)


def load(
    model: str | Path, allow_import: str | Collection[str] = (), *, device: str | None = None, threads: int = 1
) -> Model:
    """An exported model. It imports a user's own detector only if `allow_import` names its module.

    `device` is "cpu" or "cuda". By default it is a GPU, if there is one. More `threads` than one are faster
    for many texts on idle cores, and several times slower on shared ones.
    """
    from study.model.folder import load_model

    if not isinstance(threads, int) or threads < 1:
        raise BadInput(f"threads is {threads!r}. Give a whole number from 1.")
    allowed = [allow_import] if isinstance(allow_import, str) else allow_import
    with naming_what_to_install():
        return load_model(Path(model), allowed, device, threads)


def _execute(request: Request) -> Path:
    from study.operations.driver import execute
    from study.operations.planning import make_plan

    plan = make_plan(request)
    plan.warn()
    execute(plan).raise_failures()
    return plan.folder
