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
from study.model.messages.learnt_vectors import LearntVectors
from study.model.messages.markup import without_markup
from study.model.messages.question import Question
from study.model.messages.reading import JudgedPart, read
from study.model.messages.risky_intents import RiskyIntents
from trainers.boundary import Boundary
from trainers.detectors import Verdict
from trainers.features import Features
from trainers.views.featurizer import Featurizer
from trainers.views.folding import Folder

Encode = Callable[[list[str]], Features]
"""This gives the features of texts that have not been respelled yet, as `Featurizer.stored_features` does."""


class Answers(NamedTuple):
    """Each field has an entry for each message. The first four describe the part that answers, or the whole."""

    features: Features
    verdict: Verdict
    unreadable: np.ndarray
    like_marked: np.ndarray
    requests: list[list[int]]
    truncated: np.ndarray
    whole_vectors: np.ndarray
    held_back_scores: list[float]
    """Where a risky intent is too unsure to be named, this positive score replaces the verdict's. Otherwise it is 0."""


class _JudgedTexts(NamedTuple):
    """Each field has an entry for each message and each part."""

    features: Features
    verdict: Verdict
    unreadable: np.ndarray
    like_marked: np.ndarray
    truncated: np.ndarray


def parts_of(message: str) -> Part:
    """Cut a message into its sentences and clauses, as every model does."""
    return cut(without_markup(clean(message)))


@dataclass(frozen=True, eq=False)
class Answerer:
    """This answers messages for a `Model`, which explains most of the fields. Intents are given by their places."""

    featurizer: Featurizer
    boundary: Boundary
    confidence: Confidence
    learnt: np.ndarray
    """These are the features of the model's rows."""
    asides: frozenset[int]
    corrections: Mapping[str, int]
    least_confidence: Mapping[int, float]

    def as_read(self, texts: Sequence[str]) -> list[str]:
        """Return whole texts as the encoder gets them: cleaned, folded and respelled."""
        return self.featurizer.as_read([self._fold(without_markup(clean(text))).strip() for text in texts])

    def answers(self, messages: Sequence[str], question: Question, encode: Encode | None = None) -> Answers:
        """Answer each message. `encode` may stand in for the featurizer, where the features are at hand."""
        # Where the dialogue waits for a yes or an address, that may be the answer.
        awaits_aside = question.allowed is not None and not self.asides.isdisjoint(question.allowed)
        wholes = [self._cut(message) for message in messages]
        short_answers = [answers_in(whole.text) if awaits_aside else [] for whole in wholes]
        texts = []
        for whole, extra_texts in zip(wholes, short_answers, strict=True):
            texts += whole.texts() + extra_texts
        judged = self._judge(texts, question, encode)

        rows = iter(range(len(texts)))
        risky = RiskyIntents(self.least_confidence, self.confidence, judged.verdict)
        whole_rows, readings, requests = [], [], []
        for whole, extra_texts in zip(wholes, short_answers, strict=True):
            message = self._with_scores(whole, rows, judged)
            extra_parts = [self._with_scores(Part(text), rows, judged) for text in extra_texts]
            awaited = [part for part in message.all_parts() + extra_parts if part.gives_way] if awaits_aside else []
            reading = read(message, awaited)
            readings.append(reading)
            requests.append(risky.sure_requests(reading, message) if self.least_confidence else reading.requests)
            whole_rows.append(message.row)

        chosen = np.array([reading.answer.row for reading in readings])
        scores = np.array([reading.score for reading in readings])
        return Answers(
            judged.features.select(chosen),
            Verdict(judged.verdict.distances[chosen], scores),
            judged.unreadable[chosen],
            judged.like_marked[chosen] & (scores > 0),
            requests,
            judged.truncated[whole_rows],
            judged.features.vectors[whole_rows],
            [risky.held_back_score(reading) for reading in readings],
        )

    def _cut(self, message: str) -> Part:
        """Cut a message into its parts. A corrected message stays whole."""
        return Part(clean(message)) if self._corrected_labels([message]) else parts_of(message)

    def _judge(self, texts: list[str], question: Question, encode: Encode | None) -> _JudgedTexts:
        """Encode the texts, and return what the detector says of each."""
        folded = [self._fold(text).strip() for text in texts]
        as_read = self.featurizer.as_read(folded)
        features = encode(folded) if encode else self.featurizer.features(as_read)
        corrected = self._corrected_labels(texts)
        verdict = question.narrowed(self.boundary.judge(features), corrected, self.confidence)
        unreadable = self.featurizer.reads_nothing(as_read) | np.array([not text for text in folded])
        unreadable[list(corrected)] = False
        scores = np.where(unreadable, np.maximum(verdict.score, 1), verdict.score)
        # Accepted texts are asked too, so that the answer does not depend on where the threshold is.
        like_marked = self.boundary.are_like_marked(features, np.ones(len(texts)))
        truncated = self.featurizer.truncated(as_read)
        return _JudgedTexts(features, Verdict(verdict.distances, scores), unreadable, like_marked, truncated)

    def _with_scores(self, part: Part, rows: Iterator[int], judged: _JudgedTexts) -> JudgedPart:
        """Give a part, and those within it, their scores. `rows` counts the texts in the order of `Part.texts`."""
        row = next(rows)
        inner = tuple(self._with_scores(inner_part, rows, judged) for inner_part in part.parts)
        # What the model has learnt of a text holds, whatever is in it.
        if inner and not judged.truncated[row] and self._has_learnt(row, judged):
            inner = ()
        nearest = int(judged.verdict.distances[row].argmin())
        gives_way = nearest in self.asides or (bool(inner) and part.is_reply)
        return JudgedPart(part, row, float(judged.verdict.score[row]), nearest, gives_way, inner)

    def _corrected_labels(self, texts: list[str]) -> dict[int, int]:
        """Map the place of each text that was corrected to its label."""
        if not self.corrections:
            return {}
        labels = {}
        for row, text in enumerate(texts):
            for key in correction_keys(text, self.featurizer.vocabulary):
                if key in self.corrections:
                    labels[row] = self.corrections[key]
        return labels

    def _has_learnt(self, row: int, judged: _JudgedTexts) -> bool:
        """Say whether a judged text is one of the model's rows, or like those that it learnt to reject."""
        return bool(judged.like_marked[row]) or judged.features.vectors[row] in self._learnt_vectors

    @cached_property
    def _learnt_vectors(self) -> LearntVectors:
        """Return the features of the model's rows, ready to be searched."""
        return LearntVectors(self.learnt)

    @cached_property
    def _fold(self) -> Callable[[str], str]:
        """Return the function that gives a text the spellings of the model's own sentences."""
        return Folder(self.featurizer.spelt_rightly)
