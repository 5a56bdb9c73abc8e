"""A model with rows added or corrected. Its encoder and its threshold stay, and its detector is fitted again."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from study.data.dataset import Row, texts_of
from study.data.intent_names import is_name
from study.data.privacy import fingerprint_of, known_by, redacted_row, with_new_intents
from study.data.relabelling import same_text
from study.data.split import labels_of
from study.model.corrections import key_of_copies, key_of_message, key_of_sentence
from study.model.messages.asides import aside_intents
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
    """These are the rows of an update, sorted by what a model can learn from them."""

    rows: dict[str, Row]
    """These are learnt. Each is without its identifiers, and stands under the key of its correction."""
    given: list[Row]
    """These are the same rows as they were written."""
    emptied: list[Row]
    """These have nothing but identifiers."""
    overruled: list[Row]
    """These differ only in identifiers from a later row with another label."""


def with_words_for(model: Model, given: Sequence[Row], are_own: bool) -> Model:
    """Return the model with the words that it may keep of these rows."""
    featurizer = model.featurizer
    vocabulary = featurizer.vocabulary
    if are_own:
        sentences = texts_of(row for row in given if row.label)
        featurizer = featurizer.knowing([*featurizer.spelt_rightly, *sentences])
        vocabulary = vocabulary.with_words_of(sentences)
    vocabulary = featurizer.vocabulary.grown_to(with_new_intents(vocabulary, given, model.intents))
    return replace(model, featurizer=replace(featurizer, vocabulary=vocabulary))


def lessons_from(model: Model, given: Sequence[Row], are_own: bool) -> Lessons:
    """Take the identifiers out of the rows that may be customers'. The newest label of a text wins."""
    vocabulary = model.featurizer.vocabulary
    own_sentences = _own_sentences(model)
    newest = {same_text(row.text): row for row in given}
    rows, keyed, emptied = {}, [], []
    for row in newest.values():
        if are_own or fingerprint_of(row.text) in own_sentences:
            key = key_of_sentence(row.text, vocabulary)
            rows[key] = row._replace(picked=True)
        elif redacted := redacted_row(row, vocabulary):
            key = key_of_message(row.text, vocabulary)
            rows[key] = redacted._replace(added=1, picked=True)
        else:
            emptied.append(row)
            continue
        keyed.append((key, row))
    learnt = [row for key, row in keyed if row.label == rows[key].label]
    overruled = [row for key, row in keyed if row.label != rows[key].label]
    return Lessons(rows, learnt, emptied, overruled)


def edited(model: Model, lessons: Lessons) -> Model:
    """Return the model with its detector fitted to these rows too, and with the label of each remembered."""
    old = model.examples
    rows = _for_the_detector(model, list(lessons.rows.values()))
    _refuse_too_many(len(rows), len(old.rows) + len(old.marked))
    vectors = as_held(model.featurizer, rows, model.features(texts_of(rows))).vectors
    is_in_scope = np.array([row.label is not None for row in rows], bool)
    new_rows = list(compress(rows, is_in_scope))

    stays = ~_are_replaced(model, old.rows, old.fingerprints, old.features.vectors, lessons)
    labels = {str(row.label) for row in (*compress(old.rows, stays), *new_rows) if not is_name(row)}
    # A name alone does not keep its intent.
    stays &= np.array([row.label in labels for row in old.rows])
    examples = [*compress(old.rows, stays), *new_rows]
    intents = [name for name in model.intents if name in labels] + sorted(labels - set(model.intents))
    if len(intents) < 2:
        raise BadInput("That would leave fewer than two intents. Check the labels.")
    example_vectors = _staying_and_new(old.features.vectors, stays, vectors[is_in_scope])
    features = Features(example_vectors, np.empty((len(examples), len(intents))), labels_of(examples, intents))
    touched = {row.label for row in (*compress(old.rows, ~stays), *new_rows)}
    edit = Edit(
        features,
        origins=np.array([model.intents.index(name) if name in model.intents else UNKNOWN for name in intents]),
        changed=np.array([name in touched for name in intents]),
        corrected=np.array([row.picked for row in examples]),
    )

    marked_fingerprints = [known_by(row) for row in old.marked]
    marked_stays = ~_are_replaced(model, old.marked, marked_fingerprints, model.marked_vectors, lessons)
    marked = [*compress(old.marked, marked_stays), *compress(rows, ~is_in_scope)][-MOST_KEPT:]
    marked_vectors = np.concatenate([model.marked_vectors[marked_stays], vectors[~is_in_scope]])[-MOST_KEPT:]

    new_asides = aside_intents(row for row in new_rows if row.label not in model.intents)
    return replace(
        _with_marked(_with_detector(model, edit), edit, marked_vectors),
        intents=intents,
        examples=Examples(examples, features, marked),
        asides=sorted({*model.aside_intents, *new_asides} & labels),
        corrections=_corrections_after(model, lessons, labels),
        least_confidence={name: least for name, least in model.least_confidence.items() if name in labels},
    )


