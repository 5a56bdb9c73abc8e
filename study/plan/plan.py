"""All that a command is to do, and all that it needs for that."""

from dataclasses import dataclass, field
from pathlib import Path

from cluster.resources import Resources
from search_spaces.values import from_settings
from study.plan.inputs import StudyInputs
from study.plan.runs import Run
from study.plan.searches import Search
from study.requests import Request
from study.store.reader import Record
from study.text import warn


@dataclass
class Plan:
    request: Request
    address: str | None
    resources: Resources
    inputs: StudyInputs
    folder: Path
    defaults_version: int
    command: str
    started: float
    """By `time.monotonic`. A time limit counts from here."""
    is_update: bool = False
    """Whether the folder has a study of earlier rows, which must move away."""
    runs: list[Run] = field(default_factory=list)
    searches: list[Search] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def warn(self) -> None:
        of_files = [warning for dataset in self.inputs.datasets.values() for warning in dataset.warnings]
        for message in dict.fromkeys([*of_files, *self.inputs.warnings, *self.warnings]):
            warn(message)

    def definitions(self) -> dict[str, Record]:
        """What each name stands for. A study refuses a plan that differs in one of these."""
        first = self.request.seeds_to_run[:1]
        return {
            **self.inputs.definitions(),
            **{f"space of the {search}": search.definition() for search in self.searches},
            **{f"recipe of {run}": from_settings(run.settings) for run in self.runs if run.seed in first},
        }
