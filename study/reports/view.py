"""What a reader has asked a report's tables to show."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class View:
    """A view has the options that change what tables show of the same runs."""

    scores: Sequence[str] = ()
    """If it is empty, each table has its usual scores."""
    against: str | None = None
    published: bool = False
    details: bool = True
    """If false, a report has only its scores, and only the notes that are needed to read them."""
    spread: bool = True

    @property
    def shows_differences(self) -> bool:
        """Tell whether a table of differences follows each table of scores."""
        return self.details or self.against is not None
