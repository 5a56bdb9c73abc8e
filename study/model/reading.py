"""Which of a message's spans gives its answer, and all that it asks for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from study.model.clauses import Span
from study.model.doubt import Doubt

_FEWEST_WORDS_TO_REJECT = 3


class Judged(NamedTuple):
    """The whole message, or one of its spans."""

    score: float
    nearest: int
    is_aside: bool
    """Whether its nearest intent is a greeting or the like."""


class Reading(NamedTuple):
    place: int
    """Of what answers: 0 for the whole message, and from 1 for its spans."""
    score: float
    requests: list[int]


Reader = Callable[[Judged, Sequence[Span], Sequence[Judged], Doubt, bool], Reading]


def read(
    whole: Judged, spans: Sequence[Span], judged: Sequence[Judged], doubt: Doubt, awaits_aside: bool = False
) -> Reading:
    reading = _of_requests(whole, spans, judged, doubt)
    if reading.requests or not awaits_aside:
        return reading
    asides = [(own.score, place) for place, own in enumerate((whole, *judged)) if own.is_aside and own.score <= 0]
    if not asides:
        return reading
    score, place = min(asides)
    return Reading(place, score, [(whole, *judged)[place].nearest])


def _of_requests(whole: Judged, spans: Sequence[Span], judged: Sequence[Judged], doubt: Doubt) -> Reading:
    as_whole = Reading(0, whole.score, [whole.nearest] * (whole.score <= 0))
    is_request = whole.score <= 0 and not whole.is_aside
    # A single word must not take "hello bot" from its greeting.
    usable = [
        i
        for i, span in enumerate(spans)
        if span.clauses and not judged[i].is_aside and (span.words > 1 or whole.score > 0)
    ]
    if not usable:
        return as_whole
    taken = _without_overlaps(spans, sorted((i for i in usable if judged[i].score <= 0), key=lambda i: judged[i].score))
    clauses = {c for i in usable for c in spans[i].clauses}
    idle = clauses.difference(*(spans[i].clauses for i in taken))
    margin = doubt.beside(len(idle), len(clauses))
    scores = {i: judged[i].score + margin * bool(idle.difference(spans[i].clauses)) for i in usable}
    taken = sorted((i for i in taken if scores[i] <= 0), key=lambda i: spans[i].clauses[0])
    requests, best = list(dict.fromkeys(judged[i].nearest for i in taken)), min(taken or usable, key=scores.__getitem__)
    if is_request and (not taken or whole.score <= scores[best]):
        return as_whole
    if is_request and whole.nearest in requests:
        return as_whole._replace(requests=requests)
    if taken:
        return Reading(best + 1, scores[best], requests)
    # A greeting is not the answer to a message that goes on to ask for something unknown.
    asks_more = spans[best].words >= _FEWEST_WORDS_TO_REJECT and (whole.is_aside or scores[best] < whole.score)
    return Reading(best + 1, max(scores[best], 1e-6), []) if asks_more else as_whole


def _without_overlaps(spans: Sequence[Span], surest_first: list[int]) -> list[int]:
    taken: list[int] = []
    for i in surest_first:
        if all(set(spans[i].clauses).isdisjoint(spans[j].clauses) for j in taken):
            taken.append(i)
    return taken
