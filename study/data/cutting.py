"""Cutting dev and test rows from a training file, intent by intent."""

import random
import re
import unicodedata
from collections import Counter, defaultdict
from functools import cache

from study.data.dataset import Row

HELD_SHARE = 0.15
# An intent gives up a sentence to a split only if it has this many that differ.
_FEWEST_GROUPS = {"dev": 3, "test": 5}
# Two sentences are near copies if this share of the words that either has is in both.
_NEAR_COPY = 0.5
# Each sentence is compared with about this many groups at most, which keeps a huge intent quick.
_MOST_COMPARISONS = 300


def copy_key(text: str) -> str:
    """Equal for texts that differ only in case, spacing, punctuation and symbols."""
    return " ".join(re.findall(r"\w+" if text.isascii() else _word_with_marks(), text.casefold())) or text


@cache
def _word_with_marks() -> re.Pattern[str]:
    """Vowel and tone marks tell words apart, and \\w has none of them. Variation selectors only choose a glyph."""
    marks = (chr(code) for code in range(0x1F000) if not 0xFE00 <= code <= 0xFE0F)
    return re.compile(rf"\w[\w{''.join(mark for mark in marks if unicodedata.category(mark).startswith('M'))}]*")


def cut_splits(rows: list[Row], wanted: tuple[str, ...]) -> dict[str, list[Row]]:
    """`train` and the `wanted` splits. Copies and near copies of a sentence stay on one side.

    Bots' sentences are often one sentence with a word changed. Split at random, dev would look much
    closer to train than any live message is, and every threshold set on it would be too tight.
    """
    keys = [copy_key(row.text) for row in rows]
    labels_of: dict[str, set[str | None]] = defaultdict(set)
    keys_of: dict[str | None, list[str]] = defaultdict(list)
    for key, row in zip(keys, rows, strict=True):
        labels_of[key].add(row.label)
        keys_of[row.label].append(key)

    side_of: dict[tuple[str | None, str], str] = {}
    for label, own in keys_of.items():
        # Sorted, so that the order of a file's rows doesn't decide which are held out.
        groups = held_together(sorted(set(own)))
        total = len(groups)
        # A sentence under two labels can't be right under both, so it tests nothing.
        groups = [group for group in groups if label is None or all(len(labels_of[key]) == 1 for key in group)]
        random.Random(0).shuffle(groups)
        if label is None:
            sides = ("dev", "test") if "test" in wanted else ("dev",)
            side_of |= {(None, key): sides[i % len(sides)] for i, group in enumerate(groups) for key in group}
            continue
        for side in wanted:
            if total >= _FEWEST_GROUPS[side]:
                side_of |= {(label, key): side for key in _take(groups, HELD_SHARE * len(set(own)))}

    splits: dict[str, list[Row]] = {side: [] for side in ("train", "dev", *wanted)}
    for key, row in zip(keys, rows, strict=True):
        splits[side_of.get((row.label, key), "train")].append(row)
    return splits


def _take(groups: list[list[str]], wanted: float) -> list[str]:
    """Remove about this many sentences from `groups`, in whole groups, and never the last group."""
    taken: list[str] = []
    for index in reversed(range(len(groups))):
        if len(groups) > 1 and len(taken) + len(groups[index]) / 2 <= max(wanted, 1):
            taken += groups.pop(index)
    return taken


def held_together(keys: list[str]) -> list[list[str]]:
    """Near copies. An intent whose sentences are too alike to spare such a group must spare smaller ones."""
    if len(groups := near_copies(keys)) >= _FEWEST_GROUPS["dev"]:
        return groups
    keys = [key for group in groups for key in group]
    return groups if len(groups := twins(keys)) >= _FEWEST_GROUPS["dev"] else [[key] for key in keys]


def near_copies(keys: list[str]) -> list[list[str]]:
    """Groups of these copy keys. Each joins its twins' group, or else the first whose first sentence is like it."""
    frequency = Counter(word for key in keys for word in set(key.split()))
    groups: list[tuple[set[str], list[str]]] = []
    with_word: dict[str, list[int]] = defaultdict(list)
    places: dict[str, int] = {}
    for first, *others in twins(keys):
        words = set(first.split())
        # Two sentences that share half their words have one of their rarer halves in common.
        rarer = sorted(words, key=lambda word: (frequency[word], word))[: len(words) // 2 + 1]
        candidates: set[int] = set()
        for word in rarer:
            candidates.update(with_word[word][-_MOST_COMPARISONS:] if len(candidates) < _MOST_COMPARISONS else ())
        alike = (i for i in sorted(candidates) if len(words & groups[i][0]) >= _NEAR_COPY * len(words | groups[i][0]))
        if (place := next(alike, len(groups))) == len(groups):
            groups.append((words, []))
            for word in rarer:
                with_word[word].append(place)
        places |= dict.fromkeys([first, *others], place)
    for key in keys:
        groups[places[key]][1].append(key)
    return [members for _, members in groups]


def twins(keys: list[str]) -> list[list[str]]:
    """Groups of keys that are the same but for a first word or a last one, as with "hi" and "please"."""
    stems = {key: (key, key.partition(" ")[2], key.rpartition(" ")[0]) for key in keys}
    uses = Counter(stem for own in stems.values() for stem in own if " " in stem)
    groups = defaultdict(list)
    for key, (whole, tail, head) in stems.items():
        # One stem for each key, or templates would chain all into one group.
        groups[next((stem for stem in (whole, tail, head) if uses[stem] > 1), key)].append(key)
    return list(groups.values())
