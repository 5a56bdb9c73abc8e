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
    """Move these datasets' results to the folder's next version, such as NAME.v2, and return that version's folder.

    A kill loses no result: at worst, both folders have it.
    """
    with open_for_writing(folder) as store:
        last_number = max(store.files.version_numbers(), default=0)
        destination = store.files.version(last_number + 1)
        all_datasets = {entry["name"] for entry in store.manifest["datasets"].values()}
        staying = all_datasets - set(datasets)
        if not staying and isinstance(folder, Path) and not Path(destination).exists():
            return _move_whole(folder, destination)
        with files_in(destination).drafted() as draft:
            store.files.copy_to(Disk(draft))
            with open_for_writing(draft) as copy:
                Removal(copy, all_on(copy, staying)).carry_out()
        Removal(store, all_on(store, datasets)).carry_out()
        return destination


def _move_whole(folder: Path, destination: StudyFolder) -> Path:
    """Rename a study's folder, and return its new path. Refuse that if the command runs inside the folder."""
    if Path.cwd().is_relative_to(folder.resolve()):
        raise BadInput(f"The study in {folder} must move, as its rows have changed. Give the command from outside it.")
    with writing(folder):
        return folder.resolve().rename(destination)
