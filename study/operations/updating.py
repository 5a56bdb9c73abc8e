"""Moving aside the results on a file's earlier rows."""

import shutil
from collections.abc import Collection
from pathlib import Path

from study.operations.removal import Removal
from study.operations.selection import all_on
from study.plan.versions import next_version
from study.store.writer import open_for_writing
from trainers.common.files import writing
from trainers.errors import BadInput


def set_aside(folder: Path, datasets: Collection[str]) -> Path:
    """Move these datasets' results to the folder's next version. A kill loses none: at worst, both have them."""
    with open_for_writing(folder) as store, writing(folder):
        earlier = next_version(folder)
        if not (others := {each["name"] for each in store.manifest["datasets"].values()} - {*datasets}):
            if Path.cwd().is_relative_to(folder.resolve()):
                raise BadInput(
                    f"The study in {folder} must move, as its rows have changed. Give the command from outside it."
                )
            return folder.resolve().rename(earlier)
        shutil.rmtree(draft := earlier.with_name(f".{earlier.name}"), ignore_errors=True)
        with open_for_writing(shutil.copytree(folder, draft)) as copy:
            Removal(copy, all_on(copy, others)).carry_out()
        draft.rename(earlier)
        Removal(store, all_on(store, datasets)).carry_out()
        return earlier
