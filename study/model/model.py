"""The model that `fit` and `load` give. It needs neither Ray nor DeepSpeed, and transformers only for its networks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from study.data.cutting import copy_key
from study.data.dataset import Row, texts_of
from study.data.readers.spelling import clean
from study.data.split import labels_of
from study.model.confidence import Confidence, gaps_of
from study.model.prediction import Example, Nearby, Prediction
from trainers.boundary import Boundary
from trainers.detectors.geometry import euclidean
from trainers.errors import BadInput
from trainers.features import Features, Point
from trainers.settings import Settings
from trainers.views.featurizer import Featurizer

_TEXTS_AT_ONCE = 512
_SHOWN = 3
# Rounding leaves a text this close to itself, even in bf16.
_SAME_COSINE = 0.999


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
    rejects_unreadable: bool = True
    threads: int = 1

    def predict(self, texts: str | Iterable[str], explain: bool = False) -> list[Prediction]:
        """One prediction for each text, in order. `explain` adds the closest training sentences."""
        return [prediction for part, _ in self.predict_in_parts(texts, explain) for prediction in part]

    def predict_in_parts(
        self, texts: str | Iterable[str], explain: bool = False
    ) -> Iterator[tuple[list[Prediction], np.ndarray]]:
        """A few hundred at a time, with their features."""
        if explain and not self.can_explain:
            raise BadInput("This model has no sentences to explain with. Export it without --no-examples.")
        for part in _in_parts(texts):
            with self._computing():
                features = self.featurizer.features(read := self._as_read(part))
                predictions = list(self._predict(part, read, features, explain))
            yield predictions, features.vectors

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
        for start in range(0, len(self._textless), _TEXTS_AT_ONCE) if vectors is not None else ():
            found |= (_unit(vectors) @ self._textless[start : start + _TEXTS_AT_ONCE].T > _SAME_COSINE).any(1)
        return found

    def shifted(self, by: float) -> "Model":
        """With this taken off its scores. Its confidences stay as they are."""
        return replace(self, boundary=self.boundary.shifted(by), confidence=self.confidence.after_shift(by))

    def with_rows(self, rows: Sequence[Row]) -> "Model":
        """With the same encoder and threshold, as far as its detector can take in more rows of its dataset."""
        known, before = [row for row in rows if row.label], self.examples
        featurizer = self.featurizer.knowing(texts_of(row for row in before.rows + known if not row.added))
        added = replace(featurizer.stored_features(texts_of(known)), labels=labels_of(known, self.intents))
        boundary, features = self.boundary.with_examples(added), before.features.joined(added)
        if marked := before.marked and before.marked + [row for row in rows if not row.label]:
            boundary = boundary.with_marked(features, featurizer.stored_features(texts_of(marked)))
        examples = Examples(before.rows + known, features, marked)
        return replace(self, featurizer=featurizer, boundary=boundary, examples=examples)

    def _as_read(self, texts: Sequence[str]) -> list[str]:
        return self.featurizer.as_read([clean(text).strip() for text in texts])

    def _features(self, texts: Sequence[str]) -> Features:
        with self._computing():
            return self.featurizer.features(self._as_read(texts))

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

    @cached_property
    def _blas(self) -> list[Any]:
        return ThreadpoolController().select(user_api="blas").lib_controllers

    @contextmanager
    def _computing(self) -> Iterator[None]:
        """The libraries' threads are the caller's again afterwards."""
        # `limit` would describe each library anew, which takes a twentieth of a prediction.
        changed = {blas: count for blas in self._blas if (count := blas.get_num_threads()) != self.threads}
        try:
            for blas in changed:
                blas.set_num_threads(self.threads)
            with self.featurizer.using_threads(self.threads):
                yield
        finally:
            for blas, count in changed.items():
                blas.set_num_threads(count)

    def _predict(self, texts: list[str], read: list[str], features: Features, explain: bool) -> Iterator[Prediction]:
        truncated = self.featurizer.truncated(read)
        unreadable = self.featurizer.reads_nothing(read) & self.rejects_unreadable
        verdict = self.boundary.judge(features)
        closest = euclidean(features.vectors, self.examples.features.vectors) if explain else None
        chances = np.exp(self.confidence.log_chances(verdict.score, gaps_of(verdict.distances)))
        for row, text in enumerate(texts):
            distances, score = verdict.distances[row], float(verdict.score[row])
            if unreadable[row] or not text.strip():
                # It means nothing, wherever its placeholders land.
                score, chances[row] = max(score, 1.0), 0
            ranked = enumerate(distances.argsort(kind="stable")[:_SHOWN])
            nearby = [Nearby(self.intents[i], float(distances[i]), float(chances[row, rank])) for rank, i in ranked]
            yield Prediction(
                text=text,
                intent=None if score > 0 else nearby[0].intent,
                nearest=nearby[0].intent,
                score=score,
                candidates=tuple(nearby),
                examples=() if closest is None else self._closest_examples(closest[row]),
                truncated=bool(truncated[row]),
                confidence=nearby[0].confidence,
            )

    def _closest_examples(self, distances: np.ndarray) -> tuple[Example, ...]:
        examples = self.examples.rows
        return tuple(
            Example(examples[i].text, str(examples[i].label), float(distances[i]))
            for i in self._shown[distances[self._shown].argsort(kind="stable")[:_SHOWN]]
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
        yield part
