"""The versions of a user's file. The results on its earlier rows are in the studies NAME.v1, NAME.v2 and so on."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

from study.data.dataset import Dataset, texts_of
from study.options import StudyFolder
from study.store.files import MANIFEST
from study.store.reader import Study, files_in


def changed_datasets(study: Study, datasets: dict[str, Dataset]) -> list[str]:
    """The user's own, of which the study has other rows."""
    return [name for name, dataset in datasets.items() if dataset.is_users_file and _other_digests(study, dataset)]


def _other_digests(study: Study, dataset: Dataset) -> list[str]:
    digests = study.digests_of("dataset", dataset.name)
    return [] if dataset.digest in digests else sorted(digests)


def _stored_other_rows(study: Study, dataset: Dataset) -> Dataset | None:
    """The study's copy of the dataset of this name, if that differs."""
    kept = (digest for digest in _other_digests(study, dataset) if study.files.exists(f"data/{digest}.arrow"))
    return next((study.stored_dataset(dataset.name, digest) for digest in kept), None)


def as_the_study_cut_it(dataset: Dataset, study: Study | None) -> Dataset:
    """A study keeps the dev and test rows that it began with, though a later version may cut others from the file."""
    if not study or not (stored := _stored_other_rows(study, dataset)):
        return dataset

    def as_given(cut: Dataset) -> Counter[tuple[bool, str, str | None]]:
        is_given_test = "test" not in cut.made
        return Counter((split == "test" and is_given_test, *row[:2]) for split, rows in cut.splits() for row in rows)

    if not dataset.made or (stored.made, as_given(stored)) != (dataset.made, as_given(dataset)):
        return dataset
    now = defaultdict(list)
    for row in (row for _, rows in dataset.splits() for row in rows):
        now[row[:2]].append(row)
    cut: dict[str, Any] = {split: [now[row[:2]].pop(0) for row in rows] for split, rows in stored.splits()}
    return replace(dataset, **cut)


def versions(folder: StudyFolder) -> list[Study]:
    """The latest first."""
    files = files_in(folder)
    earlier = (files_in(files.version(number)) for number in reversed(files.version_numbers()))
    return [Study(each) for each in (files, *earlier) if each.exists(MANIFEST)]


def earlier_texts(studies: list[Study], dataset: Dataset) -> list[list[str]]:
    """Each split of the last version that had other rows."""
    for study in studies if dataset.is_users_file else ():
        if stored := _stored_other_rows(study, dataset):
            return [texts_of(rows) for _, rows in stored.splits()]
    return []
