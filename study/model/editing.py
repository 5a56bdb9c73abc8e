"""A model with rows added or corrected. Its encoder and its threshold stay, and its detector is fitted again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from study.data.dataset import Row, texts_of
from study.data.privacy import fingerprint_of, known_by, redacted_row, with_new_intents
from study.data.relabelling import same_text
from study.data.split import labels_of
from study.model.corrections import key_of_message, key_of_own
from study.model.messages.asides import aside_intents
from study.model.messages.question import pin_of
from study.model.model import Examples, Model
from study.model.row_features import as_held
from trainers.boundary import Boundary
from trainers.detectors import Edit
from trainers.detectors.geometry import unit_length
from trainers.detectors.kernel import MOST_KEPT, MOST_ROWS
from trainers.detectors.marked_rows import refit_marked
from trainers.errors import BadInput
from trainers.features import UNKNOWN, Features
from trainers.settings.methods import DETECTORS

_AT_ONCE = 1024
# Only a text's own features come this close. The same words in another order reach 0.999.
_SAME_COSINE = 0.99999


class Lessons(NamedTuple):
    """What a model can learn from the rows that it is given."""

    rows: dict[str, Row]
    """Without their identifiers, each under the key of its correction."""
    given: list[Row]
    """The rows that those stand for, as they were written."""
    emptied: list[Row]
    """Those that have nothing but identifiers."""
    overruled: list[Row]
    """Those that differ only in identifiers from a later row with another label."""


def with_words_for(model: Model, given: Sequence[Row], are_own: bool) -> Model:
    """Return the model with the words that it may keep of these rows."""
    featurizer = model.featurizer
    # Older models have no vocabulary.
    vocabulary = featurizer.vocabulary.with_words_of(() if featurizer.vocabulary.digests else featurizer.spelt_rightly)
    if are_own:
        sentences = texts_of(row for row in given if row.label)
        featurizer = featurizer.knowing([*featurizer.spelt_rightly, *sentences])
        vocabulary = vocabulary.with_words_of(sentences)
    vocabulary = featurizer.vocabulary.grown_to(with_new_intents(vocabulary, given, model.intents))
    return replace(model, featurizer=replace(featurizer, vocabulary=vocabulary))


def lessons_from(model: Model, given: Sequence[Row], are_own: bool) -> Lessons:
    """Take the identifiers out of the rows that may be customers'. The newest label of a text wins."""
    vocabulary, own_sentences = model.featurizer.vocabulary, _own_sentences(model)
    rows, taught, emptied = {}, [], []
    for row in {same_text(row.text): row for row in given}.values():
        if are_own or fingerprint_of(row.text) in own_sentences:
            key, left = key_of_own(row.text, vocabulary), row._replace(picked=True)
        elif redacted := redacted_row(row, vocabulary):
            key, left = key_of_message(row.text, vocabulary), redacted._replace(added=1, picked=True)
        else:
            emptied.append(row)
            continue
        rows[key] = left
        taught.append((key, row))
    overruled = [row for key, row in taught if row.label != rows[key].label]
    return Lessons(rows, [row for key, row in taught if row.label == rows[key].label], emptied, overruled)


