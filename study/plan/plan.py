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

_FIX = "Change it back, or use a new folder with --out."
_FIX_OF_A_DATASET = "Change it back, add --update, or use a new folder with --out."


@dataclass
class Plan:
    """A plan holds a command's runs and the inputs that they need, checked before any long work."""

    request: Request
    address: str | None
    resources: Resources
    inputs: Inputs
    folder: StudyFolder
    command: str
    started: float
    """The command began at this `time.monotonic`. A time limit counts from here."""
    study: Study | None = None
    """This is what the folder holds, unless all of that is to move away."""
    changed: list[str] = field(default_factory=list)
    """The folder has earlier rows of these datasets. Their results must move away."""
    spaces: dict[str, Space] = field(default_factory=dict)
    """A Python caller gave these spaces as dictionaries. They are keyed by name."""
    runs: list[Run] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def warn(self) -> None:
        """Show each warning about the datasets, the other inputs and the plan, once."""
        messages: list[str] = []
        for dataset in self.inputs.datasets.values():
            messages += dataset.warnings
        messages += self.inputs.warnings
        messages += self.warnings
        for message in dict.fromkeys(messages):
            warn(message)

    def starts(self) -> dict[str, Settings]:
        """Return, for each dataset's name, one of the settings that the plan uses on it."""
        return {run.dataset: run.settings for run in self.runs}

    def extremes(self) -> list[tuple[str, Settings]]:
        """List pairs of a dataset's name and settings, among which are those that cost the most."""
        by_group = {run.identity["group_id"]: (run.dataset, run.settings) for run in self.runs}
        return list(by_group.values())

    def entries(self) -> dict[str, dict[str, Entry]]:
        """Return the entries that the plan adds to `study.json`, by section and id."""
        return {"groups": {run.identity["group_id"]: run.entry for run in self.runs}, "searches": {}}

    def refuse_changes(self, study: Study) -> None:
        """Refuse the plan if a dataset, model, module, recipe or space differs from the study's of that name.

        The datasets in `changed` may differ, as their results have moved away or are about to.
        """
        for name, dataset in self.inputs.datasets.items():
            if name not in self.changed:
                _refuse_other_digest(study, "dataset", name, "rows", [dataset.digest])
        for name, files in self.inputs.models.items():
            _refuse_other_digest(study, "model", name, "files", [reading.digest for reading in readings_of(files)])
        for name, digest in self.inputs.modules.items():
            _refuse_other_digest(study, "module", name, "code", [digest])
        for what, how in changed_definitions(study.manifest, self.entries(), self.changed):
            raise BadInput(f"The {what} has changed since {study.folder} was started: {how}. {_FIX}")


def _refuse_other_digest(study: Study, kind: str, name: str, part: str, digests: list[str]) -> None:
    """Refuse an input that the study has under this name, but with none of these digests."""
    stored = study.digests_of(kind, name)
    if stored and stored.isdisjoint(digests):
        how = f"the digest of its {part} differs"
        fix = _FIX_OF_A_DATASET if kind == "dataset" else _FIX
        raise BadInput(f"The {kind} '{name}' has changed since {study.folder} was started: {how}. {fix}")
