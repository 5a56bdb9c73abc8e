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
    return " ".join(_PUNCTUATION.sub(" ", as_name(text)).split()) or text


def spell_labels_alike(splits: RowsBySplit, kept: Collection[str]) -> Iterator[str]:
    """Spellings of one label are one intent. The training file's commonest spelling names it."""
    uses = Counter((split != "train" or row.added > 0, row.label) for split, rows in splits.items() for row in rows)
    ranked = (label for _, label in sorted(uses, key=lambda use: (use[0], -uses[use], use[1] or "")))
    keys = {label: label_key(label) for label in ranked if label and label not in kept}
    first = {key: label for label, key in reversed(keys.items())}
    if new := {label: first[key] for label, key in keys.items() if label != first[key]}:
        for split, rows in splits.items():
            splits[split] = [row._replace(label=new[row.label]) if row.label in new else row for row in rows]
        pairs = first_few([f"{quoted(old)} as {quoted(label)}" for old, label in new.items()])
        yield f"Spellings of one label are one intent: {pairs}. --keep-intent keeps one apart."


def apply_corrections(splits: RowsBySplit) -> Iterator[str]:
    """Every copy of an added text takes the label that was added last. A given test file stays as it is."""
    newest, changed = {same_text(row.text): row.label for row in splits.get("train", []) if row.added}, []
    for rows in (splits.get(split, []) for split in ("train", "dev") if newest):
        for place, row in enumerate(rows):
            if (label := newest.get(same_text(row.text), row.label)) != row.label:
                changed.append(f"{quoted(row.text, 30)} from {_shown(row.label)} to {_shown(label)}")
                rows[place] = row._replace(label=label)
    if changed:
        yield f"--add changes the label of {count(len(changed), 'earlier row')}: {first_few(changed, 3)}."


def drop_contradictions(splits: RowsBySplit) -> Iterator[str]:
    """A model can't both learn a sentence and learn to reject it."""
    train = splits.get("train", [])
    if not (marked := {same_text(row.text) for row in train if row.label is None}):
        return
    intent_of = {key: row.label for row in train if row.label and (key := same_text(row.text)) in marked}
    if lost := {
        row: intent_of[key] for row in train if row.label is None and (key := same_text(row.text)) in intent_of
    }:
        splits["train"] = [row for row in train if row not in lost]
        shown = first_few([f"{row.number} ({quoted(row.text, 30)}, under {intent})" for row, intent in lost.items()], 3)
        yield f"Left out: {count(len(lost), 'out-of-scope row')} whose text is under an intent too: row {shown}."


def mark_untrained_dev_rows(splits: RowsBySplit) -> Iterator[str]:
    """They are real unknowns, so they can set the threshold and score a search."""
    intents, untrained = {row.label for row in splits.get("train", [])} | {None}, set()
    for place, row in enumerate(splits.get("dev", [])):
        if row.label not in intents:
            untrained.add(str(row.label))
            splits["dev"][place] = row._replace(label=None)
    if untrained:
        yield f"Dev rows count as out of scope where train lacks their intent: {first_few(sorted(untrained))}."


def _shown(label: str | None) -> str:
    return label or "out of scope"
