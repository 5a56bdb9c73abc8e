"""Moving aside the results on a file's earlier rows."""

from collections.abc import Collection
from pathlib import Path

from study.operations.remove import Removal
from study.operations.selection import all_on
from study.options import StudyFolder
from study.store.disk import Disk
from study.store.reader import files_in
from study.store.writer import open_for_writing
from trainers.common.files import writing
from trainers.errors import BadInput


def set_aside(folder: StudyFolder, datasets: Collection[str]) -> StudyFolder:
    """Move these datasets' results to the folder's next version. A kill loses none: at worst, both have them."""
    with open_for_writing(folder) as store:
        earlier = store.files.version(max(store.files.version_numbers(), default=0) + 1)
        others = {each["name"] for each in store.manifest["datasets"].values()} - {*datasets}
        if not others and isinstance(folder, Path) and not Path(earlier).exists():
            if Path.cwd().is_relative_to(folder.resolve()):
                raise BadInput(
                    f"The study in {folder} must move, as its rows have changed. Give the command from outside it."
                )
            with writing(folder):
                return folder.resolve().rename(earlier)
        with files_in(earlier).drafted() as draft:
            store.files.copy_to(Disk(draft))
            with open_for_writing(draft) as copy:
                Removal(copy, all_on(copy, others)).carry_out()
        Removal(store, all_on(store, datasets)).carry_out()
        return earlier
