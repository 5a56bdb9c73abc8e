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
    """Return a key that is equal for texts that differ only in case, spacing, punctuation and symbols."""
    word_pattern = r"\w+" if text.isascii() else _word_with_marks()
    words = re.findall(word_pattern, text.casefold())
    return " ".join(words) or text


@cache
def _word_with_marks() -> re.Pattern[str]:
    """Build a pattern for a word together with its vowel and tone marks, which tell words apart and \\w leaves out."""
    # Variation selectors only choose a glyph.
    characters = (chr(code) for code in range(0x1F000) if not 0xFE00 <= code <= 0xFE0F)
    marks = "".join(character for character in characters if unicodedata.category(character).startswith("M"))
    return re.compile(rf"\w[\w{marks}]*")


def cut_splits(rows: list[Row], wanted: tuple[str, ...]) -> dict[str, list[Row]]:
    """Divide the rows among `train` and the `wanted` splits. Keep copies and near copies of a sentence on one side.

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
    for label, label_keys in keys_of.items():
        # Sorted, so that the order of a file's rows doesn't decide which are held out.
        distinct_keys = sorted(set(label_keys))
        groups = held_together(distinct_keys)
        total = len(groups)
        # A sentence under two labels can't be right under both, so it tests nothing.
        groups = [group for group in groups if label is None or all(len(labels_of[key]) == 1 for key in group)]
        random.Random(0).shuffle(groups)
        if label is None:
            sides = ("dev", "test") if "test" in wanted else ("dev",)
            for index, group in enumerate(groups):
                for key in group:
                    side_of[None, key] = sides[index % len(sides)]
            continue
        for side in wanted:
            if total >= _FEWEST_GROUPS[side]:
                for key in _take(groups, HELD_SHARE * len(distinct_keys)):
                    side_of[label, key] = side

    splits: dict[str, list[Row]] = {side: [] for side in ("train", "dev", *wanted)}
    for key, row in zip(keys, rows, strict=True):
        splits[side_of.get((row.label, key), "train")].append(row)
    return splits


def _take(groups: list[list[str]], wanted: float) -> list[str]:
    """Remove and return about `wanted` sentences from `groups`. Take whole groups, and always leave one."""
    taken: list[str] = []
    for index in reversed(range(len(groups))):
        if len(groups) > 1 and len(taken) + len(groups[index]) / 2 <= max(wanted, 1):
            taken += groups.pop(index)
    return taken


def held_together(keys: list[str]) -> list[list[str]]:
    """Group an intent's copy keys into those that must be held out together.

    These are near copies. If that gives too few groups to spare one, they are twins, or failing that single keys.
    """
    groups = near_copies(keys)
    if len(groups) >= _FEWEST_GROUPS["dev"]:
        return groups
    keys = [key for group in groups for key in group]
    groups = twins(keys)
    if len(groups) >= _FEWEST_GROUPS["dev"]:
        return groups
    return [[key] for key in keys]


def near_copies(keys: list[str]) -> list[list[str]]:
    """Group copy keys that share half their words.

    Twins stay together, and join the first group whose first sentence is like theirs.
    """
    frequency = Counter(word for key in keys for word in set(key.split()))
    groups: list[tuple[set[str], list[str]]] = []
    groups_with_word: dict[str, list[int]] = defaultdict(list)
    group_of_key: dict[str, int] = {}
    for first, *others in twins(keys):
        words = set(first.split())
        # Two sentences that share half their words have one of their rarer halves in common.
        rarer = sorted(words, key=lambda word: (frequency[word], word))[: len(words) // 2 + 1]
        candidates: set[int] = set()
        for word in rarer:
            if len(candidates) < _MOST_COMPARISONS:
                candidates.update(groups_with_word[word][-_MOST_COMPARISONS:])
        alike = (i for i in sorted(candidates) if len(words & groups[i][0]) >= _NEAR_COPY * len(words | groups[i][0]))
        group_index = next(alike, None)
        if group_index is None:
            group_index = len(groups)
            groups.append((words, []))
            for word in rarer:
                groups_with_word[word].append(group_index)
        group_of_key |= dict.fromkeys([first, *others], group_index)
    for key in keys:
        _, members = groups[group_of_key[key]]
        members.append(key)
    return [members for _, members in groups]


def twins(keys: list[str]) -> list[list[str]]:
    """Group keys that are the same but for a first word or a last one, such as "hi" or "please"."""
    # A key's stems are the key itself, the key without its first word, and the key without its last.
    stems_of = {key: (key, key.partition(" ")[2], key.rpartition(" ")[0]) for key in keys}
    uses = Counter(stem for stems in stems_of.values() for stem in stems if " " in stem)
    groups = defaultdict(list)
    for key, stems in stems_of.items():
        # One stem for each key, or templates would chain all into one group.
        shared_stem = next((stem for stem in stems if uses[stem] > 1), key)
        groups[shared_stem].append(key)
    return list(groups.values())
