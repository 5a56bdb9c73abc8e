"""A finished model. It needs neither Ray nor DeepSpeed, and transformers only on the general path."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
from threadpoolctl import ThreadpoolController

from study.data.readers.spelling import clean
from study.model.confidence import Confidence, gaps_of
from study.model.prediction import Example, Nearby, Prediction
from trainers.boundary import Boundary
from trainers.detectors import Verdict
from trainers.detectors.geometry import euclidean
from trainers.errors import BadInput
from trainers.features import Features
from trainers.views.featurizer import Featurizer

_TEXTS_AT_ONCE = 512
_SHOWN = 3


@dataclass(frozen=True)
class Examples:
    """The sentences that the model was made from."""

    texts: list[str]
    labels: list[int]
    vectors: np.ndarray
    marked: list[str] = field(default_factory=list)
    """Those that it learnt to reject."""


class Model:
    """Get one from `study.load`."""

    def __init__(
        self,
        intents: list[str],
        featurizer: Featurizer,
        boundary: Boundary,
        examples: Examples,
        confidence: Confidence,
        rejects_unreadable: bool = True,
        threads: int = 1,
    ) -> None:
        self.intents = intents
        self._featurizer, self._boundary, self._examples = featurizer, boundary, examples
        self._confidence, self._rejects_unreadable = confidence, rejects_unreadable
        self._threads, self._blas = threads, ThreadpoolController().select(user_api="blas").lib_controllers

    def predict(self, texts: str | Iterable[str], explain: bool = False) -> list[Prediction]:
        """One prediction for each text, in order. `explain` adds the closest training sentences."""
        return [prediction for part, _ in self._with_features(texts, explain) for prediction in part]

    def embed(self, texts: str | Iterable[str]) -> np.ndarray:
        """[texts, width]: the features that the detector judges, with all views side by side."""
        parts = [self._features(part).vectors for part in _in_parts(texts)]
        return np.concatenate([self._examples.vectors[:0], *parts])

    def _as_read(self, texts: Sequence[str]) -> list[str]:
        return self._featurizer.as_read([clean(text).strip() for text in texts])

    def _features(self, texts: Sequence[str]) -> Features:
        with self._computing():
            return self._featurizer.features(self._as_read(texts))

    @contextmanager
    def _computing(self) -> Iterator[None]:
        """The libraries' threads are the caller's again afterwards."""
        # `limit` would describe each library anew, which takes a twentieth of a prediction.
        changed = {blas: count for blas in self._blas if (count := blas.get_num_threads()) != self._threads}
        try:
            for blas in changed:
                blas.set_num_threads(self._threads)
            with self._featurizer.using_threads(self._threads):
                yield
        finally:
            for blas, count in changed.items():
                blas.set_num_threads(count)

    def _verdict(self, texts: Sequence[str]) -> Verdict:
        parts = [self._boundary.judge(self._features(part)) for part in list(_in_parts(texts)) or [[]]]
        return Verdict(
            np.concatenate([part.distances for part in parts]), np.concatenate([part.score for part in parts])
        )

    def _with_features(
        self, texts: str | Iterable[str], explain: bool = False
    ) -> Iterator[tuple[list[Prediction], np.ndarray]]:
        for part in _in_parts(texts):
            with self._computing():
                features = self._featurizer.features(read := self._as_read(part))
                predictions = list(self._predict(part, read, features, explain))
            yield predictions, features.vectors

    def _predict(self, texts: list[str], read: list[str], features: Features, explain: bool) -> Iterator[Prediction]:
        truncated = self._featurizer.truncated(read)
        unreadable = self._featurizer.reads_nothing(read) & self._rejects_unreadable
        verdict = self._boundary.judge(features)
        closest = euclidean(features.vectors, self._examples.vectors) if explain else None
        chances = np.exp(self._confidence.log_chances(verdict.score, gaps_of(verdict.distances)))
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
        examples = self._examples
        return tuple(
            Example(examples.texts[i], self.intents[examples.labels[i]], float(distances[i]))
            for i in distances.argsort(kind="stable")[:_SHOWN]
        )


def _in_parts(texts: str | Iterable[str]) -> Iterator[list[str]]:
    remaining = iter([texts] if isinstance(texts, str) else texts)
    while part := list(islice(remaining, _TEXTS_AT_ONCE)):
        if strays := [text for text in part if not isinstance(text, str)]:
            raise BadInput(f"Texts must be strings, and one is {strays[0]!r}. Drop or fill missing values first.")
        yield part
