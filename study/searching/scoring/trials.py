"""What passes between a search and whoever evaluates for it."""

from dataclasses import dataclass
from typing import Any

from search_spaces.tree import Proposal
from study.searching.definition.search import Search
from study.searching.scoring.scorer import JudgedCandidates
from study.store.reader import Record
from trainers.settings import Settings


@dataclass(frozen=True)
class Trial:
    search: Search
    number: int
    proposal: Proposal
    predict_ms: float | None = None
    """If its architecture has been timed."""
    done: tuple["FoldResult", ...] = ()
    """The folds that it ran on a worker that is gone."""

    def __str__(self) -> str:
        return f"Trial {self.number} of the {self.search}"


@dataclass(frozen=True)
class Standing:
    """A trial's best boundary on all its folds so far."""

    ranking: float
    value: float | None
    boundary: dict[str, Any]
    """The searched settings, and the threshold."""
    start: dict[str, Any]
    """The same for the starting recipe's boundary."""
    boundaries: dict[str, list[Any]]
    """All that it tried: a column for each setting, and their `ranking`. Only at the end of a round of folds."""


@dataclass(frozen=True)
class FoldResult:
    fold: int
    standing: Standing
    columns: Record
    """Where the trial ran, and for how long so far."""
    judged: tuple[JudgedCandidates, ...] = ()
    """For each place. With these, another worker can go on."""


@dataclass(frozen=True)
class FreshFold:
    """One fold of the confirmation, for the starting recipe, its contender, or both if they have the same features."""

    search: Search
    sides: dict[str, Settings]
    fold: int

    def __str__(self) -> str:
        return f"Fresh fold {self.fold + 1} of the {self.search}"
