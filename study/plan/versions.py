"""The versions of a user's file. The results on its earlier rows are in the studies NAME.v1, NAME.v2 and so on."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from study.data.dataset import Dataset, texts_of
from study.options import StudyFolder
from study.store.files import MANIFEST
from study.store.reader import Study, files_in


def changed_datasets(study: Study, datasets: dict[str, Dataset]) -> list[str]:
    """Name the user's own datasets that the study has with other rows."""
    return [name for name, dataset in datasets.items() if dataset.is_users_file and _other_digests(study, dataset)]


def _other_digests(study: Study, dataset: Dataset) -> list[str]:
    """List the digests that the study has under this dataset's name, or none if today's is among them."""
    digests = study.digests_of("dataset", dataset.name)
    return [] if dataset.digest in digests else sorted(digests)


def _stored_other_rows(study: Study, dataset: Dataset) -> Dataset | None:
    """Return the study's copy of the dataset of this name, if it has one and that has other rows."""
    for digest in _other_digests(study, dataset):
        if study.files.exists(f"data/{digest}.arrow"):
            return study.stored_dataset(dataset.name, digest)
    return None


def as_the_study_cut_it(dataset: Dataset, study: Study | None) -> Dataset:
    """Return the dataset with the study's train, dev and test splits, if both were cut from the same rows.

    So a study keeps the splits that it began with, though a later release may cut others from the file.
    """
    stored = _stored_other_rows(study, dataset) if study else None
    if not stored or not dataset.made:
        return dataset
    if stored.made != dataset.made or _rows_as_given(stored) != _rows_as_given(dataset):
        return dataset
    rows_by_content = defaultdict(list)
    for _, rows in dataset.splits():
        for row in rows:
            rows_by_content[row.text, row.label].append(row)
    splits: dict[str, Any] = {}
    for split, rows in stored.splits():
        splits[split] = [rows_by_content[row.text, row.label].pop(0) for row in rows]
    return replace(dataset, **splits)


def _rows_as_given(dataset: Dataset) -> Counter[tuple[bool, str, str | None]]:
    """Count the rows as they were before any cut: by whether the user gave them as a test, their text and label."""
    counts: Counter[tuple[bool, str, str | None]] = Counter()
    for split, rows in dataset.splits():
        is_given_test = split == "test" and "test" not in dataset.made
        counts.update((is_given_test, row.text, row.label) for row in rows)
    return counts


def versions(folder: StudyFolder) -> list[Study]:
    """Open the study in this folder and its earlier versions, the latest first."""
    latest = files_in(folder)
    all_files = [latest]
    all_files += [files_in(latest.version(number)) for number in reversed(latest.version_numbers())]
    return [Study(files) for files in all_files if files.exists(MANIFEST)]


def earlier_texts(studies: list[Study], dataset: Dataset) -> list[list[str]]:
    """Return the texts of each split, from the last version of a user's dataset that had other rows."""
    if not dataset.is_users_file:
        return []
    for study in studies:
        if stored := _stored_other_rows(study, dataset):
            return [texts_of(rows) for _, rows in stored.splits()]
    return []
