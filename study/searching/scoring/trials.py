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
    """A trial scores one proposal of a search, fold by fold."""

    search: Search
    number: int
    proposal: Proposal
    predict_ms: float | None = None
    """This is its time to predict one text, if its architecture has been timed."""
    done: tuple["FoldResult", ...] = ()
    """It has already run these folds, on a worker that is gone."""

    def __str__(self) -> str:
        return f"Trial {self.number} of the {self.search}"


@dataclass(frozen=True)
class Standing:
    """A standing is a trial's best boundary on all its folds so far, with its scores."""

    ranking: float
    """Trials are compared by this score."""
    value: float | None
    """This is the search's metric at the tuned threshold, or None if there are too few rows for one."""
    boundary: dict[str, Any]
    """It has the searched settings of the boundary, and the threshold."""
    start: dict[str, Any]
    """It has the same for the starting recipe's boundary."""
    boundaries: dict[str, list[Any]]
    """At the end of a round, it has all boundaries tried: a column for each setting, and their `ranking`."""


@dataclass(frozen=True)
class FoldResult:
    """A worker sends this back after each fold of a trial."""

    fold: int
    standing: Standing
    columns: Record
    """They say where the trial ran, and for how long so far."""
    judged: tuple[JudgedCandidates, ...] = ()
    """These are the fold's answers at each place. With them, another worker can go on."""


@dataclass(frozen=True)
class FreshFold:
    """This is one fold of the confirmation. It scores one side, or both if they have the same features."""

    search: Search
    sides: dict[str, Settings]
    fold: int

    def __str__(self) -> str:
        return f"Fresh fold {self.fold + 1} of the {self.search}"
