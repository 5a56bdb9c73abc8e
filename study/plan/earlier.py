"""Training again after a user's file has changed. The study of the earlier rows moves to NAME.v1, NAME.v2 and so on."""

import json
from dataclasses import replace
from pathlib import Path

from search_spaces.tree import Proposal
from search_spaces.values import as_typed, from_settings
from study.data.dataset import Dataset, texts_of
from study.data.place import Place
from study.plan.inputs import recorded_digest, stored_other_rows
from study.plan.searches import Search
from study.store.reader import Study
from study.store.trials import leader
from study.store.writer import open_for_writing
from trainers.common.files import writing
from trainers.errors import BadInput
from trainers.settings import Settings


def has_other_rows(study: Study, datasets: dict[str, Dataset]) -> bool:
    return any(d.own and recorded_digest(study, name) not in (None, d.digest) for name, d in datasets.items())


def _earlier_folders(folder: Path) -> dict[int, Path]:
    """By number, the latest first."""
    folder = folder.resolve()
    numbered = ((path.name.removeprefix(f"{folder.name}.v"), path) for path in folder.parent.glob("*.v*"))
    return dict(sorted(((int(number), path) for number, path in numbered if number.isdecimal()), reverse=True))


def set_aside(folder: Path) -> Path:
    """In one rename, so that a kill loses nothing."""
    if Path.cwd().is_relative_to(folder.resolve()):
        raise BadInput(f"The study in {folder} must move, as its rows have changed. Give the command from outside it.")
    with open_for_writing(folder), writing(folder):
        return folder.resolve().rename(f"{folder.resolve()}.v{max(_earlier_folders(folder), default=0) + 1}")


def versions(folder: Path) -> list[Study]:
    """The latest first."""
    return [Study(path) for path in (folder, *_earlier_folders(folder).values()) if (path / "study.json").exists()]


def earlier_texts(studies: list[Study], dataset: Dataset) -> list[list[str]]:
    """Each split of the last version that had other rows."""
    for study in studies if dataset.own else ():
        if stored := stored_other_rows(study, dataset):
            return [texts_of(rows) for _, rows in stored.splits()]
    return []


def reusing(search: Search, folder: Path) -> Search:
    """With the last winner as its only trial."""
    winner = _last_winner(versions(folder), search)
    proposal = search.space.nearest(winner)
    now = from_settings(search.space.at(proposal)) | proposal
    if changed := [key for key in now if not key.startswith("boundary.") and now[key] != winner.get(key, now[key])]:
        raise BadInput(
            f"The last winner has {changed[0]}={as_typed(winner[changed[0]])}, which the space '{search.space_name}' "
            "does not. Give that search's options again, or leave out --reuse."
        )
    return replace(search, reused=proposal, trials=1)


def _last_winner(studies: list[Study], search: Search) -> Proposal:
    """All its settings, with those that were searched as the space has them."""
    for study in studies:
        trials, winners = (
            [row for row in study.records(table) if Place.of(row) == search.place] for table in ("trials", "winners")
        )
        if latest := max(winners, key=lambda w: (w["space"] == search.space_name, w["trials_tried"]), default=None):
            trials = [t for t in trials if (t["search_id"], t["number"]) == (latest["search_id"], latest["number"])]
        # Release 1 has no winners. In a later study without one, the search has not ended.
        if (latest or study.manifest["defaults"] == 1) and (trial := leader(trials)):
            return from_settings(Settings.model_validate_json(trial["params"])) | json.loads(trial["proposal"])
    raise BadInput(
        f"No search on '{search.dataset}' has ended in this study, so there is no winner. Leave out --reuse."
    )
