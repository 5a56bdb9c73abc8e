"""Joining studies into one, with one file for each table."""

import json
import math
import shutil
from collections.abc import Sequence
from pathlib import Path

from study.store.reader import Record, Studies, Study
from study.store.schemas import MERGED
from study.store.scores import with_all_scores
from study.store.writer import StudyWriter, open_for_writing
from trainers.common.files import is_empty, writing
from trainers.errors import BadInput


def merge(folders: Sequence[Path], to: Path, scores_only: bool = False) -> int:
    """Returns the number of runs."""
    if not is_empty(to):
        raise BadInput(f"{to} is not empty. Give --to a new folder.")
    studies = Studies(folders)
    _refuse_rival_searches(studies)
    # Built inside, as the folder may be a mount point. It is a study only once `study.json` has moved up.
    draft = to / ".merging"
    shutil.rmtree(draft, ignore_errors=True)
    try:
        with open_for_writing(draft) as merged:
            runs = _fill(merged, studies, scores_only)
        with writing(to):
            for path in sorted(draft.glob("[!.]*"), key=lambda path: path.name == "study.json"):
                path.rename(to / path.name)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return runs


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
        if not scores_only and (study.folder / "data").is_dir():
            # These files are named by their digests, so two of one name hold the same rows.
            with writing(merged.folder / "data"):
                hidden = shutil.ignore_patterns(".*")
                shutil.copytree(study.folder / "data", merged.folder / "data", ignore=hidden, dirs_exist_ok=True)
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

    def version(study: Study) -> tuple[Path, float]:
        stem, _, number = str(folder := study.folder.resolve()).rpartition(".v")
        return (Path(stem), int(number)) if number.isdecimal() else (folder, math.inf)

    by_age = sorted(studies.members, key=version)
    latest = {(version(s)[0], each["name"]): s for s in by_age for each in s.manifest["datasets"].values()}
    current = {key for (_, name), s in latest.items() for key, d in s.manifest["datasets"].items() if d["name"] == name}
    return {
        key: each | ({} if key in current else {"outdated": True}) for key, each in studies.merged("datasets").items()
    }


def _refuse_rival_searches(studies: Studies) -> None:
    """Two goes at one search number their trials alike, and one's would be lost."""
    seen: dict[tuple[str, int], tuple[str, Path]] = {}
    for study in studies.members:
        for trial in study.records("trials"):
            proposal, folder = seen.setdefault((trial["search_id"], trial["number"]), (trial["proposal"], study.folder))
            if json.loads(proposal) != json.loads(trial["proposal"]):
                raise BadInput(
                    f"{folder} and {study.folder} each ran the same search, with different trials. "
                    "Merge one of them, or give both to `study report`."
                )
