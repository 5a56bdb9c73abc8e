"""Making the labels of a user's files agree. Each step changes the splits that it is given, and says what it did."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from study.data.dataset import Row
from study.data.readers.spelling import as_name, label_key
from study.text import count, first_few, quoted

RowsBySplit = dict[str, list[Row]]

# A person leaves these out or puts them in, and asks for the same thing. A symbol or an emoji may change that.
_PUNCTUATION = re.compile("[.,;:!?'\"’“”¿¡…。、，！？]")


def same_text(text: str) -> str:
    """Return a key that is equal for texts that differ only in case, spacing and plain punctuation."""
    return " ".join(_PUNCTUATION.sub(" ", as_name(text)).split()) or text


def spell_labels_alike(splits: RowsBySplit, kept: Collection[str]) -> Iterator[str]:
    """Give all spellings of a label the one that is commonest in the training file, and yield a warning.

    The labels in `kept` stay as they are.
    """
    uses: Counter[tuple[bool, str]] = Counter()
    for split, rows in splits.items():
        for row in rows:
            if row.label and row.label not in kept:
                is_elsewhere = split != "train" or row.added > 0
                uses[is_elsewhere, row.label] += 1
    ranked = sorted((is_elsewhere, -times, label) for (is_elsewhere, label), times in uses.items())
    spelling_of_key: dict[str, str] = {}
    respelt: dict[str, str] = {}
    for _, _, label in ranked:
        spelling = spelling_of_key.setdefault(label_key(label), label)
        if spelling != label:
            respelt[label] = spelling
    if not respelt:
        return
    for split, rows in splits.items():
        splits[split] = [row._replace(label=respelt[row.label]) if row.label in respelt else row for row in rows]
    pairs = first_few([f"{quoted(old)} as {quoted(new)}" for old, new in respelt.items()])
    yield f"Spellings of one label are one intent: {pairs}. --keep-intent keeps one apart."


def apply_corrections(splits: RowsBySplit) -> Iterator[str]:
    """Give each train and dev copy of an added text the label that was added last, and yield a warning."""
    newest_label = {same_text(row.text): row.label for row in splits.get("train", []) if row.added}
    if not newest_label:
        return
    changed = []
    for split in ("train", "dev"):
        rows = splits.get(split, [])
        for index, row in enumerate(rows):
            label = newest_label.get(same_text(row.text), row.label)
            if label != row.label:
                changed.append(f"{quoted(row.text, 30)} from {_shown(row.label)} to {_shown(label)}")
                rows[index] = row._replace(label=label)
    if changed:
        yield f"--add changes the label of {count(len(changed), 'earlier row')}: {first_few(changed, 3)}."


def drop_contradictions(splits: RowsBySplit) -> Iterator[str]:
    """Drop the out-of-scope training rows whose text is under an intent too, and yield a warning.

    A model can't both learn a sentence and learn to reject it.
    """
    train = splits.get("train", [])
    marked_keys = {row: same_text(row.text) for row in train if row.label is None}
    if not marked_keys:
        return
    intent_of = {same_text(row.text): row.label for row in train if row.label}
    lost = {row: intent_of[key] for row, key in marked_keys.items() if key in intent_of}
    if lost:
        splits["train"] = [row for row in train if row not in lost]
        shown = first_few([f"{row.number} ({quoted(row.text, 30)}, under {intent})" for row, intent in lost.items()], 3)
        yield f"Left out: {count(len(lost), 'out-of-scope row')} whose text is under an intent too: row {shown}."


def mark_untrained_dev_rows(splits: RowsBySplit) -> Iterator[str]:
    """Mark the dev rows whose intent is not in train as out of scope, and yield a warning.

    They are real unknowns, so they can set the threshold and score a search.
    """
    trained_labels = {row.label for row in splits.get("train", [])}
    untrained = set()
    for index, row in enumerate(splits.get("dev", [])):
        if row.label is not None and row.label not in trained_labels:
            untrained.add(row.label)
            splits["dev"][index] = row._replace(label=None)
    if untrained:
        yield f"Dev rows count as out of scope where train lacks their intent: {first_few(sorted(untrained))}."


def _shown(label: str | None) -> str:
    """Name a label for a message."""
    return label or "out of scope"
