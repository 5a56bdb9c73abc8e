"""Which rows are customers' messages, and what of them may be learnt. All that reaches a model passes through here."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from study.data.cutting import cut_splits
from study.data.dataset import SPLITS, Dataset, Row, texts_of
from study.data.relabelling import RowsBySplit, drop_contradictions, same_text
from study.text import count, first_few
from trainers.views.redaction import Vocabulary

IsPrivate = Callable[[Row], bool]


def is_added(row: Row) -> bool:
    return bool(row.added)


def is_added_or_out_of_scope(row: Row) -> bool:
    return bool(row.added) or row.label is None


def fingerprint_of(text: str) -> str:
    """Return a digest that is equal for texts that differ only in case, spacing and punctuation."""
    return hashlib.sha256(f"row {same_text(text)}".encode(errors="replace")).hexdigest()[:24]


def known_by(row: Row) -> str:
    """Return a row's fingerprint. It is empty for an older model's row that has no text."""
    return row.fingerprint or (fingerprint_of(row.text) if row.text else "")


def redacted_row(row: Row, vocabulary: Vocabulary, lightly: bool = False) -> Row | None:
    """Return a customer's row without its identifiers, or None if it has no other word."""
    text = vocabulary.redacted(row.text, lightly=lightly)
    if text != row.text and not any(map(str.isalpha, text)):
        return None
    return row._replace(text=text, fingerprint=fingerprint_of(text))


def with_new_intents(vocabulary: Vocabulary, rows: Iterable[Row], intents: Iterable[str | None]) -> Vocabulary:
    """Return the vocabulary with the words that name or mark out each label that is not among `intents`."""
    known, messages = {None, *intents}, defaultdict(list)
    for row in rows:
        if row.label not in known:
            messages[str(row.label)].append(row.text)
    for name in sorted(messages):
        vocabulary = vocabulary.with_intent(name, messages[name])
    return vocabulary


class Redactor:
    """A redactor takes the identifiers out of customers' rows, by the words of a bot's other rows."""

    def __init__(self, rows: Sequence[Row], is_private: IsPrivate) -> None:
        own = [row for row in rows if row.label and not row.fingerprint and not is_private(row)]
        of_own = Vocabulary().with_words_of(texts_of(own))
        self.vocabulary = with_new_intents(of_own, rows, {row.label for row in own})
        self._sentences = {same_text(row.text) for row in own}

    def __call__(self, row: Row, lightly: bool = False) -> Row | None:
        """Return what may be learnt of a customer's row. One of the bot's own sentences is no secret."""
        return row if same_text(row.text) in self._sentences else redacted_row(row, self.vocabulary, lightly)

    def of_dataset(self, row: Row) -> Row | None:
        """Return what may be learnt of a dataset's row. The rare words of its own out-of-scope rows are their point."""
        # With no own sentences, it is not known which rows were added.
        is_own = bool(self._sentences) and not row.added
        return self(row, lightly=is_own and row.label is None)


@lru_cache(maxsize=2)
def redactor_of(dataset: Dataset) -> Redactor:
    return Redactor([row for rows in _learnt_splits(dataset).values() for row in rows], is_added)


def redact(splits: RowsBySplit, is_private: IsPrivate) -> list[str]:
    """Take the identifiers out of the private rows of these splits. Return warnings, which may quote a row."""
    redactor = Redactor([row for rows in splits.values() for row in rows], is_private)
    emptied = []
    for split, rows in splits.items():
        left = [redactor.of_dataset(row) if is_private(row) else row for row in rows]
        emptied += [row.number for row, kept in zip(rows, left, strict=True) if not kept]
        splits[split] = [row for row in left if row]
    warnings = list(drop_contradictions(splits))
    if emptied:
        warnings.append(
            f"Left out: {count(len(emptied), 'row')} with nothing but numbers, addresses and rare words "
            f"(row {first_few(sorted(emptied))}). If they are no customer's, put them in the bot's own file."
        )
    return warnings


def without_identifiers(dataset: Dataset, is_private: IsPrivate) -> Dataset:
    """Return the dataset as a model that ships may learn it. A given test file stays as it is."""
    before = _learnt_splits(dataset)
    if not dataset.is_users_file or not any(is_private(row) for rows in before.values() for row in rows):
        return dataset
    after = dict(before)
    redact(after, is_private)
    if _texts(after) != _texts(before):
        after = _cut_again(after, dataset.made, only_out_of_scope=_texts(after, True) == _texts(before, True))
    train, dev, test = (after.get(split, dataset.test) for split in SPLITS)
    return replace(dataset, train=train, dev=dev, test=test)


def are_among(texts: Sequence[str], rows: Iterable[Row], vocabulary: Vocabulary) -> list[bool]:
    """Tell whether each text is one of the rows that are known by a fingerprint."""
    fingerprints = {row.fingerprint for row in rows if row.fingerprint}
    if not fingerprints:
        return [False] * len(texts)
    forms = ({text, vocabulary.redacted(text)} for text in texts)
    return [not fingerprints.isdisjoint(map(fingerprint_of, own)) for own in forms]


def _learnt_splits(dataset: Dataset) -> RowsBySplit:
    return {split: rows for split, rows in dataset.splits() if split != "test" or split in dataset.made}


def _texts(splits: RowsBySplit, only_in_scope: bool = False) -> list[str]:
    return [row.text for rows in splits.values() for row in rows if row.label or not only_in_scope]


def _cut_again(splits: RowsBySplit, made: tuple[str, ...], only_out_of_scope: bool) -> RowsBySplit:
    """Deal the rows out anew, as their identifiers had a say in which split each went to."""
    moving: list[Row] = []
    staying: RowsBySplit = {split: [] for split in splits}
    for split, rows in splits.items():
        for row in rows:
            is_of_a_dev_file = split == "dev" and split not in made and not row.added
            stays = is_of_a_dev_file or (only_out_of_scope and row.label is not None)
            (staying[split] if stays else moving).append(row)
    cut = cut_splits(sorted(moving, key=lambda row: (row.added, row.number, row.text, row.label or "")), made)
    return {split: cut.get(split, []) + rows for split, rows in staying.items()}
