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
    record: dict[str, Any]
    """The one that is used."""
    folder: StudyFolder
    other: dict[str, Any]
    other_folder: StudyFolder

    def __str__(self) -> str:
        ours, theirs = self.record, self.other
        if "run_id" in ours:
            name, columns = f"{ours['run_id']} (seed {ours['seed']}", ("f1_all", *RESULT_COLUMNS["runs"])
        else:
            name, columns = f"{ours['search_id']} (trial {ours['number']}", RESULT_COLUMNS["trials"]
        column = next(column for column in columns if ours[column] != theirs[column])
        values = " against ".join(f"{v:g}" if isinstance(v, float) else str(v) for v in (ours[column], theirs[column]))
        return f"{name} of {ours['method']} on {ours['dataset']}: {column} {values})"


def differ(table: str, first: dict[str, Any], second: dict[str, Any]) -> bool:
    return any(first[column] != second[column] for column in RESULT_COLUMNS.get(table, ()))


def describe_conflicts(table: str, conflicts: Iterable[Conflict]) -> Iterator[str]:
    """A message for each pair of studies."""
    by_pair = defaultdict(list)
    for conflict in conflicts:
        by_pair[conflict.folder, conflict.other_folder].append(conflict)
    for (used, other), found in by_pair.items():
        yield (
            f"{used} and {other} hold different scores for {count(len(found), table.removesuffix('s'))}: "
            f"{first_few(found, 2)}. Those of {used} are used. For the others, name {other} first."
        )
