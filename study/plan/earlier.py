"""Training again after a user's file has changed. The study of the earlier rows moves to NAME.v1, NAME.v2 and so on."""

import json
from itertools import count, takewhile
from pathlib import Path

from search_spaces.tree import Proposal
from search_spaces.values import from_settings
from study.data.dataset import Dataset, texts_of
from study.plan.inputs import recorded_digest
from study.store.reader import Study
from study.store.trials import leader
from study.store.writer import open_for_writing
from trainers.common.files import writing
from trainers.errors import BadInput
from trainers.settings import Settings


def has_other_rows(study: Study, datasets: dict[str, Dataset]) -> bool:
    return any(d.own and recorded_digest(study, name) not in (None, d.digest) for name, d in datasets.items())


def _version(folder: Path, number: int) -> Path:
    return folder.resolve().with_name(f"{folder.resolve().name}.v{number}")


def _earlier_folders(folder: Path) -> list[Path]:
    return list(takewhile(Path.exists, (_version(folder, number) for number in count(1))))


def set_aside(folder: Path) -> Path:
    """In one rename, so that a kill loses nothing."""
    if Path.cwd().is_relative_to(folder.resolve()):
        raise BadInput(f"The study in {folder} must move, as its rows have changed. Give the command from outside it.")
    with open_for_writing(folder), writing(folder):
        return folder.resolve().rename(_version(folder, len(_earlier_folders(folder)) + 1))


def versions(folder: Path) -> list[Study]:
    """The latest first."""
    return [Study(path) for path in (folder, *reversed(_earlier_folders(folder))) if (path / "study.json").exists()]


def earlier_texts(studies: list[Study], dataset: Dataset) -> list[list[str]]:
    """Each split of the last version that had other rows."""
    for study in studies if dataset.own else ():
        digest = recorded_digest(study, dataset.name)
        if digest != dataset.digest and digest and (study.folder / "data" / f"{digest}.arrow").is_file():
            return [texts_of(rows) for _, rows in study.own_dataset(dataset.name, digest).splits()]
    return []


def last_winner(studies: list[Study], dataset: str) -> Proposal:
    """All its settings, with those that were searched as the space has them."""
    for study in studies:
        trials = [trial for trial in study.records("trials") if trial["dataset"] == dataset]
        winners = [winner for winner in study.records("winners") if winner["dataset"] == dataset]
        if latest := max(winners, key=lambda winner: winner["trials_tried"], default=None):
            trials = [t for t in trials if (t["search_id"], t["number"]) == (latest["search_id"], latest["number"])]
        # Release 1 has no winners. In a later study without one, the search has not ended.
        if (latest or study.manifest["defaults"] == 1) and (trial := leader(trials)):
            return from_settings(Settings.model_validate_json(trial["params"])) | json.loads(trial["proposal"])
    raise BadInput(f"No search on '{dataset}' has ended in this study, so there is no winner. Leave out --reuse.")
