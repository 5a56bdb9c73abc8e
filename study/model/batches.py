"""Batches of texts that take about the same time and memory, however long each text is.

A message may be judged in many parts, and a longer one has more of them. So bytes are counted, and not texts.
"""

from collections.abc import Iterable, Iterator

# The shortest text still has a row of features, and a prediction.
_LEAST_SIZE = 32


def size_of(text: str) -> int:
    """Return a text's bytes in UTF-8, which follow its tokens in any script better than its characters do."""
    return max(len(text.encode(errors="replace")), _LEAST_SIZE)


def in_batches(texts: Iterable[str], most_size: int) -> Iterator[list[str]]:
    """Yield the texts in order, in batches of up to `most_size` bytes. A larger text stands alone."""
    batch: list[str] = []
    size = 0
    for text in texts:
        text_size = size_of(text)
        if batch and size + text_size > most_size:
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += text_size
    if batch:
        yield batch
