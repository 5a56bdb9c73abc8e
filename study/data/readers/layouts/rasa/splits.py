"""Which files of a Rasa project are held out. Rasa itself trains on all of `data/`, whatever a file is called.

A folder `test` or `tests` beside `data/` is always the test, and `data/nlu_test.yml` is always learnt. Another file
that is named like a split is held out, unless it is the only source of an intent that the domain lists. With no domain,
it is held out unless it shares no intent with the training files.
"""

from pathlib import Path

from study.data.dataset import SPLIT_OF_NAME, Row
from study.data.readers.documents import parse_yaml
from study.data.readers.source import Source
from study.data.readers.spelling import is_a_mark

_TEST_FOLDERS = {"test", "tests"}
_DOUBTFUL_NAMES = {"nlu_test", "test_nlu"}


def split_of_each(source: Source, rows_by_file: dict[Path, list[Row]]) -> dict[Path, str]:
    """Give each file's split. The files are named from the project's folder."""
    splits = {name: _split_by_name(name) for name in rows_by_file}
    trained = {intent for name, rows in rows_by_file.items() if splits[name] == "train" for intent in _intents(rows)}
    for name, rows in rows_by_file.items():
        if rows and splits[name] != "train" and _is_training_data(source, name, _intents(rows), trained):
            splits[name] = "train"
            source.warnings.append(
                f"{name} is learnt from, as in Rasa. If it is a test, move it to a folder tests/ beside data/."
            )
    return splits


def _split_by_name(name: Path) -> str:
    """Return the split that a file's path names, or else train.

    Only a whole name counts, as covid_test.yml may be an intent's. `rasa data split nlu` writes test_data.yml.
    """
    words = {part.lower() for part in (*name.parts[:-1], name.stem)}
    if words & {*_TEST_FOLDERS, *_DOUBTFUL_NAMES, "test_data"}:
        return "test"
    return SPLIT_OF_NAME.get(name.stem, "train")


def _is_training_data(source: Source, name: Path, intents: set[str], trained: set[str]) -> bool:
    """Tell whether a file that is named like a test is the bot's training data after all."""
    is_in_data = "data" in (name.parts[0], source.path.name)
    if name.parts[0] in _TEST_FOLDERS and not is_in_data:
        return False
    if is_in_data and name.stem.lower() in _DOUBTFUL_NAMES and name.parent.name not in _TEST_FOLDERS:
        return True
    untrained = intents - trained
    if not untrained:
        return False
    if listed := _intents_of_the_domain(source):
        return any(intent.partition("/")[0] in listed for intent in untrained)
    # A test may have some unknown intents, but it also has known ones.
    return is_in_data and untrained == intents


def _intents(rows: list[Row]) -> set[str]:
    """Return the rows' labels, except those that mean out of scope."""
    return {row.label for row in rows if row.label and not is_a_mark(row.label)}


def _domain_files(project: Path) -> list[Path]:
    return sorted([*project.glob("domain.y*ml"), *project.glob("domain/**/[!.]*.y*ml")])


def _intents_of_the_domain(source: Source) -> set[str]:
    """Return the intents that the project's domain lists."""
    listed: set[str] = set()
    for path in _domain_files(source.path):
        with source.inside(path) as file:
            entries = parse_yaml(file.text).get("intents")
        if not isinstance(entries, list):
            continue
        for entry in entries:
            # An intent that has settings is a mapping's key.
            listed.update(entry if isinstance(entry, dict) else [str(entry)])
    return listed
