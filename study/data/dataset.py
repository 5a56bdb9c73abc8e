"""A dataset, its rows, and the names of its splits."""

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
    """Return the split that a name such as "Validation" stands for, or None if it stands for none."""
    return (SPLIT_OF_NAME | _OTHER_NAMES).get(name.strip().lower())


class Row(NamedTuple):
    """A row is one text with its label."""

    text: str
    label: str | None
    """This is None for a row that is marked as out of scope."""
    number: int = 0
    """This is the row's number in its file, for messages."""
    added: int = 0
    """This numbers the `--add` file that has the row, from 1, or is 0. An added row may be a customer's message."""
    picked: bool = False
    """This is true if the row's file lists errors or rejected messages, and so is no fair sample of live messages."""
    fingerprint: str = ""
    """A model keeps this digest in place of the text. A dataset's row has one once its identifiers are removed."""


Splits = Mapping[str, Iterable[Row]]
"""This maps each split of a file to its rows. A file that names no splits has only train."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """A dataset holds the rows of all three splits, and what was learnt while its files were read."""

    name: str
    train: list[Row]
    dev: list[Row]
    test: list[Row]
    is_users_file: bool = False
    """A user's file must be copied into a study, and may hold private words."""
    made: tuple[str, ...] = ()
    """These splits were not given, but were cut from the training file."""
    warnings: tuple[str, ...] = ()
    """These warnings arose while its files were read."""
    out_of_scope_intent: str | None = None
    """This is what a Rasa bot calls its rows without an intent."""

    @cached_property
    def intents(self) -> list[str]:
        """Return the labels of the training rows, sorted."""
        return sorted({row.label for row in self.train if row.label is not None})

    @cached_property
    def has_marked_rows(self) -> bool:
        """Tell whether it has out-of-scope rows, other than those of a given test file."""
        return any(row.label is None for row in self.dev)

    @cached_property
    def digest(self) -> str:
        """Return a hash of every split's texts and labels."""
        return key_of([[(row.text, row.label) for row in rows] for _, rows in self.splits()])

    def profile_at(self, known_ratio: float) -> Profile:
        """Tell whether it is studied as a benchmark or as a bot when this share of its intents is known."""
        return profile_of(self.is_users_file, known_ratio)

    def splits(self) -> Iterator[tuple[str, list[Row]]]:
        """Yield the name and the rows of each split."""
        return ((split, getattr(self, split)) for split in SPLITS)


def texts_of(rows: Iterable[Row]) -> list[str]:
    return [row.text for row in rows]
