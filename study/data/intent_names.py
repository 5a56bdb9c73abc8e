"""An intent's name as one more sentence to learn from, as in "card declined" for `card_declined`."""

import re
from collections.abc import Iterable

from study.data.dataset import Row
from study.data.relabelling import same_text

NAME_MARK = "name"
"""A model holds a name's features in a row that has no text, and has this in place of a fingerprint."""

_SEPARATOR = re.compile(r"[\s_./:#|-]+|(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])")
_HASH = re.compile(r"(?=[a-f]*\d)[\da-f]{8}", re.IGNORECASE)
_EMPTY_WORDS = frozenset(
    [
        "action",
        "answer",
        "cat",
        "category",
        "class",
        "cluster",
        "faq",
        "group",
        "intent",
        "item",
        "label",
        "node",
        "question",
        "rule",
        "topic",
    ]
)
_FEWEST_LETTERS = 3


def name_as_text(intent: str) -> str:
    """Return the words of an intent's name, or "" if they say nothing, as in `intent_17`."""
    if _HASH.search(intent):
        return ""
    words = [word.lower() for word in _SEPARATOR.split(intent) if word and not word.isdigit()]
    # A word of another script may have only two characters.
    telling = [word for word in words if len(word) >= _FEWEST_LETTERS or not word.isascii()]
    return "" if _EMPTY_WORDS.issuperset(telling) else " ".join(words)


def name_rows(intents: Iterable[str], rows: Iterable[Row] = ()) -> list[Row]:
    """Return a row for each name that says something which no other name and none of these rows says."""
    intents_by_text: dict[str, list[str]] = {}
    for intent in intents:
        intents_by_text.setdefault(name_as_text(intent), []).append(intent)
    taken = {same_text(row.text) for row in rows}
    return [
        Row(text, named[0])
        for text, named in intents_by_text.items()
        if text and len(named) == 1 and same_text(text) not in taken
    ]


def is_name(row: Row) -> bool:
    """Say whether one of a model's rows stands for its intent's name."""
    return row.fingerprint == NAME_MARK
