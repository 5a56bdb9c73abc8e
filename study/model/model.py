"""The model that `fit` and `load` give. It needs neither Ray nor DeepSpeed, and transformers only for its networks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from study.data.cutting import copy_key
from study.data.dataset import Row, texts_of
from study.data.privacy import are_among, known_by
from study.data.split import labels_of
from study.model.batches import in_batches
from study.model.confidence import RANKS, Confidence
from study.model.messages.answering import Answerer, Answers, Encode
from study.model.messages.asides import aside_intents
from study.model.messages.learnt_vectors import SAME_COSINE
from study.model.messages.question import SHOWN, Question
from study.model.prediction import Example, Nearby, Prediction
from study.model.row_features import stored_row_features
from trainers.boundary import Boundary
from trainers.common.blas import limiting_blas
from trainers.detectors import Verdict
from trainers.detectors.geometry import euclidean
from trainers.errors import BadInput
from trainers.features import UNKNOWN, Features, Point
from trainers.settings import Settings
from trainers.views.featurizer import Featurizer

_TEXTS_AT_ONCE = 512
_BYTES_AT_ONCE = 16_384


@dataclass(frozen=True)
class Examples:
    """These are the rows that a model has learnt from. Where an export has left out a text, it is empty."""

    rows: list[Row]
    features: Features
    marked: list[Row]
    """These are the rows that it learnt to reject."""

    @cached_property
    def fingerprints(self) -> list[str]:
        """Return what each of `rows` is known by. An update asks several times, and a model may have many rows."""
        return [known_by(row) for row in self.rows]


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A model answers texts. Get one from `study.load`. It never changes: new rows give a new model."""

    settings: Settings
    intents: list[str]
    featurizer: Featurizer
    boundary: Boundary
    examples: Examples
    confidence: Confidence = field(default_factory=Confidence)
    curve: list[Point] = field(default_factory=list)
    """This is the curve of its encoder's training. It is not saved."""
    asides: list[str] | None = None
    """These intents give way to a request, as a greeting does. By default they are found from its rows."""
    corrections: Mapping[str, str | None] = field(default_factory=dict)
    """These are the labels of the texts that were added or given to `update`, by `correction_keys`."""
    least_confidence: Mapping[str, float] = field(default_factory=dict)
    """Each of these intents is named only above its confidence. Otherwise the text is unknown."""
    out_of_scope_intent: str | None = None
    """This is what a Rasa bot calls the rows that it has learnt to reject."""
    digest: str = ""
    """This is the digest of the folder that it was loaded from."""
    threads: int = 1

    def predict(
        self,
        texts: str | Iterable[str],
        explain: bool = False,
        *,
        allowed: Iterable[str] | None = None,
        top: int = SHOWN,
    ) -> list[Prediction]:
        """Return one prediction for each text, in order. `explain` adds the closest training sentences.

        Only the `allowed` intents are named, and each prediction has the `top` nearest as candidates.
        """
        question = Question.of(self.intents, explain, allowed, top)
        return [prediction for batch, _ in self.predict_in_parts(texts, question) for prediction in batch]

    def predict_in_parts(
        self, texts: str | Iterable[str], question: Question | None = None
    ) -> Iterator[tuple[list[Prediction], np.ndarray]]:
        """Yield the predictions a few hundred at a time, each time with the features of the whole texts."""
        question = question or Question()
        if question.explain and not self.can_explain:
            raise BadInput("This model has no sentences to explain with. Export it without --no-examples.")
        for batch in _checked_batches(texts):
            with self._computing():
                answers = self._answerer.answers(batch, question)
                predictions = list(self._predictions(batch, answers, question))
            yield predictions, answers.whole_vectors

    def verdict(self, texts: Sequence[str], encode: Encode | None = None) -> Verdict:
        """Return the scores and distances behind `predict`, before any least confidence, to set thresholds on."""
        with self._computing():
            verdicts = [self._answerer.answers(batch, Question(), encode).verdict for batch in _checked_batches(texts)]
        if not verdicts:
            return Verdict(np.empty((0, len(self.intents))), np.empty(0))
        distances = np.concatenate([verdict.distances for verdict in verdicts])
        return Verdict(distances, np.concatenate([verdict.score for verdict in verdicts]))

    def embed(self, texts: str | Iterable[str]) -> np.ndarray:
        """Return [texts, width]: the features that the detector judges, with all views side by side."""
        return self.features(texts).vectors

    def features(self, texts: str | Iterable[str]) -> Features:
        """Encode whole texts, and return their vectors and logits."""
        batches = [self._features(batch) for batch in _checked_batches(texts)] or [self._features([])]
        return Features(
            np.concatenate([batch.vectors for batch in batches]),
            np.concatenate([batch.logits for batch in batches]),
            np.concatenate([batch.labels for batch in batches]),
        )

    @property
    def can_explain(self) -> bool:
        """Say whether the model holds sentences to show as the closest examples."""
        return bool(len(self._places_with_text))

    @property
    def marked_vectors(self) -> np.ndarray:
        """Return the features of the rows that the model has learnt to reject."""
        state = self.boundary.marked
        return state["rows"][state["labels"] == 1] if state else self.examples.features.vectors[:0]

    def has_learnt(self, texts: Sequence[str], vectors: np.ndarray | None = None) -> np.ndarray:
        """Say of each text whether it is one of the model's rows. `vectors` also find rows that have no text."""
        rows = self.examples.rows + self.examples.marked
        is_learnt = np.array([copy_key(text) in self._copy_keys for text in texts], bool)
        is_learnt |= np.array(are_among(texts, rows, self.featurizer.vocabulary), bool)
        if vectors is not None:
            for start in range(0, len(self._vectors_without_text), _TEXTS_AT_ONCE):
                cosines = _unit(vectors) @ self._vectors_without_text[start : start + _TEXTS_AT_ONCE].T
                is_learnt |= (cosines > SAME_COSINE).any(1)
        return is_learnt

    def shifted(self, by: float) -> "Model":
        """Return the model with `by` taken off its scores, which moves its threshold. Its confidences stay."""
        return replace(self, boundary=self.boundary.shifted(by), confidence=self.confidence.after_shift(by))

    def with_rows(self, rows: Sequence[Row]) -> "Model":
        """Return the model with more rows of its dataset, if its detector can take them in. The threshold stays."""
        in_scope = [row for row in rows if row.label]
        all_rows = self.examples.rows + in_scope
        featurizer = self.featurizer.knowing(texts_of(row for row in all_rows if not row.added))
        added = replace(stored_row_features(featurizer, in_scope), labels=labels_of(in_scope, self.intents))
        boundary = self.boundary.with_examples(added)
        features = self.examples.features.joined(added)
        marked = self.examples.marked
        if marked:
            marked = marked + [row for row in rows if not row.label]
            boundary = boundary.with_marked(features, stored_row_features(featurizer, marked))
        return replace(self, featurizer=featurizer, boundary=boundary, examples=Examples(all_rows, features, marked))

    @cached_property
    def aside_intents(self) -> list[str]:
        """Return the intents that give way to a request, as a greeting does."""
        return aside_intents(self.examples.rows) if self.asides is None else self.asides

    @cached_property
    def _answerer(self) -> Answerer:
        """Return what answers messages for this model."""
        places: dict[str | None, int] = {None: UNKNOWN, **{name: place for place, name in enumerate(self.intents)}}
        return Answerer(
            self.featurizer,
            self.boundary,
            self.confidence,
            self.examples.features.vectors,
            frozenset(places[name] for name in self.aside_intents),
            {key: places[label] for key, label in self.corrections.items()},
            {places[name]: least for name, least in self.least_confidence.items()},
        )

    def _features(self, texts: Sequence[str]) -> Features:
        """Encode one batch of whole texts."""
        with self._computing():
            return self.featurizer.features(self._answerer.as_read(texts))

    @cached_property
    def _places_with_text(self) -> np.ndarray:
        """Return the places of the rows whose texts the model holds."""
        return np.flatnonzero([bool(row.text) for row in self.examples.rows])

    @cached_property
    def _copy_keys(self) -> set[str]:
        """Return the keys by which copies of the model's texts are found."""
        return {copy_key(row.text) for row in self.examples.rows + self.examples.marked}

    @cached_property
    def _vectors_without_text(self) -> np.ndarray:
        """Return the unit vectors of the rows whose texts the model does not hold."""
        vectors = np.delete(self.examples.features.vectors, self._places_with_text, axis=0)
        return _unit(np.concatenate([vectors, self.marked_vectors]))

    @contextmanager
    def _computing(self) -> Iterator[None]:
        """Limit the libraries to the model's threads, and give the caller's back afterwards."""
        with limiting_blas(self.threads), self.featurizer.using_threads(self.threads):
            yield

    def _predictions(self, texts: list[str], answers: Answers, question: Question) -> Iterator[Prediction]:
        """Yield a `Prediction` for each of the answers to a batch."""
        verdict = answers.verdict
        closest = euclidean(answers.features.vectors, self.examples.features.vectors) if question.explain else None
        chances = self.confidence.chances(verdict.score, verdict.distances)
        for row, text in enumerate(texts):
            distances = verdict.distances[row]
            score = answers.held_back_scores[row] or float(verdict.score[row])
            if answers.unreadable[row]:
                # It means nothing, wherever its placeholders land.
                chances[row] = 0
            nearby = [
                Nearby(self.intents[i], float(distances[i]), float(chances[row, rank]) if rank < RANKS else 0.0)
                for rank, i in enumerate(distances.argsort(kind="stable")[: question.top])
            ]
            yield Prediction(
                text=text,
                intent=None if score > 0 else nearby[0].intent,
                nearest=nearby[0].intent,
                score=score,
                candidates=tuple(nearby),
                examples=() if closest is None else self._closest_examples(closest[row]),
                truncated=bool(answers.truncated[row]),
                confidence=nearby[0].confidence,
                requests=tuple(self.intents[i] for i in answers.requests[row]),
                like_out_of_scope=bool(answers.like_marked[row] and not answers.unreadable[row]),
            )

    def _closest_examples(self, distances: np.ndarray) -> tuple[Example, ...]:
        """Return the closest training sentences, given a text's distance to each row."""
        examples = self.examples.rows
        return tuple(
            Example(examples[i].text, str(examples[i].label), float(distances[i]))
            for i in self._places_with_text[distances[self._places_with_text].argsort(kind="stable")[:SHOWN]]
        )


def _unit(vectors: Any) -> np.ndarray:
    """Scale each row to length 1."""
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def _checked_batches(texts: str | Iterable[str]) -> Iterator[list[str]]:
    """Yield the texts in batches that fit in memory. Refuse anything but strings."""
    # Looping over a table or a dictionary gives its names, and not its texts.
    if isinstance(texts, Mapping) or hasattr(texts, "columns") or not isinstance(texts, Iterable):
        kind = type(texts).__name__
        raise BadInput(
            f"Texts must be a string or a list of them, and not a {kind}. Give one column, as in table['text']."
        )
    remaining = iter([texts] if isinstance(texts, str) else texts)
    while batch := list(islice(remaining, _TEXTS_AT_ONCE)):
        for text in batch:
            if not isinstance(text, str):
                raise BadInput(f"Texts must be strings, and one is {text!r}. Drop or fill missing values first.")
        yield from in_batches(batch, _BYTES_AT_ONCE)
