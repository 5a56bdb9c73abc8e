"""The stretches of a message that may each be a request: its sentences and clauses, without the asides."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from study.model.asides import COURTESY, DETAILS, SIGNATURE, is_only_courtesy

MOST_SPANS = 64
# Of a longer message, the start and the end are read.
MOST_CHARACTERS = 8000
_WINDOW, _STRIDE = 24, 12

_SENTENCE_END = r"[.!?…]+(?=\s|$)|[。！？؟।\n]+"
_JOINTS = "and also|and then|and|but|also|then|plus|because|und|aber|et|mais|y|pero|ma|maar|och|и|но|और"
_CLAUSE_END = rf"[,;:](?!\d)|[，、；،]|\s[-–—]+\s|\s(?:{_JOINTS})(?=\s)"
_CUT = re.compile(rf"(?P<details>{DETAILS})|(?P<end>{_SENTENCE_END})|{_CLAUSE_END}", re.IGNORECASE)
_AT_AN_EDGE = re.compile(rf"^(?:\W*{COURTESY})+|{COURTESY}\W*$", re.IGNORECASE)
# A script without spaces has about a word in two characters.
_WORD = re.compile(r"[\u0e00-\u0e7f]{1,4}|[\u3040-\u9fff\uff66-\uff9f]{1,2}|\w[^\s\u0e00-\u0e7f\u3040-\u9fff]*")
_POSTSCRIPT = re.compile(r"\nP\.? ?S\b\.?", re.IGNORECASE)


class Span(NamedTuple):
    text: str
    clauses: range
    """Which of the message's clauses it covers."""
    words: int


class _Clause(NamedTuple):
    start: int
    end: int
    sentence: int


def spans_of(text: str, with_asides: bool = False) -> list[Span]:
    """None for a message of one plain clause. `with_asides` is for where a yes or an address is the answer."""
    if len(text) > MOST_CHARACTERS:
        text = f"{text[: MOST_CHARACTERS // 2]}\n{text[-MOST_CHARACTERS // 2 :]}"
    whole = len(_WORD.findall(text))
    text = _without_signature(text)
    clauses = list(_clauses(text, with_asides))
    sentences = [[place for place, _ in own] for _, own in groupby(enumerate(clauses), lambda each: each[1].sentence)]
    runs = [range(place, place + 1) for place in range(len(clauses))]
    wholes = [range(own[0], own[-1] + 1) for own in sentences]
    ends = [part for own in wholes for cut in range(2, len(own)) for part in (own[:cut], own[-cut:])]
    # The finest cuts that fit. A message of very many sentences has its request near one of its ends.
    choices = (
        [*runs, *wholes, *ends],
        [*runs, *wholes],
        wholes,
        [*wholes[: MOST_SPANS // 2], *wholes[-MOST_SPANS // 2 :]],
    )
    chosen = next(distinct for each in choices if len(distinct := list(dict.fromkeys(each))) <= MOST_SPANS)
    texts = [text[clauses[run[0]].start : clauses[run[-1]].end].strip() for run in chosen]
    spans = [Span(own, run, len(_WORD.findall(own))) for own, run in zip(texts, chosen, strict=True)]
    fewest = 1 if with_asides or len(clauses) == 1 else 2
    return [span for span in spans if fewest <= span.words < whole]


def _without_signature(text: str) -> str:
    if not (signature := SIGNATURE.search(text)):
        return text
    postscript = _POSTSCRIPT.search(text, signature.start())
    return text[: signature.start()] + ("\n" + text[postscript.end() :] if postscript else "")


def _clauses(text: str, with_asides: bool) -> Iterator[_Clause]:
    start, sentence = 0, 0
    for cut in (*_CUT.finditer(text), None):
        end = cut.start() if cut else len(text)
        if with_asides or not is_only_courtesy(text[start:end]):
            for edge in () if with_asides else list(_AT_AN_EDGE.finditer(text[start:end]))[::-1]:
                start, end = (start, start + edge.start()) if edge.start() else (start + edge.end(), end)
            yield from (_Clause(*window, sentence) for window in _windows(text, start, end))
        if cut and cut["details"] and with_asides:
            yield _Clause(*cut.span(), sentence)
        start, sentence = cut.end() if cut else end, sentence + bool(cut and cut["end"])


def _windows(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """A long stretch without punctuation is read in overlapping pieces."""
    words = [word.span() for word in _WORD.finditer(text, start, end)]
    for first in range(0, max(len(words) - _WINDOW + _STRIDE, bool(words)), _STRIDE):
        yield words[first][0], words[first : first + _WINDOW][-1][1]
