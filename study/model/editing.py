"""A model with rows added or corrected. Its encoder and its threshold stay, and its detector is fitted again."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress, filterfalse

import numpy as np

from study.data.cutting import copy_key
from study.data.dataset import Row, texts_of
from study.data.split import labels_of
from study.model.answering import SAME_COSINE
from study.model.asides import aside_intents
from study.model.clauses import is_plain
from study.model.model import Examples, Model
from study.model.question import pin_of
from trainers.boundary import Boundary
from trainers.detectors import Edit
from trainers.detectors.geometry import unit_length
from trainers.detectors.marked_rows import fit_marked
from trainers.errors import BadInput
from trainers.features import UNKNOWN, Features
from trainers.settings.methods import DETECTORS

_AT_ONCE = 1024


def edited(model: Model, given: Sequence[Row]) -> Model:
    """The newest label of a text wins. If the detector does not follow it, the model remembers that text's answer."""
    rows, old = list({copy_key(row.text): row for row in given}.values()), model.examples
    new_features = model.features(texts_of(rows))
    vectors, keys = new_features.vectors, {copy_key(row.text) for row in rows}
    # A row whose text the model does not hold is known by its features.
    alike = zip(old.rows, _are_among(old.features.vectors, vectors), strict=True)
    stays = np.array([copy_key(row.text) not in keys if row.text else not is_alike for row, is_alike in alike])
    # As with `--add`, a new text may be a customer's, and is not kept.
    own = {copy_key(row.text) for row in old.rows}
    is_known = np.array([row.label is not None for row in rows])
    new = [row._replace(added=int(copy_key(row.text) not in own)) for row in compress(rows, is_known)]
    examples = [*compress(old.rows, stays), *new]
    left = {str(row.label) for row in examples}
    intents = [name for name in model.intents if name in left] + sorted(left - {*model.intents})
    if len(intents) < 2:
        raise BadInput("That would leave fewer than two intents. Check the labels.")
    known = np.concatenate([old.features.vectors[stays], vectors[is_known]])
    features = Features(known, np.empty((len(known), len(intents))), labels_of(examples, intents))
    touched = {row.label for row in (*compress(old.rows, ~stays), *new)}
    origins = np.array([model.intents.index(name) if name in model.intents else UNKNOWN for name in intents])
    model = _with_detector(model, Edit(features, origins, np.array([name in touched for name in intents])))
    model = _with_marked(model, features, vectors, is_known)
    asides = {*model.aside_intents, *aside_intents(row for row in new if row.label not in model.intents)} & left
    pinned = {key: label for key, label in model.pinned.items() if label is None or label in left}
    model = replace(model, intents=intents, examples=Examples(examples, features, []), asides=sorted(asides), pinned={})
    for row, answer in zip(rows, _answers(model, texts_of(rows), new_features), strict=True):
        pinned.pop(key := pin_of(row.text), None)
        pinned |= {key: row.label} if answer != row.label else {}
    return replace(model, pinned=pinned)


def _answers(model: Model, texts: list[str], features: Features) -> list[str | None]:
    """A text with nothing to cut need not be encoded again."""
    places, of_others = model.boundary.judge(features).predicted, iter(model.predict(filterfalse(is_plain, texts)))
    plain = (None if place == UNKNOWN else model.intents[place] for place in places)
    return [own if is_plain(text) else next(of_others).intent for text, own in zip(texts, plain, strict=True)]


def _are_among(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    unit, found = unit_length(vectors), np.zeros(len(vectors), bool)
    for start in range(0, len(others), _AT_ONCE):
        found |= (unit @ unit_length(others[start : start + _AT_ONCE]).T > SAME_COSINE).any(1)
    return found


def _with_detector(model: Model, edit: Edit) -> Model:
    name, boundary = model.settings.parts.detector, model.boundary
    # A subclass of ours may have a state that our edit would spoil.
    if name not in DETECTORS or (state := boundary.detector.edited(boundary.state, edit)) is None:
        raise BadInput(
            f"The detector '{name}' can't take new rows without a training. "
            "Give the study's command again with --add, and export."
        )
    return replace(model, boundary=replace(boundary, state=state))


def _with_marked(model: Model, known: Features, vectors: np.ndarray, is_known: np.ndarray) -> Model:
    before, settings = model.boundary.marked, model.settings
    marked = before["rows"][before["labels"] == 1] if before else vectors[:0]
    marked = np.concatenate([marked[~_are_among(marked, vectors)], vectors[~is_known]])
    if not len(marked):
        return replace(model, boundary=replace(model.boundary, marked={}))
    chosen = settings.boundary.model_copy(update={"marked_weight": settings.boundary.marked_weight or 1.0})
    state = fit_marked(known, Features(marked, np.empty((len(marked), 0)), np.full(len(marked), UNKNOWN)))
    boundary = Boundary(type(model.boundary.detector)(chosen), model.boundary.state, model.boundary.shift, state)
    return replace(model, settings=settings.model_copy(update={"boundary": chosen}), boundary=boundary)
