"""All that a command is to do, and all that it needs for that."""

from dataclasses import dataclass, field

from cluster.resources import Resources
from search_spaces.space import Space
from study.fitting.inputs import Inputs
from study.options import StudyFolder
from study.plan.runs import Run
from study.requests import Request
from study.store.entries import Entry, changed_definitions
from study.store.reader import Study
from study.store.upgrade import readings_of
from study.text import warn
from trainers.errors import BadInput
from trainers.settings import Settings


@dataclass
class Plan:
    request: Request
    address: str | None
    resources: Resources
    inputs: Inputs
    folder: StudyFolder
    command: str
    started: float
    """By `time.monotonic`. A time limit counts from here."""
    study: Study | None = None
    """What the folder holds, unless all of that is to move away."""
    changed: list[str] = field(default_factory=list)
    """The datasets of which the folder has earlier rows. Their results must move away."""
    spaces: dict[str, Space] = field(default_factory=dict)
    """Those that a Python caller gave as dictionaries, by name."""
    runs: list[Run] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def warn(self) -> None:
        of_files = [warning for dataset in self.inputs.datasets.values() for warning in dataset.warnings]
        for message in dict.fromkeys([*of_files, *self.inputs.warnings, *self.warnings]):
            warn(message)

    def starts(self) -> dict[str, Settings]:
        """For each dataset, settings that it is used with."""
        return {run.dataset: run.settings for run in self.runs}

    def extremes(self) -> list[tuple[str, Settings]]:
        """Datasets and settings, among which are those that cost the most."""
        return list({run.identity["group_id"]: (run.dataset, run.settings) for run in self.runs}.values())

    def entries(self) -> dict[str, dict[str, Entry]]:
        """What it adds to `study.json`, by section and id."""
        return {"groups": {run.identity["group_id"]: run.entry for run in self.runs}, "searches": {}}

    def refuse_changes(self, study: Study) -> None:
        """A name must mean one thing in a study. `changed` have moved away, or are about to."""
        inputs, fix = self.inputs, "Change it back, or use a new folder with --out."
        for kind, part, now in (
            ("dataset", "rows", {name: [d.digest] for name, d in inputs.datasets.items() if name not in self.changed}),
            (
                "model",
                "files",
                {name: [each.digest for each in readings_of(files)] for name, files in inputs.models.items()},
            ),
            ("module", "code", {name: [digest] for name, digest in inputs.modules.items()}),
        ):
            for name, digests in now.items():
                if (before := study.digests_of(kind, name)) and before.isdisjoint(digests):
                    fix = fix.replace(" or", " add --update, or") if kind == "dataset" else fix
                    how = f"the digest of its {part} differs"
                    raise BadInput(f"The {kind} '{name}' has changed since {study.folder} was started: {how}. {fix}")
        for what, how in changed_definitions(study.manifest, self.entries(), self.changed):
            raise BadInput(f"The {what} has changed since {study.folder} was started: {how}. {fix}")
