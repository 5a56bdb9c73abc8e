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
    rows, featurizer = model.examples.rows, model.featurizer
    texts = [row.text if with_examples and not row.added and not row.fingerprint else None for row in rows]
    listed: dict[str, Any] = {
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
        own = featurizer.readable(featurizer.spelt_rightly)
        respelt = words_of(own) if model.settings.encoder.respell else []
        listed["words"] = sorted([*respelt, *(set(foldable_words(own)) - set(respelt))])
    if model.corrections:
        listed["corrections"] = model.corrections
    if model.pinned:
        listed["pinned"] = model.pinned
    return listed


def vocabulary_of(listed: Mapping[str, Any]) -> Vocabulary:
    return Vocabulary(frozenset(listed.get("vocabulary", ())), tuple(map(frozenset, listed.get("additions", ()))))


def examples_of(listed: Mapping[str, Any], intents: list[str], vectors: np.ndarray, marked: State) -> Examples:
    """Return the rows that the file lists. Those that are out of scope are in the order of the rows of `marked`."""
    fingerprints = listed.get("fingerprints") or [None] * len(listed["texts"])
    added, corrected = set(listed.get("added", ())), set(listed.get("corrected", ()))
    rows = [
        Row(text or "", intents[label], added=int(place in added), picked=place in corrected, fingerprint=own or "")
        for place, (text, label, own) in enumerate(zip(listed["texts"], listed["labels"], fingerprints, strict=True))
    ]
    # Their logits are not stored.
    features = Features(vectors, np.empty((len(rows), 0)), np.array(listed["labels"]))

    # Older models have their texts or nothing, and a detector may hold only some of many.
    rejected = [Row(text, None, added=1) for text in listed.get("marked", ())]
    rejected += [Row("", None, added=1, fingerprint=own or "") for own in listed.get("out_of_scope", ())]
    held = int(marked["labels"].sum()) if marked else 0
    return Examples(rows, features, rejected if len(rejected) == held else [Row("", None, added=1)] * held)
