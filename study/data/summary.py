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
    """The rows of each intent, and under None all that a run treats as out of scope."""
    intents = set(dataset.intents)
    return Counter(row.label if row.label in intents else None for _, rows in dataset.splits() for row in rows)


def summarise(dataset: Dataset, tokenizer: TextTokenizer, emoji: bool = False, all_rows: bool = False) -> list[str]:
    sizes = label_sizes(dataset)
    smallest = sorted(dataset.intents, key=sizes.__getitem__)[:5]
    splits = ", ".join(f"{len(rows):,} {split}" for split, rows in dataset.splits())
    made = f"; {' and '.join(dataset.made)} cut from the training file" if dataset.made else ""
    if all_rows:
        tested = 0 if "test" in dataset.made else len(dataset.test)
        splits, made = f"{sizes.total() - tested:,} train, {tested:,} test" if tested else "all to learn from", ""
    return [
        f"{dataset.name}: {count(sizes.total(), 'row')} ({splits}{made}), "
        f"{count(len(dataset.intents), 'intent')}, {sizes[None]:,} out of scope.",
        f"Smallest intents: {', '.join(f'{name} ({sizes[name]})' for name in smallest)}.",
        *(f"Warning: {warning}" for warning in data_warnings(dataset, tokenizer, emoji)),
    ]


def data_warnings(dataset: Dataset, tokenizer: TextTokenizer | None, emoji: bool) -> Iterator[str]:
    placed = [(_place(dataset, split, row), row) for split, rows in dataset.splits() for row in rows]
    yield from _label_warnings(dataset, placed)
    yield from _token_warnings(placed, tokenizer, emoji) if tokenizer else ()


def _place(dataset: Dataset, split: str, row: Row) -> str:
    if row.added:
        return f"{row.number} of added file {row.added}"
    return f"{row.number}" if split in ("train", *dataset.made) else f"{row.number} of {split}"


def _label_warnings(dataset: Dataset, placed: list[tuple[str, Row]]) -> Iterator[str]:
    by_text: dict[str, dict[str | None, tuple[str, Row]]] = defaultdict(dict)
    for place, row in placed:
        by_text[same_text(row.text)].setdefault(row.label, (place, row))
    conflicts = [list(labels.values()) for labels in by_text.values() if len(labels) > 1]
    for uses in conflicts[:5]:
        where = " and ".join(f"{row.label or 'out of scope'} (row {place})" for place, row in uses)
        yield f"{quoted(uses[0][1].text)} is under {where}."
    if len(conflicts) > 5:
        yield f"{count(len(conflicts) - 5, 'more sentence')} stand under two labels."

    if untrained := sorted({row.label for _, row in placed if row.label} - set(dataset.intents)):
        yield f"Labels with no training row count as unknown in the test: {first_few(untrained)}."


def _token_warnings(placed: list[tuple[str, Row]], tokenizer: TextTokenizer, emoji: bool) -> Iterator[str]:
    cut: list[str] = []
    unread: list[str] = []
    for start in range(0, len(placed), 10_000):
        part = placed[start : start + 10_000]
        places, texts = [place for place, _ in part], [with_emoji_named(r.text) if emoji else r.text for _, r in part]
        cut += compress(places, tokenizer.truncated(texts))
        unread += compress(places, unreadable(texts, tokenizer))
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
