"""From messages to one answer each: they are cut, all parts are judged together, and one part answers for each."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from study.data.readers.spelling import clean
from study.model.clauses import Span, answers_in, is_plain, spans_of
from study.model.confidence import Confidence
from study.model.corrections import correction_keys
from study.model.doubt import CHATTER, Doubt
from study.model.mails import body_of
from study.model.question import Question, pin_of
from study.model.reading import Judged, Reader, read
from trainers.boundary import Boundary
from trainers.detectors import Verdict
from trainers.features import Features
from trainers.views.featurizer import Featurizer
from trainers.views.folding import Folder

# Rounding leaves a text this close to itself, even in bf16.
SAME_COSINE = 0.999


class Answers(NamedTuple):
    """For each message. The first four are of the part that answers, which may be all of it."""

    features: Features
    verdict: Verdict
    unreadable: np.ndarray
    like_marked: np.ndarray
    requests: list[list[int]]
    truncated: np.ndarray
    whole_vectors: np.ndarray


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
    whole_messages: bool
    rejects_unreadable: bool

    def as_read(self, texts: Sequence[str]) -> list[str]:
        return self.featurizer.as_read([self._fold(clean(text)).strip() for text in texts])

    def answers(self, messages: Sequence[str], question: Question, reader: Reader = read) -> Answers:
        # Where the dialogue waits for a yes or an address, that may be the answer.
        awaits_aside = question.allowed is not None and not self.asides.isdisjoint(question.allowed)
        bodies, spans = zip(*(self._cut(clean(message), awaits_aside) for message in messages), strict=True)
        as_read = self.as_read(texts := [*bodies, *(span.text for own in spans for span in own)])
        features, truncated = self.featurizer.features(as_read), self.featurizer.truncated(as_read)
        unreadable = self.featurizer.reads_nothing(as_read) & self.rejects_unreadable
        for row in (row for row, message in enumerate(messages) if not message.strip()):
            unreadable[row] = True
        unreadable[list(pins := self._pins(texts))] = False
        verdict = question.narrowed(self.boundary.judge(features), pins, self.confidence)
        like_marked = self.boundary.are_like_marked(features, verdict.score)
        judged = [
            Judged(max(score, 1.0) if is_unreadable else score, near, near in self.asides)
            for score, near, is_unreadable in zip(
                verdict.score.tolist(), verdict.nearest.tolist(), unreadable, strict=True
            )
        ]
        first, rows, readings = len(messages), [], []
        for row, own in enumerate(spans):
            # What the model has learnt of a message holds, whatever is in it.
            is_learnt = own and not truncated[row] and (like_marked[row] or self._has_learnt(features.vectors[row]))
            count = 0 if is_learnt else len(own)
            readings.append(
                found := reader(judged[row], own[:count], judged[first : first + count], self._doubt, awaits_aside)
            )
            rows.append(first + found.place - 1 if found.place else row)
            first += len(own)
        chosen, requests = np.array(rows) if any(spans) else slice(None), [each.requests for each in readings]
        verdict = Verdict(verdict.distances[chosen], np.array([each.score for each in readings]))
        of_chosen = features.select(chosen), verdict, unreadable[chosen], like_marked[chosen]
        return Answers(*of_chosen, requests, truncated, features.vectors[: len(messages)])

    def _cut(self, message: str, awaits_aside: bool) -> tuple[str, list[Span]]:
        if not self.whole_messages or is_plain(message) or self._pins([message]):
            return message, []
        body = body_of(message)
        return body, spans_of(body) + (answers_in(message) if awaits_aside else [])

    def _pins(self, texts: list[str]) -> dict[int, int]:
        found = {}
        for row, text in enumerate(texts if self.pinned else ()):
            for key in (pin_of(text), *correction_keys(text, self.featurizer.vocabulary)):
                if key in self.pinned:
                    found[row] = self.pinned[key]
        return found

    def _has_learnt(self, vector: np.ndarray) -> bool:
        return bool((self.learnt @ vector > SAME_COSINE * np.linalg.norm(vector) * self._lengths).any())

    @cached_property
    def _lengths(self) -> np.ndarray:
        return np.linalg.norm(self.learnt, axis=1)

    @cached_property
    def _fold(self) -> Callable[[str], str]:
        return Folder(self.featurizer.spelt_rightly) if self.whole_messages else str

    @cached_property
    def _doubt(self) -> Doubt:
        return Doubt(1 / self.confidence.of_score, lambda: self._scores_of_chatter)

    @cached_property
    def _scores_of_chatter(self) -> np.ndarray:
        verdict = self.boundary.judge(self.featurizer.features(self.as_read(CHATTER)))
        return np.where(np.isin(verdict.nearest, list(self.asides)), 0, verdict.score)
