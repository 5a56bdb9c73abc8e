"""From messages to one answer each: they are cut, all parts are judged together, and one part answers for each."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from study.data.readers.spelling import clean
from study.model.confidence import Confidence
from study.model.corrections import correction_keys
from study.model.messages.clauses import Part, answers_in, cut
from study.model.messages.markup import without_markup
from study.model.messages.question import Question, pin_of
from study.model.messages.reading import JudgedPart, read
from trainers.boundary import Boundary
from trainers.detectors import Verdict
from trainers.features import Features
from trainers.views.featurizer import Featurizer
from trainers.views.folding import Folder

# Rounding leaves a text this close to itself, even in bf16.
SAME_COSINE = 0.999

Encode = Callable[[list[str]], Features]
"""Gives the features of texts that have not been respelled yet, as `Featurizer.stored_features` does."""


class Answers(NamedTuple):
    """For each message. The first four are of the part that answers, which may be all of it."""

    features: Features
    verdict: Verdict
    unreadable: np.ndarray
    like_marked: np.ndarray
    requests: list[list[int]]
    truncated: np.ndarray
    whole_vectors: np.ndarray


class _JudgedTexts(NamedTuple):
    """For each message and each part."""

    features: Features
    verdict: Verdict
    unreadable: np.ndarray
    like_marked: np.ndarray
    truncated: np.ndarray


def parts_of(message: str) -> Part:
    """Cut a message as every model does."""
    return cut(without_markup(clean(message)))


@dataclass(frozen=True, eq=False)
class Answerer:
    """`Model` explains the fields that it shares. Intents are given by their places."""

    featurizer: Featurizer
    boundary: Boundary
    confidence: Confidence
    learnt: np.ndarray
    """The features of the model's rows."""
    asides: frozenset[int]
    pinned: Mapping[str, int]

    def as_read(self, texts: Sequence[str]) -> list[str]:
        """Give whole texts as the encoder gets them."""
        return self.featurizer.as_read([self._fold(without_markup(clean(text))).strip() for text in texts])

    def answers(self, messages: Sequence[str], question: Question, encode: Encode | None = None) -> Answers:
        """Answer each message. `encode` may stand in for the featurizer, where the features are at hand."""
        # Where the dialogue waits for a yes or an address, that may be the answer.
        awaits_aside = question.allowed is not None and not self.asides.isdisjoint(question.allowed)
        wholes = [self._cut(message) for message in messages]
        extras = [answers_in(whole.text) if awaits_aside else [] for whole in wholes]
        texts = [text for whole, extra in zip(wholes, extras, strict=True) for text in (*whole.texts(), *extra)]
        judged = self._judge(texts, question, encode)
        rows, whole_rows, readings = iter(range(len(texts))), [], []
        for whole, extra in zip(wholes, extras, strict=True):
            message = self._with_scores(whole, rows, judged)
            others = [*message.all_parts(), *(self._with_scores(Part(text), rows, judged) for text in extra)]
            awaited = [each for each in others if each.gives_way] if awaits_aside else []
            readings.append(read(message, awaited))
            whole_rows.append(message.row)
        chosen = np.array([reading.answer.row for reading in readings])
        scores = np.array([reading.score for reading in readings])
        return Answers(
            judged.features.select(chosen),
            Verdict(judged.verdict.distances[chosen], scores),
            judged.unreadable[chosen],
            judged.like_marked[chosen] & (scores > 0),
            [reading.requests for reading in readings],
            judged.truncated[whole_rows],
            judged.features.vectors[whole_rows],
        )

    def _cut(self, message: str) -> Part:
        return Part(clean(message)) if self._pins([message]) else parts_of(message)

    def _judge(self, texts: list[str], question: Question, encode: Encode | None) -> _JudgedTexts:
        folded = [self._fold(text).strip() for text in texts]
        as_read = self.featurizer.as_read(folded)
        features = encode(folded) if encode else self.featurizer.features(as_read)
        pins = self._pins(texts)
        verdict = question.narrowed(self.boundary.judge(features), pins, self.confidence)
        unreadable = self.featurizer.reads_nothing(as_read) | np.array([not text for text in folded])
        unreadable[list(pins)] = False
        scores = np.where(unreadable, np.maximum(verdict.score, 1), verdict.score)
        # Accepted texts are asked too, so that the answer does not depend on where the threshold is.
        like_marked = self.boundary.are_like_marked(features, np.ones(len(texts)))
        truncated = self.featurizer.truncated(as_read)
        return _JudgedTexts(features, Verdict(verdict.distances, scores), unreadable, like_marked, truncated)

    def _with_scores(self, part: Part, rows: Iterator[int], judged: _JudgedTexts) -> JudgedPart:
        """Give a part, and those within it, their scores. `rows` counts the texts in the order of `Part.texts`."""
        row = next(rows)
        inner = tuple(self._with_scores(each, rows, judged) for each in part.parts)
        # What the model has learnt of a text holds, whatever is in it.
        if inner and not judged.truncated[row] and self._has_learnt(row, judged):
            inner = ()
        nearest = int(judged.verdict.distances[row].argmin())
        gives_way = nearest in self.asides or (bool(inner) and part.is_reply)
        return JudgedPart(part, row, float(judged.verdict.score[row]), nearest, gives_way, inner)

    def _pins(self, texts: list[str]) -> dict[int, int]:
        found = {}
        for row, text in enumerate(texts if self.pinned else ()):
            for key in (pin_of(text), *correction_keys(text, self.featurizer.vocabulary)):
                if key in self.pinned:
                    found[row] = self.pinned[key]
        return found

    def _has_learnt(self, row: int, judged: _JudgedTexts) -> bool:
        if judged.like_marked[row]:
            return True
        vector = judged.features.vectors[row]
        return bool((self.learnt @ vector > SAME_COSINE * np.linalg.norm(vector) * self._lengths).any())

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.linalg.norm(self.learnt, axis=1)

    @cached_property
    def _fold(self) -> Callable[[str], str]:
        return Folder(self.featurizer.spelt_rightly)
