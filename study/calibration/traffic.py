"""`--traffic`: what a model gains from live messages that nobody has labelled."""

import random
from dataclasses import replace
from itertools import compress

import numpy as np

from study.calibration import thresholds
from study.calibration.evidence import Evidence
from study.model.model import Model
from trainers.features import Features

# A sample of this size gives the threshold to within a point.
_MOST_MESSAGES = 6_000
# Of the messages that the threshold will reject, the furthest are surest to be out of scope.
_MOST_SHARE = 0.3


def with_traffic(
    model: Model, texts: list[str], held_out: Evidence, open_share: float, source: str
) -> tuple[Model, str]:
    """Its detector has learnt the furthest messages as of no intent, and rejects the share that suits `open_share`."""
    answered = thresholds.share_to_answer(len(texts), held_out, open_share, source)
    sample = random.Random(0).sample(texts, min(len(texts), _MOST_MESSAGES))
    before = model.verdict(sample).score
    furthest = before > np.quantile(before, 1 - min(1 - answered, _MOST_SHARE))
    unknowns = _held_features(model, list(dict.fromkeys(compress(sample, furthest))))
    boundary = model.boundary.with_unknowns(unknowns)
    taught = replace(model, boundary=boundary)
    after = taught.verdict(sample).score
    learnt = f" The detector has learnt the {len(unknowns):,} furthest as of no intent."
    return taught.shifted(float(np.quantile(after, answered))), (
        f"The threshold now rejects {1 - answered:.1%} of the {len(texts):,} messages of {source}, read without "
        f"their identifiers, and not {np.mean(before > 0):.1%}. That suits {open_share:.0%} of them being out of "
        "scope: see --open-share." + learnt * (boundary.state is not model.boundary.state)
    )


def _held_features(model: Model, texts: list[str]) -> Features:
    """Return the distinct features of customers' messages, as a model may hold them."""
    features = model.features(texts)
    if texts:
        features = replace(features, vectors=model.featurizer.with_own_words_only(texts, features.vectors))
    return features.select(np.sort(np.unique(features.vectors, axis=0, return_index=True)[1]))
