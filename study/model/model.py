"""The model that `fit` and `load` give. It needs neither Ray nor DeepSpeed, and transformers only for its networks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from study.data.cutting import copy_key
from study.data.dataset import Row, texts_of
from study.data.privacy import are_among
from study.data.split import labels_of
from study.model.batches import in_batches
from study.model.confidence import RANKS, Confidence, gaps_of
from study.model.messages.answering import SAME_COSINE, Answerer, Answers, Encode
from study.model.messages.asides import aside_intents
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

_TEXTS_AT_ONCE, _BYTES_AT_ONCE = 512, 16_384


@dataclass(frozen=True)
class Examples:
    """The rows that a model has learnt from. Where an export has left out a text, it is empty."""

    rows: list[Row]
    features: Features
    marked: list[Row]
    """Those that it learnt to reject."""


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Get one from `study.load`. It never changes: a new threshold, or new rows, give a new one."""

    settings: Settings
    intents: list[str]
    featurizer: Featurizer
    boundary: Boundary
    examples: Examples
    confidence: Confidence = field(default_factory=Confidence)
    curve: list[Point] = field(default_factory=list)
    """Of its encoder's training, until it is saved."""
    asides: list[str] | None = None
    """The intents that give way to a request, such as a greeting. By default they are found from its rows."""
    pinned: Mapping[str, str | None] = field(default_factory=dict)
    """The labels of texts that release 3 corrected, by `pin_of`."""
    corrections: Mapping[str, str | None] = field(default_factory=dict)
    """The labels of the texts that were added, or given to `update`, by `correction_keys`."""
    out_of_scope_intent: str | None = None
    """What a Rasa bot calls the rows that it has learnt to reject."""
    digest: str = ""
    """Of its folder."""
    threads: int = 1

    def predict(
        self,
        texts: str | Iterable[str],
        explain: bool = False,
        *,
        allowed: Iterable[str] | None = None,
        top: int = SHOWN,
    ) -> list[Prediction]:
        """One prediction for each text, in order. `explain` adds the closest training sentences.

        Only the `allowed` intents are named, and each prediction has the `top` nearest as candidates.
        """
        question = Question.of(self.intents, explain, allowed, top)
        return [prediction for part, _ in self.predict_in_parts(texts, question) for prediction in part]

    def predict_in_parts(
        self, texts: str | Iterable[str], question: Question | None = None
    ) -> Iterator[tuple[list[Prediction], np.ndarray]]:
        """A few hundred at a time, with their features."""
        if (question := question or Question()).explain and not self.can_explain:
            raise BadInput("This model has no sentences to explain with. Export it without --no-examples.")
        for part in _in_parts(texts):
            with self._computing():
                answers = self._answerer.answers(part, question)
                predictions = list(self._predictions(part, answers, question))
            yield predictions, answers.whole_vectors

    def verdict(self, texts: Sequence[str], encode: Encode | None = None) -> Verdict:
        """Give the scores and distances behind the answers of `predict`. Thresholds are set on these."""
        with self._computing():
            parts = [self._answerer.answers(part, Question(), encode).verdict for part in _in_parts(texts)]
        parts = parts or [Verdict(np.empty((0, len(self.intents))), np.empty(0))]
        return Verdict(
            np.concatenate([part.distances for part in parts]), np.concatenate([part.score for part in parts])
        )

    def embed(self, texts: str | Iterable[str]) -> np.ndarray:
        """[texts, width]: the features that the detector judges, with all views side by side."""
        return self.features(texts).vectors

    def features(self, texts: str | Iterable[str]) -> Features:
        parts = [self._features(part) for part in _in_parts(texts)] or [self._features([])]
        return Features(*(np.concatenate([getattr(part, f.name) for part in parts]) for f in fields(Features)))

    @property
    def can_explain(self) -> bool:
        return bool(len(self._shown))

    def has_learnt(self, texts: Sequence[str], vectors: np.ndarray | None = None) -> np.ndarray:
        """Whether each is one of its rows. Their features find the rows whose texts it does not hold."""
        found = np.array([copy_key(text) in self._copy_keys for text in texts], bool)
        found |= np.array(are_among(texts, self.examples.rows + self.examples.marked, self.featurizer.vocabulary), bool)
        for start in range(0, len(self._textless), _TEXTS_AT_ONCE) if vectors is not None else ():
            found |= (_unit(vectors) @ self._textless[start : start + _TEXTS_AT_ONCE].T > SAME_COSINE).any(1)
        return found

    def shifted(self, by: float) -> "Model":
        """With this taken off its scores. Its confidences stay as they are."""
        return replace(self, boundary=self.boundary.shifted(by), confidence=self.confidence.after_shift(by))

    def with_rows(self, rows: Sequence[Row]) -> "Model":
        """With the same encoder and threshold, as far as its detector can take in more rows of its dataset."""
        known, before = [row for row in rows if row.label], self.examples
        featurizer = self.featurizer.knowing(texts_of(row for row in before.rows + known if not row.added))
        added = replace(stored_row_features(featurizer, known), labels=labels_of(known, self.intents))
        boundary, features = self.boundary.with_examples(added), before.features.joined(added)
        if marked := before.marked and before.marked + [row for row in rows if not row.label]:
            boundary = boundary.with_marked(features, stored_row_features(featurizer, marked))
        examples = Examples(before.rows + known, features, marked)
        return replace(self, featurizer=featurizer, boundary=boundary, examples=examples)

    @cached_property
    def aside_intents(self) -> list[str]:
        return aside_intents(self.examples.rows) if self.asides is None else self.asides

    @cached_property
    def _answerer(self) -> Answerer:
        places: dict[str | None, int] = {None: UNKNOWN, **{name: place for place, name in enumerate(self.intents)}}
        return Answerer(
            self.featurizer,
            self.boundary,
            self.confidence,
            self.examples.features.vectors,
            frozenset(places[name] for name in self.aside_intents),
            {key: places[label] for key, label in {**self.pinned, **self.corrections}.items()},
        )

    def _features(self, texts: Sequence[str]) -> Features:
        with self._computing():
            return self.featurizer.features(self._answerer.as_read(texts))

    @cached_property
    def _shown(self) -> np.ndarray:
        return np.flatnonzero([bool(row.text) for row in self.examples.rows])

    @cached_property
    def _copy_keys(self) -> set[str]:
        return {copy_key(row.text) for row in self.examples.rows + self.examples.marked}

    @cached_property
    def _textless(self) -> np.ndarray:
        own, marked = np.delete(self.examples.features.vectors, self._shown, axis=0), self.boundary.marked
        return _unit(np.concatenate([own, marked["rows"][marked["labels"] == 1]]) if marked else own)

    @contextmanager
    def _computing(self) -> Iterator[None]:
        """The libraries' threads are the caller's again afterwards."""
        with limiting_blas(self.threads), self.featurizer.using_threads(self.threads):
            yield

    def _predictions(self, texts: list[str], answers: Answers, question: Question) -> Iterator[Prediction]:
        verdict, features = answers.verdict, answers.features
        closest = euclidean(features.vectors, self.examples.features.vectors) if question.explain else None
        chances = np.exp(self.confidence.log_chances(verdict.score, gaps_of(verdict.distances)))
        for row, text in enumerate(texts):
            distances, score = verdict.distances[row], float(verdict.score[row])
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
        examples = self.examples.rows
        return tuple(
            Example(examples[i].text, str(examples[i].label), float(distances[i]))
            for i in self._shown[distances[self._shown].argsort(kind="stable")[:SHOWN]]
        )


def _unit(vectors: Any) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)


def _in_parts(texts: str | Iterable[str]) -> Iterator[list[str]]:
    # Looping over a table or a dictionary gives its names, and not its texts.
    if isinstance(texts, Mapping) or hasattr(texts, "columns") or not isinstance(texts, Iterable):
        kind = type(texts).__name__
        raise BadInput(
            f"Texts must be a string or a list of them, and not a {kind}. Give one column, as in table['text']."
        )
    remaining = iter([texts] if isinstance(texts, str) else texts)
    while part := list(islice(remaining, _TEXTS_AT_ONCE)):
        if strays := [text for text in part if not isinstance(text, str)]:
            raise BadInput(f"Texts must be strings, and one is {strays[0]!r}. Drop or fill missing values first.")
        yield from in_batches(part, _BYTES_AT_ONCE)
