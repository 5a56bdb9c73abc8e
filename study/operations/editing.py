"""`study update`: from an exported model and some rows to a new folder."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from study.data.dataset import Row, texts_of
from study.data.privacy import known_by
from study.data.readers.columns import Columns
from study.data.readers.limits import MOST_INTENTS
from study.data.readers.reading import read_added
from study.data.readers.spelling import label_key
from study.escaping import markdown
from study.model.corrections import MOST_CHARACTERS
from study.model.editing import Lessons, edited, lessons_from, with_words_for
from study.model.folder import installing
from study.model.folder.contents import description_of, files_of, load_model
from study.model.folder.description import CARD, DESCRIPTION, located, read_description
from study.model.model import Model
from study.requests import UpdateRequest
from study.text import WARNING, count, first_few, quoted
from trainers.errors import BadInput


def update_model(request: UpdateRequest) -> list[str]:
    """Returns what the user should be told."""
    installing.refuse_replacing(request.to)
    with installing.kept_still(request.model) as folder:
        old = read_description(folder)
        contents = read_added(request.file, Columns.of(request, old.intents))
        rows = _spelt_as(old.intents, contents.rows, request.keep_intent)
        before = load_model(folder, request.allow_import, "cpu", request.threads)
        model = with_words_for(before, rows, request.own_sentences)
        lessons = lessons_from(model, rows, request.own_sentences)
        if not lessons.rows:
            raise BadInput(" ".join(_not_learnt(lessons)))
        model = edited(model, lessons)
        # These go into the card, so they quote no row.
        notes = list(_account(before, model, lessons))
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
    warnings = [*contents.warnings, *_not_learnt(lessons), *_only_remembered(model, lessons), *_unredacted(model)]
    return [*notes, *(WARNING + line for line in (*warnings, *installed))]


def _encoders(model: Model) -> dict[str, np.ndarray]:
    from study.model.folder.torch_weights import arrays_of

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


def _account(before: Model, after: Model, lessons: Lessons) -> Iterator[str]:
    yield f"The model has learnt {count(len(lessons.rows), 'different row')}. The encoder and the threshold stay."
    if new := [name for name in after.intents if name not in before.intents]:
        yield f"New intents: {first_few(new, 20)}."
    if gone := [name for name in before.intents if name not in after.intents]:
        yield f"{WARNING}Removed, as no row is left: {first_few(gone, 20)}."


def _not_learnt(lessons: Lessons) -> Iterator[str]:
    reasons = {
        "with nothing but numbers, addresses and words that the model does not know": lessons.emptied,
        "that only a number, an address or a rare word tells from a later row with another label": lessons.overruled,
    }
    for reason, rows in reasons.items():
        if rows:
            yield (
                f"Not learnt: {count(len(rows), 'row')} {reason}: {_shown(rows)}. "
                "If they hold nothing of a customer's, give --own-sentences."
            )


def _only_remembered(model: Model, lessons: Lessons) -> Iterator[str]:
    answers = replace(model, corrections={}).predict(texts_of(lessons.given))
    missed = [row for row, answer in zip(lessons.given, answers, strict=True) if answer.intent != row.label]
    advice = "Add more sentences like them, or train again with --add."
    if rows := [row for row in missed if len(row.text) <= MOST_CHARACTERS]:
        yield f"For {count(len(rows), 'row')}, only that very text gets its label: {_shown(rows)}. {advice}"
    if rows := [row for row in missed if len(row.text) > MOST_CHARACTERS]:
        yield f"Too long to remember, and still answered otherwise: {_shown(rows)}. {advice}"


def _unredacted(model: Model) -> Iterator[str]:
    if not all(map(known_by, model.examples.rows + model.examples.marked)):
        yield "An older release made this model, so customers' words may be read from it. Export it again."


def _shown(rows: list[Row]) -> str:
    return first_few([quoted(row.text, 40) for row in rows], 3)
