"""Joining studies into one, with one file for each table."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

from study.options import StudyFolder
from study.store.reader import Record, Studies, Study, files_in
from study.store.schemas import MERGED
from study.store.scores import with_all_scores
from study.store.writer import StudyWriter, open_for_writing
from trainers.errors import BadInput


def merge(folders: Sequence[StudyFolder], to: StudyFolder, scores_only: bool = False) -> int:
    """Join these studies into a new one at `to`, and return its number of runs."""
    target = files_in(to)
    if not target.is_empty():
        raise BadInput(f"{to} is not empty. Give --to a new folder.")
    studies = Studies(folders)
    _refuse_rival_searches(studies)
    with target.drafted() as draft, open_for_writing(draft) as merged:
        return _fill(merged, studies, scores_only)


def _fill(merged: StudyWriter, studies: Studies, scores_only: bool) -> int:
    """Write the studies' tables, recipes, data and manifests into the merged study. Return its number of runs."""
    runs = with_all_scores(studies, studies.records("runs"))
    run_ids = {run["run_id"] for run in runs}
    tables = {"runs": runs, "trials": studies.records("trials"), "winners": studies.records("winners")}
    if not scores_only:
        tables["failures"] = [row for row in studies.records("failures") if row["run_id"] not in run_ids]
        tables |= {name: studies.of_runs(name, run_ids) for name in ("predictions", "curves")}
    for name, rows in tables.items():
        if len(rows):
            merged.write(name, MERGED, rows)
    for study in studies.members:
        for name, content in study.recipes().items():
            merged.write_recipe(name, content)
        if not scores_only:
            # These files are named by their digests, so two of one name hold the same rows.
            study.files.copy_to(merged.files, "data")
    commands = []
    for study in studies.members:
        commands += study.manifest["commands"]
    merged.manifest |= {
        "commands": list(dict.fromkeys(commands)),
        "datasets": _merged_datasets(studies),
        "groups": studies.groups(),
        "searches": studies.merged("searches"),
    }
    merged.save_manifest()
    return len(runs)


def _merged_datasets(studies: Studies) -> dict[str, Record]:
    """Join the studies' entries for datasets, and mark those that a later version of a study has outdated.

    The rows in NAME.v1 are outdated by those in NAME.v2, and both by NAME's.
    """
    latest_study: dict[tuple[str, str], Study] = {}
    for study in sorted(studies.members, key=_name_and_version):
        study_name, _ = _name_and_version(study)
        for entry in study.manifest["datasets"].values():
            latest_study[study_name, entry["name"]] = study
    current_digests = set()
    for (_, dataset_name), study in latest_study.items():
        for digest, entry in study.manifest["datasets"].items():
            if entry["name"] == dataset_name:
                current_digests.add(digest)
    datasets = {}
    for digest, entry in studies.merged("datasets").items():
        datasets[digest] = entry if digest in current_digests else entry | {"outdated": True}
    return datasets


def _name_and_version(study: Study) -> tuple[str, float]:
    """Split a study's location NAME.vN into NAME and N. The latest version has no such ending, and gets infinity."""
    folder = str(study.folder.resolve() if isinstance(study.folder, Path) else study.folder)
    name, _, number = folder.rpartition(".v")
    return (name, int(number)) if number.isdecimal() else (folder, math.inf)


def _refuse_rival_searches(studies: Studies) -> None:
    """Refuse studies that ran one search with different trials under the same numbers, as some would be lost."""
    seen: dict[tuple[str, int], tuple[str, StudyFolder]] = {}
    for study in studies.members:
        for trial in study.records("trials"):
            proposal, folder = seen.setdefault((trial["search_id"], trial["number"]), (trial["proposal"], study.folder))
            if json.loads(proposal) != json.loads(trial["proposal"]):
                raise BadInput(
                    f"{folder} and {study.folder} each ran the same search, with different trials. "
                    "Merge one of them, or give both to `study report`."
                )
