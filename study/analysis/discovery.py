"""`study discover`: groups among the messages that a model rejects, which may be intents that it lacks."""

import json
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from study.analysis.grouping import NO_GROUP, grouped, narrowed
from study.model.model import Model
from study.model.streaming import csv_line
from study.text import count, printable, quoted
from trainers.errors import BadInput

_KEYWORDS, _TYPICAL, _GROUPS_SHOWN = 5, 3, 50


@dataclass(frozen=True)
class MessageGroup:
    number: int | None
    """From 1, by size. None for the messages that are in no group."""
    texts: dict[str, int]
    """The most typical first, each with how often it came."""
    keywords: list[str]
    nearest: str

    @property
    def size(self) -> int:
        return sum(self.texts.values())


def discover(model: Model, messages: list[str], groups: int | None, everything: bool) -> list[MessageGroup]:
    times, nearest = Counter(messages), dict[str, str]()
    distinct = sorted(text for text in times if text.strip())
    random.Random(0).shuffle(distinct)

    def features() -> Iterator[np.ndarray]:
        for predictions, vectors in model.predict_in_parts(distinct):
            taken = [row for row, prediction in enumerate(predictions) if everything or prediction.intent is None]
            nearest.update((predictions[row].text, predictions[row].nearest) for row in taken)
            yield vectors[taken]

    vectors = narrowed(features())
    if groups and groups > len(vectors):
        which = "different messages" if everything else "different rejected messages"
        raise BadInput(f"There are {len(vectors):,} {which}, too few for {groups} groups. Lower --groups.")
    texts, places = list(nearest), grouped(vectors, groups)
    everywhere, found = _words(texts), []
    sizes = Counter(np.repeat(places, [times[text] for text in texts]).tolist())
    for number, place in enumerate(sorted(sizes, key=lambda place: (place == NO_GROUP, -sizes[place], place)), 1):
        own = vectors[rows := np.flatnonzero(places == place)]
        members = [texts[row] for row in rows[np.argsort(-own @ own.mean(0), kind="stable")]]
        intent = Counter(nearest[text] for text in members).most_common(1)[0][0]
        keywords = [] if place == NO_GROUP else _keywords(_words(members), everywhere)
        found.append(
            MessageGroup(None if place == NO_GROUP else number, {t: times[t] for t in members}, keywords, intent)
        )
    return found


def _words(texts: list[str]) -> Counter[str]:
    return Counter(word for text in texts for word in sorted(set(re.findall(r"[^\W\d_]{2,30}", text.lower()))))


def _keywords(own: Counter[str], everywhere: Counter[str]) -> list[str]:
    """Those that are frequent in the group, and mostly there."""
    telling = (word for word in own if word not in ENGLISH_STOP_WORDS and own[word] > 1)
    return sorted(telling, key=lambda word: -(own[word] ** 2) / everywhere[word])[:_KEYWORDS]


def _as_text(groups: list[MessageGroup], messages: list[str]) -> Iterator[str]:
    real = [group for group in groups if group.number]
    taken, loose = sum(group.size for group in groups), sum(group.size for group in groups if not group.number)
    yield f"{count(len(real), 'group')} among {taken:,} of {count(len(messages), 'message')}. {loose:,} are in none."
    for group in real[:_GROUPS_SHOWN]:
        keywords = f" about {', '.join(group.keywords)}" if group.keywords else ""
        yield printable(f"{group.number}. {count(group.size, 'message')}{keywords}; nearest intent {group.nearest}")
        yield from (printable(f"     {quoted(text, 72)}") for text in list(group.texts)[:_TYPICAL])
    if len(real) > _GROUPS_SHOWN:
        yield f"--format csv has the other {len(real) - _GROUPS_SHOWN:,}."


def _as_json(groups: list[MessageGroup], messages: list[str]) -> Iterator[str]:
    """In the file's order."""
    of_text = {text: group for group in groups for text in group.texts}
    for text in messages:
        if group := of_text.get(text):
            about = {"size": group.size, "keywords": group.keywords, "nearest": group.nearest} if group.number else {}
            yield json.dumps({"text": text, "group": group.number} | about)


def _as_csv(groups: list[MessageGroup], messages: list[str]) -> Iterator[str]:
    """With an empty column of labels to fill in."""
    yield "text,label,group,times,keywords,nearest"
    for group in groups:
        for text, times in group.texts.items():
            about = (" ".join(group.keywords), group.nearest) if group.number else ("", "")
            yield csv_line([text, "", group.number or "", times, *about])


GROUP_FORMATS: dict[str, Callable[[list[MessageGroup], list[str]], Iterator[str]]] = {
    "text": _as_text,
    "jsonl": _as_json,
    "csv": _as_csv,
}
