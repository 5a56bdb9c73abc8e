from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from study.data.profile import Profile, profile_of
from trainers.common.keys import key_of

SPLITS = ("train", "dev", "test")
SPLIT_OF_NAME = {"valid": "dev", "val": "dev", "validation": "dev"} | {split: split for split in SPLITS}
_OTHER_NAMES = {"training": "train", "development": "dev", "testing": "test", "tests": "test", "eval": "dev"}


def split_named(name: str) -> str | None:
    """The split that a table, or a cell of one, is named after."""
    return (SPLIT_OF_NAME | _OTHER_NAMES).get(name.strip().lower())


class Row(NamedTuple):
    text: str
    label: str | None
    """None for a row that is marked as out of scope."""
    number: int = 0
    """Where its file has it, for messages."""
    added: int = 0
    """Which of the `--add` files has it, from 1. Such a row may be a customer's message. 0 for the dataset's own."""
    picked: bool = False
    """Its file is a list of errors or of rejected messages, and so no fair sample of live messages."""
    fingerprint: str = ""
    """A digest that a model keeps in place of the text. A dataset's row has one once its identifiers are removed."""


Splits = Mapping[str, Iterable[Row]]
"""What a file holds, by split. One that names no splits has only train."""


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    train: list[Row]
    dev: list[Row]
    test: list[Row]
    is_users_file: bool = False
    """Whether it came from the user, and so must be copied into a study and may hold private words."""
    made: tuple[str, ...] = ()
    """The splits that were cut from the training file, not given."""
    warnings: tuple[str, ...] = ()
    """From reading its files."""
    out_of_scope_intent: str | None = None
    """What a Rasa bot calls its rows without an intent."""

    @cached_property
    def intents(self) -> list[str]:
        return sorted({row.label for row in self.train if row.label is not None})

    @cached_property
    def has_marked_rows(self) -> bool:
        """Of out-of-scope rows that are not a given test file's."""
        return any(row.label is None for row in self.dev)

    @cached_property
    def digest(self) -> str:
        return key_of([[row[:2] for row in rows] for _, rows in self.splits()])

    def profile_at(self, known_ratio: float) -> Profile:
        return profile_of(self.is_users_file, known_ratio)

    def splits(self) -> Iterator[tuple[str, list[Row]]]:
        return ((split, getattr(self, split)) for split in SPLITS)


def texts_of(rows: Iterable[Row]) -> list[str]:
    return [row.text for row in rows]
