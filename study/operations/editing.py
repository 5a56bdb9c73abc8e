"""`study update`: from an exported model and some rows to a new folder."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np

from study.data.dataset import Row
from study.data.readers.columns import Columns
from study.data.readers.limits import MOST_INTENTS
from study.data.readers.reading import read_added
from study.data.readers.spelling import label_key
from study.escaping import markdown
from study.model import installing
from study.model.description import CARD, DESCRIPTION, located, read_description
from study.model.editing import edited
from study.model.folder import description_of, files_of, load_model
from study.model.model import Model
from study.model.question import pin_of
from study.requests import UpdateRequest
from study.text import count, first_few, quoted
from trainers.errors import BadInput


def update_model(request: UpdateRequest) -> list[str]:
    """Returns what the user should be told."""
    installing.refuse_replacing(request.to)
    with installing.kept_still(request.model) as folder:
        old = read_description(folder)
        contents = read_added(request.file, Columns.of(request, old.intents))
        rows = _spelt_as(old.intents, contents.rows, request.keep_intent)
        before = load_model(folder, request.allow_import, "cpu", request.threads)
        model = edited(before, rows)
        notes = list(_account(before, model, rows, request.file))
        kept = {name: getattr(old, name) for name in ("architectures", "precision", "onnx", "run_id")}
        description = description_of(model, **kept)
        files = files_of(model, description, {} if old.onnx else _encoders(before), before.can_explain)
        others = (
            located(folder, name) for name in {CARD, *old.digests} - {*files, DESCRIPTION} if Path(name).name == name
        )
        copies = {path.name: path.read_bytes() for path in others if path.is_file()}
    card = ["", "## Updated", "The scores and intents above are from before this.", *map(markdown, notes)]
    copies[CARD] = copies.get(CARD, b"") + "\n\n".join(card).removeprefix("\n").encode() + b"\n"
    installed = installing.install(request.to, description, {**copies, **files})
    return [*(f"Warning: {line}" for line in contents.warnings), *notes, *_pinned(model, rows), *installed]


def _encoders(model: Model) -> dict[str, np.ndarray]:
    from study.model.torch_weights import arrays_of

    return arrays_of(cast(Any, model.featurizer))


def _spelt_as(intents: list[str], rows: list[Row], kept: tuple[str, ...]) -> list[Row]:
    """`Set alarm` is the model's `set_alarm`, and no new intent."""
    spellings, exact = {label_key(name): name for name in intents}, {*intents, *kept}
    labels = dict.fromkeys(row.label for row in rows if row.label and row.label not in exact)
    spelt: dict[str | None, str] = {label: spellings.setdefault(label_key(label), label) for label in labels}
    rows = [row._replace(label=spelt.get(row.label, row.label)) for row in rows]
    if (total := len({*intents, *(row.label for row in rows if row.label)})) > MOST_INTENTS:
        raise BadInput(f"That would make {total:,} intents, and the limit is {MOST_INTENTS:,}. Check --label-column.")
    return rows


def _account(before: Model, after: Model, rows: list[Row], file: Path) -> Iterator[str]:
    yield f"The detector has learnt the {count(len(rows), 'row')} of {file.name}. The encoder and the threshold stay."
    if new := [name for name in after.intents if name not in before.intents]:
        yield f"New intents: {first_few(new, 20)}."
    if gone := [name for name in before.intents if name not in after.intents]:
        yield f"Removed, as no row is left: {first_few(gone, 20)}."


def _pinned(model: Model, rows: list[Row]) -> Iterator[str]:
    if texts := [quoted(row.text, 40) for row in rows if pin_of(row.text) in model.pinned]:
        yield (
            f"For {count(len(texts), 'row')}, only that very text gets its label: {first_few(texts, 3)}. "
            "Add more sentences like them, or train again with --add."
        )