def edited(model: Model, lessons: Lessons) -> Model:
    """Return the model with its detector fitted to these rows too, and with the label of each remembered."""
    old, rows = model.examples, _for_the_detector(model, list(lessons.rows.values()))
    _refuse_too_many(len(rows), len(old.rows) + len(old.marked))
    vectors = as_held(model.featurizer, rows, model.features(texts_of(rows))).vectors
    is_known = np.array([row.label is not None for row in rows], bool)
    new = list(compress(rows, is_known))

    stays = ~_are_replaced(model, old.rows, old.features.vectors, lessons)
    examples = [*compress(old.rows, stays), *new]
    left = {str(row.label) for row in examples}
    intents = [name for name in model.intents if name in left] + sorted(left - {*model.intents})
    if len(intents) < 2:
        raise BadInput("That would leave fewer than two intents. Check the labels.")
    known = np.concatenate([old.features.vectors[stays], vectors[is_known]])
    features = Features(known, np.empty((len(known), len(intents))), labels_of(examples, intents))
    touched = {row.label for row in (*compress(old.rows, ~stays), *new)}
    edit = Edit(
        features,
        origins=np.array([model.intents.index(name) if name in model.intents else UNKNOWN for name in intents]),
        changed=np.array([name in touched for name in intents]),
        corrected=np.array([row.picked for row in examples]),
    )

    old_marked = _marked_vectors(model)
    marked_stays = ~_are_replaced(model, old.marked, old_marked, lessons)
    marked = [*compress(old.marked, marked_stays), *compress(rows, ~is_known)][-MOST_KEPT:]
    marked_vectors = np.concatenate([old_marked[marked_stays], vectors[~is_known]])[-MOST_KEPT:]

    asides = {*model.aside_intents, *aside_intents(row for row in new if row.label not in model.intents)} & left
    outdated = {pin_of(row.text) for row in lessons.given}
    outdated |= {key_of_own(row.text, model.featurizer.vocabulary) for row in lessons.given}
    return replace(
        _with_marked(_with_detector(model, edit), edit, marked_vectors),
        intents=intents,
        examples=Examples(examples, features, marked),
        asides=sorted(asides),
        corrections=_still_valid(model.corrections, outdated, left)
        | {key: row.label for key, row in lessons.rows.items()},
        pinned=_still_valid(model.pinned, outdated, left),
    )


def _still_valid(labels: Mapping[str, str | None], outdated: set[str], intents: set[str]) -> dict[str, str | None]:
    return {key: label for key, label in labels.items() if key not in outdated and (not label or label in intents)}


def _own_sentences(model: Model) -> set[str]:
    return {known_by(row) for row in model.examples.rows if not row.added} - {""}


def _for_the_detector(model: Model, rows: list[Row]) -> list[Row]:
    """Leave out a message of which just one of the bot's own sentences is left, as it might overrule that."""
    own_sentences, labels = _own_sentences(model), {None, *model.intents}
    return [row for row in rows if row.fingerprint not in own_sentences or row.label not in labels]


def _refuse_too_many(new: int, held: int) -> None:
    if new > MOST_KEPT and new + held > MOST_ROWS:
        raise BadInput(
            f"That is {new:,} rows, and a model of this size takes {MOST_KEPT:,} in an update. "
            "Give the study's command again with --add, and export."
        )


def _are_replaced(model: Model, held: list[Row], vectors: np.ndarray, lessons: Lessons) -> np.ndarray:
    """Tell which of the model's rows are given again. No customer's message replaces a sentence of the bot's own."""
    of_any = {known_by(row) for row in lessons.rows.values()}
    of_own = {known_by(row) for row in lessons.rows.values() if not row.added}
    found = np.array([known_by(row) in (of_any if row.added else of_own) for row in held], bool)
    if nameless := [place for place, row in enumerate(held) if not known_by(row)]:
        found[nameless] = _are_among(vectors[nameless], model.embed(texts_of(lessons.given)))
    return found


def _are_among(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    unit, found = unit_length(vectors), np.zeros(len(vectors), bool)
    for start in range(0, len(others), _AT_ONCE):
        found |= (unit @ unit_length(others[start : start + _AT_ONCE]).T > _SAME_COSINE).any(1)
    return found


def _marked_vectors(model: Model) -> np.ndarray:
    state = model.boundary.marked
    return state["rows"][state["labels"] == 1] if state else model.examples.features.vectors[:0]


def _with_detector(model: Model, edit: Edit) -> Model:
    name, boundary = model.settings.parts.detector, model.boundary
    # A subclass of ours may have a state that our edit would spoil.
    if name not in DETECTORS or (state := boundary.detector.edited(boundary.state, edit)) is None:
        raise BadInput(
            f"The detector '{name}' can't take new rows without a training. "
            "Give the study's command again with --add, and export."
        )
    return replace(model, boundary=replace(boundary, state=state))


def _with_marked(model: Model, edit: Edit, marked: np.ndarray) -> Model:
    if not len(marked):
        return replace(model, boundary=replace(model.boundary, marked={}))
    settings = model.settings
    chosen = settings.boundary.model_copy(update={"marked_weight": settings.boundary.marked_weight or 1.0})
    state = refit_marked(edit, marked)
    boundary = Boundary(type(model.boundary.detector)(chosen), model.boundary.state, model.boundary.shift, state)
    return replace(model, settings=settings.model_copy(update={"boundary": chosen}), boundary=boundary)
