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
    """Returns the number of runs."""
    if not (target := files_in(to)).is_empty():
        raise BadInput(f"{to} is not empty. Give --to a new folder.")
    studies = Studies(folders)
    _refuse_rival_searches(studies)
    with target.drafted() as draft, open_for_writing(draft) as merged:
        return _fill(merged, studies, scores_only)


def _fill(merged: StudyWriter, studies: Studies, scores_only: bool) -> int:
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
    merged.manifest |= {
        "commands": list(dict.fromkeys(line for study in studies.members for line in study.manifest["commands"])),
        "datasets": _datasets(studies),
        "groups": studies.groups(),
        "searches": studies.merged("searches"),
    }
    merged.save_manifest()
    return len(runs)


def _datasets(studies: Studies) -> dict[str, Record]:
    """The rows in NAME.v1 are outdated by those in NAME.v2, and both by NAME's."""

    def version(study: Study) -> tuple[str, float]:
        folder = str(study.folder.resolve() if isinstance(study.folder, Path) else study.folder)
        stem, _, number = folder.rpartition(".v")
        return (stem, int(number)) if number.isdecimal() else (folder, math.inf)

    by_age = sorted(studies.members, key=version)
    latest = {(version(s)[0], each["name"]): s for s in by_age for each in s.manifest["datasets"].values()}
    current = {key for (_, name), s in latest.items() for key, d in s.manifest["datasets"].items() if d["name"] == name}
    return {
        key: each | ({} if key in current else {"outdated": True}) for key, each in studies.merged("datasets").items()
    }


def _refuse_rival_searches(studies: Studies) -> None:
    """Two goes at one search number their trials alike, and one's would be lost."""
    seen: dict[tuple[str, int], tuple[str, StudyFolder]] = {}
    for study in studies.members:
        for trial in study.records("trials"):
            proposal, folder = seen.setdefault((trial["search_id"], trial["number"]), (trial["proposal"], study.folder))
            if json.loads(proposal) != json.loads(trial["proposal"]):
                raise BadInput(
                    f"{folder} and {study.folder} each ran the same search, with different trials. "
                    "Merge one of them, or give both to `study report`."
                )
