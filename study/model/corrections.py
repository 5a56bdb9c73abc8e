"""How a model knows a labelled message again, though it holds nothing of that message's identifiers.

An update may add words to the vocabulary, and more is then left of a message. So each key names its generation.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence

from study.data.cutting import copy_key
from study.data.dataset import Row
from study.data.privacy import fingerprint_of, known_by
from study.data.readers.spelling import clean
from trainers.views.redaction import Vocabulary

# So a correction of "cancel Zorblat" leaves the plain "cancel" alone.
_IDENTIFIER = "\ufffc"
# Looking for the identifiers of a longer message would take longer than encoding it.
MOST_CHARACTERS = 5_000


def key_of_copies(text: str) -> str:
    """Return a key that is equal for copies of a text. Only an upgraded model has corrections under such keys."""
    return hashlib.sha256(copy_key(clean(text)).encode()).hexdigest()[:24]


def key_of_sentence(text: str, vocabulary: Vocabulary) -> str:
    """Return the key of one of the bot's own sentences, which is no secret."""
    return f"{len(vocabulary.additions)} {fingerprint_of(clean(text))}"


def key_of_message(text: str, vocabulary: Vocabulary) -> str:
    """Return a key that is equal for messages that differ only in their identifiers."""
    return key_of_sentence(vocabulary.redacted(clean(text), _IDENTIFIER), vocabulary)


def correction_keys(text: str, vocabulary: Vocabulary) -> Iterator[str]:
    """Yield each key that a text's label may stand under. A later one overrules an earlier one."""
    yield key_of_copies(text)
    if len(text) > MOST_CHARACTERS:
        return
    text = clean(text)
    forms = vocabulary.redacted_by_generation(text, _IDENTIFIER)
    as_written = fingerprint_of(text)
    fingerprints = {form: fingerprint_of(form) for form in set(forms)}
    # A study stores its added rows without that mark.
    yield f"added {fingerprint_of(forms[0].replace(_IDENTIFIER, ''))}"
    for generation, form in enumerate(forms):
        yield f"{generation} {fingerprints[form]}"
        yield f"{generation} {as_written}"


def corrections_among(rows: Sequence[Row]) -> dict[str, str | None]:
    """Return the labels of the added rows, but for those that read as a row with another label does."""
    labels = defaultdict(set)
    for row in rows:
        labels[known_by(row)].add(row.label)
    added = (row for row in rows if row.added and row.fingerprint)
    return {f"added {row.fingerprint}": row.label for row in added if len(labels[row.fingerprint]) == 1}
