"""How much of a user's data is read. Beyond these, a file is refused before it takes much time or memory."""

from collections.abc import Iterable, Iterator

from study.data.dataset import Row
from trainers.errors import BadInput

MOST_BYTES = 200_000_000
MOST_ROWS = 1_000_000
MOST_CHARACTERS = 100_000
MOST_INTENTS = 5_000


class TooLarge(BadInput):
    """A file has more bytes or rows than are read at once."""


def refuse_beyond_the_limit(size: int, what: str) -> None:
    """Refuse a size in bytes that is over the limit, with a message that begins with `what`."""
    if size > MOST_BYTES:
        raise TooLarge(f"{what} {size / 1e6:,.0f} MB or more, and the limit is {MOST_BYTES / 1e6:.0f}. Take a sample.")


def within_limits(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows, and refuse them as soon as they are too many or too large."""
    size = 0
    for number, row in enumerate(rows, 1):
        if number > MOST_ROWS:
            raise TooLarge(f"It has over {MOST_ROWS:,} rows, which is the limit. Take a sample.")
        size += len(row.text) + len(row.label or "")
        refuse_beyond_the_limit(size, "Its texts come to")
        yield row
