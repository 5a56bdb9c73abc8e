"""Runs and trials that two studies hold with different results, as other hardware can give."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from study.options import StudyFolder
from study.text import count, first_few

RESULT_COLUMNS = {"runs": ("accuracy", "f1_all", "f1_unknown", "f1_known"), "trials": ("state", "value")}


@dataclass(frozen=True)
class Conflict:
    """Two studies hold the same run or trial, with different results."""

    record: dict[str, Any]
    """This is the row that is used, from the study in `folder`."""
    folder: StudyFolder
    other: dict[str, Any]
    other_folder: StudyFolder

    def __str__(self) -> str:
        used = self.record
        if "run_id" in used:
            name = f"{used['run_id']} (seed {used['seed']}"
            columns = ("f1_all", *RESULT_COLUMNS["runs"])
        else:
            name = f"{used['search_id']} (trial {used['number']}"
            columns = RESULT_COLUMNS["trials"]
        column = next(column for column in columns if used[column] != self.other[column])
        values = f"{_shown(used[column])} against {_shown(self.other[column])}"
        return f"{name} of {used['method']} on {used['dataset']}: {column} {values})"


def _shown(value: object) -> str:
    """Return a value as text, with a float cut to six digits."""
    return f"{value:g}" if isinstance(value, float) else str(value)


def differ(table: str, first: dict[str, Any], second: dict[str, Any]) -> bool:
    """Say whether two rows of this table have different results."""
    return any(first[column] != second[column] for column in RESULT_COLUMNS.get(table, ()))


def describe_conflicts(table: str, conflicts: Iterable[Conflict]) -> Iterator[str]:
    """Yield a message for each pair of studies that conflict in this table."""
    by_pair = defaultdict(list)
    for conflict in conflicts:
        by_pair[conflict.folder, conflict.other_folder].append(conflict)
    for (used, other), of_pair in by_pair.items():
        yield (
            f"{used} and {other} hold different scores for {count(len(of_pair), table.removesuffix('s'))}: "
            f"{first_few(of_pair, 2)}. Those of {used} are used. For the others, name {other} first."
        )
