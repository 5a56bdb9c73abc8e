"""The stretches of a message that may each be a request: its sentences and clauses, without the asides."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from study.model.asides import COURTESY, DETAILS, WORD, YES_OR_NO, is_only_courtesy
from study.model.mails import MOST_CHARACTERS

MOST_SPANS, _MOST_ANSWERS = 64, 4
_WINDOW, _STRIDE = 24, 12
_FEW_CLAUSES, _SHORT = 4, 100

_SENTENCE_END = r"(?<![.!?…])[.!?…]++(?=\s|$)|[。！？؟।\n]+"
_JOINTS = "and also|and then|and|but|also|then|plus|because|und|aber|et|mais|y|pero|ma|maar|och|и|но|और"
_CLAUSE_END = rf"[,;:](?!\d)|[，、；،]|\s[-–—]+\s|\s(?:{_JOINTS})(?=\s)"
_CUT = re.compile(rf"(?P<details>{DETAILS})|(?P<end>{_SENTENCE_END})|{_CLAUSE_END}", re.IGNORECASE)
# Rougher than those two, and several times as fast.
_ANY_CUT = re.compile(rf"[^\w ']|\d\d|\d \d| (?:{_JOINTS}) |{COURTESY}")
_AT_AN_EDGE = re.compile(rf"^(?:\W*{COURTESY})+|{COURTESY}\W*$", re.IGNORECASE)


class Span(NamedTuple):
    text: str
    clauses: range
    """Which of the message's clauses it covers."""
    words: int


class _Clause(NamedTuple):
    start: int
    end: int
    sentence: int


def is_plain(text: str) -> bool:
    """A quick test for the usual message, which has nothing to cut."""
    return len(text) < _SHORT and not _ANY_CUT.search(text.rstrip(".!?").lower())


def spans_of(text: str) -> list[Span]:
    """None for a message of one plain clause."""
    clauses = list(_clauses(text))
    sentences = [[place for place, _ in own] for _, own in groupby(enumerate(clauses), lambda each: each[1].sentence)]
    runs = [range(place, place + 1) for place in range(len(clauses))]
    wholes = [range(own[0], own[-1] + 1) for own in sentences]
    ends = [part for own in wholes for cut in range(2, len(own)) for part in (own[:cut], own[-cut:])]
    coarse = [run for own in wholes for run in ([own] if len(own) <= _FEW_CLAUSES else runs[own.start : own.stop])]
    # The finest cuts that fit. A very long message has its request near one of its ends.
    choices = [*runs, *wholes, *ends], [*runs, *wholes], coarse, coarse[: MOST_SPANS // 2] + coarse[-MOST_SPANS // 2 :]
    chosen = next(distinct for each in choices if len(distinct := list(dict.fromkeys(each))) <= MOST_SPANS)
    texts = [text[clauses[run[0]].start : clauses[run[-1]].end] for run in chosen]
    spans = [Span(own, run, len(WORD.findall(own))) for own, run in zip(texts, chosen, strict=True)]
    fewest, whole = 1 if len(clauses) == 1 else 2, len(WORD.findall(text))
    return [span for span in spans if fewest <= span.words < whole]


def answers_in(message: str) -> list[Span]:
    """A yes, a no or contact details, for when the dialogue waits for one. They cover no clause."""
    found, start = [], 0
    for cut in _CUT.finditer(text := f"{message[:MOST_CHARACTERS]}\n"):
        clause, start = text[start : cut.start()], cut.end()
        found += [clause.strip()] * (is_only_courtesy(clause) and bool(YES_OR_NO.search(clause)))
        found += [cut["details"]] * bool(cut["details"])
    return [Span(own, range(0), len(WORD.findall(own))) for own in found[:_MOST_ANSWERS] if own != message]


def _clauses(text: str) -> Iterator[_Clause]:
    start, sentence = 0, 0
    for cut in (*_CUT.finditer(text), None):
        end = cut.start() if cut else len(text)
        if not is_only_courtesy(text[start:end]):
            for edge in list(_AT_AN_EDGE.finditer(text[start:end]))[::-1]:
                start, end = (start, start + edge.start()) if edge.start() else (start + edge.end(), end)
            yield from (_Clause(*window, sentence) for window in _windows(text, start, end))
        start, sentence = cut.end() if cut else end, sentence + bool(cut and cut["end"])


def _windows(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A long stretch without punctuation is read in overlapping pieces."""
    words = [word.span() for word in WORD.finditer(text, start, end)]
    for first in range(0, max(len(words) - _WINDOW + _STRIDE, bool(words)), _STRIDE):
        yield words[first][0], words[first : first + _WINDOW][-1][1]
