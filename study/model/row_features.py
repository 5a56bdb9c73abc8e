"""The features under which a model holds the rows that it learns."""

from collections.abc import Sequence

from study.data.dataset import Row, texts_of
from trainers.features import Features
from trainers.views.featurizer import Featurizer


def stored_row_features(featurizer: Featurizer, rows: Sequence[Row], with_dropout: bool = False) -> Features:
    """Return the features of rows of the dataset that the featurizer was fitted on."""
    return as_held(featurizer, rows, featurizer.stored_features(texts_of(rows), with_dropout))


def as_held(featurizer: Featurizer, rows: Sequence[Row], features: Features) -> Features:
    """Return these rows' features, with only the bot's own words in the n-grams and word sums of customers' rows."""
    places = [place for place, row in enumerate(rows) if row.fingerprint]
    if not places:
        return features
    vectors = features.vectors.copy()
    vectors[places] = featurizer.with_own_words_only([rows[place].text for place in places], vectors[places])
    return Features(vectors, features.logits, features.labels)