def _staying_and_new(old: np.ndarray, stays: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Return the old vectors that stay, and then the new. They may be hundreds of MB, so they are copied only once."""
    leaving = np.flatnonzero(~stays)
    first_stretch, *later_stretches = np.split(old, leaving)
    return np.concatenate([first_stretch, *(stretch[1:] for stretch in later_stretches), new])


def _corrections_after(model: Model, lessons: Lessons, intents: set[str]) -> dict[str, str | None]:
    """Return the model's corrections that still hold, and then those of the lessons."""
    outdated = {key_of_copies(row.text) for row in lessons.given}
    outdated |= {key_of_sentence(row.text, model.featurizer.vocabulary) for row in lessons.given}
    corrections = {}
    for key, label in model.corrections.items():
        if key not in outdated and (not label or label in intents):
            corrections[key] = label
    return corrections | {key: row.label for key, row in lessons.rows.items()}


def _own_sentences(model: Model) -> set[str]:
    """Return the fingerprints of the bot's own sentences in the model."""
    examples = model.examples
    return set(compress(examples.fingerprints, (not row.added for row in examples.rows))) - {""}


def _for_the_detector(model: Model, rows: list[Row]) -> list[Row]:
    """Leave out a message of which just one of the bot's own sentences is left, as it might overrule that."""
    own_sentences = _own_sentences(model)
    labels = {None, *model.intents}
    return [row for row in rows if row.fingerprint not in own_sentences or row.label not in labels]


def _refuse_too_many(new: int, held: int) -> None:
    """Refuse more new rows than a model that holds so many can take in one update."""
    if new > MOST_KEPT and new + held > MOST_ROWS:
        raise BadInput(
            f"That is {new:,} rows, and a model of this size takes {MOST_KEPT:,} in an update. "
            "Give the study's command again with --add, and export."
        )


def _are_replaced(
    model: Model, held: list[Row], fingerprints: list[str], vectors: np.ndarray, lessons: Lessons
) -> np.ndarray:
    """Tell which of the model's rows are given again. No customer's message replaces a sentence of the bot's own."""
    of_any = {known_by(row) for row in lessons.rows.values()}
    of_own = {known_by(row) for row in lessons.rows.values() if not row.added}
    pairs = zip(held, fingerprints, strict=True)
    is_replaced = np.array([fingerprint in (of_any if row.added else of_own) for row, fingerprint in pairs], bool)
    nameless = [place for place, fingerprint in enumerate(fingerprints) if not fingerprint]
    if nameless:
        is_replaced[nameless] = _are_among(vectors[nameless], model.embed(texts_of(lessons.given)))
    return is_replaced


def _are_among(vectors: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Say of each vector whether it is one of the others."""
    unit = unit_length(vectors)
    is_among = np.zeros(len(vectors), bool)
    for start in range(0, len(others), _AT_ONCE):
        is_among |= (unit @ unit_length(others[start : start + _AT_ONCE]).T > _SAME_COSINE).any(1)
    return is_among


def _with_detector(model: Model, edit: Edit) -> Model:
    """Return the model with its detector fitted to the edited rows, or refuse a detector that needs a training."""
    name = model.settings.parts.detector
    boundary = model.boundary
    # A subclass of ours may have a state that our edit would spoil.
    state = boundary.detector.edited(boundary.state, edit) if name in DETECTORS else None
    if state is None:
        raise BadInput(
            f"The detector '{name}' can't take new rows without a training. "
            "Give the study's command again with --add, and export."
        )
    return replace(model, boundary=replace(boundary, state=state))


def _with_marked(model: Model, edit: Edit, marked: np.ndarray) -> Model:
    """Return the model that has learnt to reject the rows with these vectors, and no others."""
    if not len(marked):
        return replace(model, boundary=replace(model.boundary, marked={}))
    settings = model.settings
    chosen = settings.boundary.model_copy(update={"marked_weight": settings.boundary.marked_weight or 1.0})
    state = refit_marked(edit, marked)
    boundary = Boundary(type(model.boundary.detector)(chosen), model.boundary.state, model.boundary.shift, state)
    return replace(model, settings=settings.model_copy(update={"boundary": chosen}), boundary=boundary)
