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
from study.model.streaming.lines import csv_line
from study.text import count, printable, quoted
from trainers.common.blas import limiting_blas
from trainers.errors import BadInput

_KEYWORDS = 5
_TYPICAL = 3
_GROUPS_SHOWN = 50


@dataclass(frozen=True)
class MessageGroup:
    """This is a group of messages that are alike, with the known intent that is nearest to most of them."""

    number: int | None
    """Groups are numbered from 1, by size. The messages that are in no group have None."""
    texts: dict[str, int]
    """This says how often each text came. The most typical is first."""
    keywords: list[str]
    nearest: str

    @property
    def size(self) -> int:
        return sum(self.texts.values())


def discover(model: Model, messages: list[str], groups: int | None, everything: bool) -> list[MessageGroup]:
    """Group the messages that the model rejects, or all with `everything`. Return the groups, the largest first.

    `groups` fixes their number. Without it, the messages that fit no group come last.
    """
    times = Counter(messages)
    nearest: dict[str, str] = {}
    distinct = sorted(text for text in times if text.strip())
    random.Random(0).shuffle(distinct)

    def features() -> Iterator[np.ndarray]:
        """Yield the vectors of the messages to group, part by part, and note each one's nearest intent."""
        for predictions, vectors in model.predict_in_parts(distinct):
            taken = [row for row, prediction in enumerate(predictions) if everything or prediction.intent is None]
            nearest.update((predictions[row].text, predictions[row].nearest) for row in taken)
            yield vectors[taken]

    with limiting_blas(model.threads):
        vectors = narrowed(features())
    if groups and groups > len(vectors):
        which = "different messages" if everything else "different rejected messages"
        raise BadInput(f"There are {len(vectors):,} {which}, too few for {groups} groups. Lower --groups.")
    texts = list(nearest)
    cluster_of_text = grouped(vectors, groups)
    everywhere = _words(texts)
    sizes = Counter(np.repeat(cluster_of_text, [times[text] for text in texts]).tolist())
    by_size = sorted(sizes, key=lambda cluster: (cluster == NO_GROUP, -sizes[cluster], cluster))
    message_groups = []
    for number, cluster in enumerate(by_size, 1):
        rows = np.flatnonzero(cluster_of_text == cluster)
        member_vectors = vectors[rows]
        most_typical_first = np.argsort(-member_vectors @ member_vectors.mean(0), kind="stable")
        members = [texts[row] for row in rows[most_typical_first]]
        counts = {text: times[text] for text in members}
        intent = Counter(nearest[text] for text in members).most_common(1)[0][0]
        if cluster == NO_GROUP:
            message_groups.append(MessageGroup(None, counts, [], intent))
        else:
            message_groups.append(MessageGroup(number, counts, _keywords(_words(members), everywhere), intent))
    return message_groups


def _words(texts: list[str]) -> Counter[str]:
    """Count the texts that each word is in."""
    return Counter(word for text in texts for word in sorted(set(re.findall(r"[^\W\d_]{2,30}", text.lower()))))


def _keywords(in_group: Counter[str], everywhere: Counter[str]) -> list[str]:
    """Return the few words that are frequent in a group, and that occur mostly there."""
    telling = (word for word in in_group if word not in ENGLISH_STOP_WORDS and in_group[word] > 1)
    return sorted(telling, key=lambda word: -(in_group[word] ** 2) / everywhere[word])[:_KEYWORDS]


def _as_text(groups: list[MessageGroup], messages: list[str]) -> Iterator[str]:
    """Yield lines for the terminal, with each group's size, keywords and most typical messages."""
    real = [group for group in groups if group.number]
    taken = sum(group.size for group in groups)
    loose = sum(group.size for group in groups if not group.number)
    yield f"{count(len(real), 'group')} among {taken:,} of {count(len(messages), 'message')}. {loose:,} are in none."
    for group in real[:_GROUPS_SHOWN]:
        keywords = f" about {', '.join(group.keywords)}" if group.keywords else ""
        yield printable(f"{group.number}. {count(group.size, 'message')}{keywords}; nearest intent {group.nearest}")
        yield from (printable(f"     {quoted(text, 72)}") for text in list(group.texts)[:_TYPICAL])
    if len(real) > _GROUPS_SHOWN:
        yield f"--format csv has the other {len(real) - _GROUPS_SHOWN:,}."


def _as_json(groups: list[MessageGroup], messages: list[str]) -> Iterator[str]:
    """Yield a line of JSON for each message that was considered, with its group, in the file's order."""
    of_text = {text: group for group in groups for text in group.texts}
    for text in messages:
        if group := of_text.get(text):
            about = {"size": group.size, "keywords": group.keywords, "nearest": group.nearest} if group.number else {}
            yield json.dumps({"text": text, "group": group.number} | about)


def _as_csv(groups: list[MessageGroup], messages: list[str]) -> Iterator[str]:
    """Yield a line of CSV for each different message, group by group, with an empty label to fill in."""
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
