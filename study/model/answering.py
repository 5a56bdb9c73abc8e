"""From the verdicts on some messages and on their spans to one answer for each message."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from study.model.clauses import Span
from study.model.doubt import Doubt
from study.model.reading import Judged, read
from trainers.detectors import Verdict
from trainers.features import Features


class Answers(NamedTuple):
    """For each message. The first three are of the span that answers, which may be all of it."""

    features: Features
    verdict: Verdict
    unreadable: np.ndarray
    requests: list[list[int]]
    truncated: np.ndarray
    like_marked: np.ndarray
    whole_vectors: np.ndarray


def answers_of(
    features: Features,
    verdict: Verdict,
    spans: Sequence[Sequence[Span]],
    unreadable: np.ndarray,
    truncated: np.ndarray,
    like_marked: np.ndarray,
    learnt: Collection[int],
    asides: Collection[int],
    doubt: Doubt,
    awaits_aside: bool,
) -> Answers:
    """The rows are the messages, and then all their spans in turn."""
    scores = [max(own, 1.0) if is_so else own for own, is_so in zip(verdict.score.tolist(), unreadable, strict=True)]
    judged = [Judged(score, near, near in asides) for score, near in zip(scores, verdict.nearest.tolist(), strict=True)]
    first, rows, readings = len(spans), [], []
    for row, own in enumerate(spans):
        # The model has learnt this message's answer, whatever is in it.
        count = 0 if (like_marked[row] or row in learnt) and not truncated[row] else len(own)
        readings.append(reading := read(judged[row], own[:count], judged[first : first + count], doubt, awaits_aside))
        rows.append(first + reading.place - 1 if reading.place else row)
        first += len(own)
    chosen, requests = np.array(rows) if any(spans) else slice(None), [reading.requests for reading in readings]
    verdict = Verdict(verdict.distances[chosen], np.array([reading.score for reading in readings]))
    whole_vectors = features.vectors[: len(spans)]
    return Answers(
        features.select(chosen), verdict, unreadable[chosen], requests, truncated, like_marked[chosen], whole_vectors
    )
