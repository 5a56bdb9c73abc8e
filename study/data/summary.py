"""What a user should know about their data before training starts."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import compress

from study.data.dataset import Dataset, Row
from study.data.readability import MULTILINGUAL_MODEL, unreadable
from study.data.relabelling import same_text
from study.text import count, first_few, quoted
from trainers.pretrained.tokenizing import TextTokenizer
from trainers.views.spelling import with_emoji_named


def label_sizes(dataset: Dataset) -> Counter[str | None]:
    """Count the rows of each intent. Count under None all rows that a run treats as out of scope."""
    intents = set(dataset.intents)
    return Counter(row.label if row.label in intents else None for _, rows in dataset.splits() for row in rows)


def summarise(dataset: Dataset, tokenizer: TextTokenizer, emoji: bool = False, all_rows: bool = False) -> list[str]:
    """Return the lines that give a dataset's sizes and warnings before a run."""
    sizes = label_sizes(dataset)
    smallest = sorted(dataset.intents, key=sizes.__getitem__)[:5]
    splits = ", ".join(f"{len(rows):,} {split}" for split, rows in dataset.splits())
    made = f"; {' and '.join(dataset.made)} cut from the training file" if dataset.made else ""
    if all_rows:
        tested = 0 if "test" in dataset.made else len(dataset.test)
        splits = f"{sizes.total() - tested:,} train, {tested:,} test" if tested else "all to learn from"
        made = ""
    return [
        f"{dataset.name}: {count(sizes.total(), 'row')} ({splits}{made}), "
        f"{count(len(dataset.intents), 'intent')}, {sizes[None]:,} out of scope.",
        f"Smallest intents: {', '.join(f'{name} ({sizes[name]})' for name in smallest)}.",
        *(f"Warning: {warning}" for warning in data_warnings(dataset, tokenizer, emoji)),
    ]


def data_warnings(dataset: Dataset, tokenizer: TextTokenizer | None, emoji: bool) -> Iterator[str]:
    """Yield warnings about doubtful labels and, given a tokenizer, about texts that it cuts or cannot read."""
    located = [(_location(dataset, split, row), row) for split, rows in dataset.splits() for row in rows]
    yield from _label_warnings(dataset, located)
    if tokenizer:
        yield from _token_warnings(located, tokenizer, emoji)


def _location(dataset: Dataset, split: str, row: Row) -> str:
    """Say where the user finds a row, such as "12 of test"."""
    if row.added:
        return f"{row.number} of added file {row.added}"
    return f"{row.number}" if split in ("train", *dataset.made) else f"{row.number} of {split}"


def _label_warnings(dataset: Dataset, located: list[tuple[str, Row]]) -> Iterator[str]:
    """Yield warnings about texts that have two labels, and labels that have no training row."""
    by_text: dict[str, dict[str | None, tuple[str, Row]]] = defaultdict(dict)
    for location, row in located:
        by_text[same_text(row.text)].setdefault(row.label, (location, row))
    conflicts = [list(labels.values()) for labels in by_text.values() if len(labels) > 1]
    for uses in conflicts[:5]:
        where = " and ".join(f"{row.label or 'out of scope'} (row {location})" for location, row in uses)
        yield f"{quoted(uses[0][1].text)} is under {where}."
    if len(conflicts) > 5:
        yield f"{count(len(conflicts) - 5, 'more sentence')} stand under two labels."

    if untrained := sorted({row.label for _, row in located if row.label} - set(dataset.intents)):
        yield f"Labels with no training row count as unknown in the test: {first_few(untrained)}."


def _token_warnings(located: list[tuple[str, Row]], tokenizer: TextTokenizer, emoji: bool) -> Iterator[str]:
    """Yield warnings about texts that the tokenizer cuts short, or cannot read as words."""
    cut: list[str] = []
    unread: list[str] = []
    for start in range(0, len(located), 10_000):
        batch = located[start : start + 10_000]
        locations = [location for location, _ in batch]
        texts = [with_emoji_named(row.text) if emoji else row.text for _, row in batch]
        cut += compress(locations, tokenizer.truncated(texts))
        unread += compress(locations, unreadable(texts, tokenizer))
    if cut:
        yield (
            f"{count(len(cut), 'text')} will be cut at {tokenizer.max_length} tokens (row {first_few(cut)}). "
            "--set encoder.max_length=N changes that."
        )
    if unread:
        yield (
            f"This model's tokenizer can't read {count(len(unread), 'text')} as words "
            f"(row {first_few(unread)}). For other languages, try --model {MULTILINGUAL_MODEL}."
        )
