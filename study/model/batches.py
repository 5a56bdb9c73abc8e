"""Batches of texts that take about the same time and memory, however long each text is.

A message may be judged in many parts, and a longer one has more of them. So bytes are counted, and not texts.
"""

from collections.abc import Iterable, Iterator

# The shortest text still has a row of features, and a prediction.
_LEAST_SIZE = 32


def size_of(text: str) -> int:
    """Give its bytes in UTF-8, which follow its tokens in any script better than its characters do."""
    return max(len(text.encode(errors="replace")), _LEAST_SIZE)


def in_batches(texts: Iterable[str], most_size: int) -> Iterator[list[str]]:
    """Yield the texts in order. A text that is larger than a batch may be stands alone."""
    batch: list[str] = []
    size = 0
    for text in texts:
        own_size = size_of(text)
        if batch and size + own_size > most_size:
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += own_size
    if batch:
        yield batch
