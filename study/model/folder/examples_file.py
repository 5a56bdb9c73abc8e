"""`examples.json`: what a model's folder says of the rows that the model has learnt."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from study.data.dataset import Row
from study.data.privacy import known_by
from study.model.model import Examples, Model
from trainers.detectors import State
from trainers.features import Features
from trainers.views.folding import foldable_words
from trainers.views.redaction import Vocabulary
from trainers.views.spelling import words_of


def listing_of(model: Model, with_examples: bool) -> dict[str, Any]:
    """Return the file's content. A row whose text must not ship has a fingerprint in its place."""
    rows = model.examples.rows
    featurizer = model.featurizer
    texts = [row.text if with_examples and not row.added and not row.fingerprint else None for row in rows]
    listing: dict[str, Any] = {
        "texts": texts,
        "labels": model.examples.features.labels.tolist(),
        "fingerprints": [None if text else known_by(row) for row, text in zip(rows, texts, strict=True)],
        "added": [place for place, row in enumerate(rows) if row.added],
        "corrected": [place for place, row in enumerate(rows) if row.picked],
        "out_of_scope": [known_by(row) for row in model.examples.marked],
        "vocabulary": sorted(featurizer.vocabulary.digests),
        "additions": [sorted(added) for added in featurizer.vocabulary.additions],
    }
    if not with_examples:
        sentences = featurizer.readable(featurizer.spelt_rightly)
        respelt = words_of(sentences) if model.settings.encoder.respell else []
        listing["words"] = sorted([*respelt, *(set(foldable_words(sentences)) - set(respelt))])
    if model.corrections:
        listing["corrections"] = model.corrections
    return listing


def vocabulary_of(listing: Mapping[str, Any]) -> Vocabulary:
    """Return the words that the model may keep of a customer's message."""
    return Vocabulary(frozenset(listing["vocabulary"]), tuple(map(frozenset, listing["additions"])))


def examples_of(listing: Mapping[str, Any], intents: list[str], vectors: np.ndarray, marked: State) -> Examples:
    """Return the rows that the file lists. Those that are out of scope are in the order of the rows of `marked`."""
    added = set(listing["added"])
    corrected = set(listing["corrected"])
    rows = []
    columns = zip(listing["texts"], listing["labels"], listing["fingerprints"], strict=True)
    for place, (text, label, fingerprint) in enumerate(columns):
        row = Row(text or "", intents[label], fingerprint=fingerprint or "")
        rows.append(row._replace(added=int(place in added), picked=place in corrected))
    # Their logits are not stored.
    features = Features(vectors, np.empty((len(rows), 0)), np.array(listing["labels"]))

    fingerprints = listing["out_of_scope"]
    held = int(marked["labels"].sum()) if marked else 0
    if len(fingerprints) != held:
        # A detector may hold only some of many, and it is not known which.
        fingerprints = [""] * held
    rejected = [Row("", None, added=1, fingerprint=fingerprint or "") for fingerprint in fingerprints]
    return Examples(rows, features, rejected)
