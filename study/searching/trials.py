"""What passes between a search and whoever evaluates its trials."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from study.plan.searches import Search
from study.store.reader import Record


@dataclass(frozen=True)
class Trial:
    search: Search
    number: int
    proposal: dict[str, Any]


@dataclass(frozen=True)
class FoldResult:
    fold: int
    tallies: np.ndarray
    """One for each of the search's boundary candidates, over the intents of all folds."""
    columns: Record
    """Where the trial ran, and for how long so far."""
