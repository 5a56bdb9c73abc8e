"""Which part of a message gives its answer, and all that the message asks for.

The same rule holds between a message and its sentences, and between a sentence and its clauses. Scores are only
compared and averaged. So the rule suits any detector, and a message's score moves one to one with the threshold.
Its numbers were chosen on practice bots, with `benchmarks/bots/messages.py`.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from study.model.messages.clauses import Part

# A part's score is averaged with that of a part beside it, which gets this weight. In a short message, what comes
# before a request is often small talk, and what comes after it often changes it.
_WEIGHT_BEFORE, _WEIGHT_AFTER = 0.4, 0.8
_WEIGHT_IN_A_LONG_LINE = 0.25
_WEIGHT_IN_A_MAIL = 0.1
_FEW_SENTENCES = 3
# A score is clearly surer than another if it lies this many times as far inside the boundary.
_CLEARLY = 2.0
# Across a comma alone, a clause must be this many times as sure as its sentence to leave room for a second request.
_ACROSS_A_COMMA = 1.5
_FEWEST_WORDS_TO_REJECT = 3


class JudgedPart(NamedTuple):
    """This is what the detector says of a message, or of one of its parts."""

    part: Part
    row: int
    """This is its place among all the texts that were judged together."""
    score: float
    nearest: int
    gives_way: bool
    """If true, it answers only if nothing in it is a request. That holds for a greeting and a quoting reply."""
    parts: tuple["JudgedPart", ...] = ()

    def all_parts(self) -> list["JudgedPart"]:
        """List the parts within this one, each followed by those within it."""
        parts = []
        for part in self.parts:
            parts += [part, *part.all_parts()]
        return parts


class Reading(NamedTuple):
    """This is the answer to one message, with its score and all its requests."""

    answer: JudgedPart
    """This is the message or the part whose nearest intent is the answer."""
    score: float
    requests: list[int]


def read(whole: JudgedPart, awaited: Sequence[JudgedPart] = ()) -> Reading:
    """Choose the part that answers a message, and list its requests.

    `awaited` has each yes, no or address in the message, if the dialogue waits for one.
    """
    surest, request_score = _surest_request(whole)
    whole_score = whole.score
    if whole.gives_way and surest is not whole and surest.part.words >= _FEWEST_WORDS_TO_REJECT:
        # A greeting is not the answer to a message that goes on to ask for something clearly unknown.
        whole_score = max(whole_score, (whole_score + request_score) / 2)
    # A single word must not take "hello bot" from its greeting.
    is_one_word = whole.gives_way and whole_score <= 0 and surest.part.words == 1
    if request_score <= 0 and not is_one_word:
        answer, requests = _answer_and_requests(whole, surest)
        return Reading(answer, min(whole_score, request_score), requests)
    candidates = [(whole, whole_score), (surest, request_score), *((inner, inner.score) for inner in awaited)]
    answer, score = min(candidates, key=lambda candidate: candidate[1])
    answer = whole if is_one_word else answer
    return Reading(answer, score, [answer.nearest] if score <= 0 else [])


def free_parts(whole: JudgedPart) -> Iterator[JudgedPart]:
    """Yield the parts, at any depth, that may be a request and that no negation reaches."""
    for part, negation in _free_standing(whole):
        if negation <= 0:
            yield part
            yield from free_parts(part)


def _surest_request(whole: JudgedPart) -> tuple[JudgedPart, float]:
    """Find the text or the part that is surest to be a request, and the score that it counts as."""
    requests, part_scores = [], []
    for part, negation in _free_standing(whole):
        request, score = _surest_request(part)
        requests.append((request, max(score, negation)))
        # A part that is an accepted greeting or address does not speak against the others.
        part_scores.append(max(min(score, part.score), negation))
    surest = whole
    best = math.inf if whole.gives_way else whole.score
    for place, (request, score) in enumerate(requests):
        if score < best:
            weight_before, weight_after = _weights(whole, request)
            before = weight_before * (max([score, *part_scores[:place]]) - score)
            after = weight_after * (max([score, *part_scores[place + 1 :]]) - score)
            if score + max(before, after) < best:
                surest, best = request, score + max(before, after)
    return surest, best


def _free_standing(whole: JudgedPart) -> Iterator[tuple[JudgedPart, float]]:
    """Yield each part that may be a request, with the highest score of the negating clauses before it.

    A negation reaches to the end of its sentence, unless its own clause is accepted, as "I can't log in" may be.
    A single word, such as a name, counts only where there is nothing longer.
    """
    fewest_words = 2 if any(inner.part.words > 1 for inner in whole.parts) else 1
    negation = -math.inf
    for inner in whole.parts:
        if inner.part.words >= fewest_words:
            yield inner, negation
        if inner.part.negates:
            negation = max(negation, inner.score)


def _weights(whole: JudgedPart, request: JudgedPart) -> tuple[float, float]:
    """Say how much the parts before and after a request speak against it."""
    if "\n" in whole.part.text:
        return _WEIGHT_IN_A_MAIL, _WEIGHT_IN_A_MAIL
    if len(whole.parts) > _FEW_SENTENCES and not whole.part.has_clauses:
        return _WEIGHT_IN_A_LONG_LINE, _WEIGHT_IN_A_LONG_LINE
    if whole.gives_way or whole.nearest == request.nearest:
        return _WEIGHT_BEFORE, _WEIGHT_AFTER
    # A short text that leans to another intent is overruled only if all its parts are accepted.
    return 1.0, 1.0


def _answer_and_requests(whole: JudgedPart, surest: JudgedPart) -> tuple[JudgedPart, list[int]]:
    """List what an accepted message asks for. Its own intent answers if that is among them."""
    parts = whole.all_parts()
    # One of many parts may be accepted by chance, so a further request must lie a little inside.
    limit = -_WEIGHT_IN_A_MAIL * max([0.0, *(inner.score for inner in parts)])
    requests = _requests(whole, limit) or [surest.nearest]
    if whole.score <= 0 and whole.nearest in requests:
        return whole, requests
    if surest.nearest in requests:
        return surest, requests
    return min((inner for inner in parts if inner.nearest in requests), key=lambda inner: inner.score), requests


def _requests(whole: JudgedPart, limit: float) -> list[int]:
    """List the intents that a text asks for, in order."""
    free = {inner.row for inner, negation in _free_standing(whole) if negation <= 0}
    intents: list[int] = []
    is_signature = False
    for inner in whole.parts:
        # Once a request has been signed, the opening hours below the name are no second one.
        is_signature = (is_signature or (bool(intents) and inner.part.signs_off)) and not inner.part.is_postscript
        if inner.row in free and not is_signature:
            intents += [intent for intent in _requests(inner, limit) if intent not in intents]
    if whole.gives_way or whole.score > 0:
        return intents
    if intents:
        return _against_the_whole(whole, intents)
    return [whole.nearest] if whole.score <= limit else []


def _against_the_whole(whole: JudgedPart, intents: list[int]) -> list[int]:
    """Choose between the one request of an accepted text and those that were found in its parts."""
    whole_depth = -whole.score
    depths: dict[int, float] = {}
    for inner in whole.all_parts():
        depths[inner.nearest] = max(-inner.score, depths.get(inner.nearest, -math.inf))
    if whole.nearest not in intents:
        # Its intent may be a mere blend of two others. Then no part leans to it, and one is clearly surer.
        is_blend = whole.nearest not in depths and max(depths[intent] for intent in intents) > _CLEARLY * whole_depth
        return intents if is_blend and any(inner.part.words > 1 for inner in whole.parts) else [whole.nearest]
    has_only_commas = whole.part.has_clauses and not whole.part.has_joint
    # A second request would make the whole less sure than its part. If it does not, it only explains the first.
    if depths[whole.nearest] < whole_depth * (_ACROSS_A_COMMA if has_only_commas else 1):
        return [whole.nearest]
    if not has_only_commas:
        return intents
    # What leads up to a clearly surer request is its background, as in "I sent it back, where is my money?"
    place = intents.index(whole.nearest)
    return [intent for intent in intents[:place] if _CLEARLY * depths[intent] > depths[whole.nearest]] + intents[place:]
