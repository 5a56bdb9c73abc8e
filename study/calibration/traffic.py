"""`--traffic`: what a model gains from live messages that nobody has labelled."""

import random
from dataclasses import replace
from itertools import compress

import numpy as np

from study.calibration.evidence import Evidence
from study.calibration.thresholds import Cuts
from study.data.dataset import Row
from study.data.privacy import Redactor
from study.model.model import Model
from trainers.errors import BadInput
from trainers.features import Features

_FEWEST_MESSAGES = 50
# A sample of this size gives the threshold to within a point.
_MOST_MESSAGES = 6_000
# Of the messages that the threshold will reject, the furthest are surest to be out of scope.
_MOST_SHARE = 0.3
# Held-out rows can't tell apart two thresholds whose accuracies are this close.
_NEARLY_BEST = 0.01
_PARTS = 4


def with_traffic(
    model: Model, messages: list[str], redactor: Redactor, held_out: Evidence, open_share: float, source: str
) -> tuple[Model, str]:
    """Teach the detector the furthest messages as of no intent, and move the threshold to suit `open_share`.

    The messages are as they were written, and only what the redactor leaves of them is encoded.
    Return the new model, and an account for the user.
    """
    texts = [row.text for message in messages if (row := redactor(Row(message, None)))]
    if len(texts) < _FEWEST_MESSAGES:
        raise BadInput(f"{source} has {len(texts)} messages, and --traffic needs {_FEWEST_MESSAGES}. Collect more.")
    if not held_out.is_mixed:
        raise BadInput("--traffic needs four intents, some with several sentences. Label messages for --calibrate.")
    sample = random.Random(0).sample(texts, min(len(texts), _MOST_MESSAGES))
    before = model.verdict(sample).score
    good_shares = nearly_best_shares(held_out, open_share)
    answered = share_to_answer(before, good_shares)

    is_far = before > np.quantile(before, max(good_shares.mean(), 1 - _MOST_SHARE))
    unknowns = _held_features(model, list(compress(sample, is_far)))
    taught = _with_unknowns(model, unknowns)
    after = _scores_as_new(model, sample, is_far, unknowns)

    account = (
        f"The threshold now rejects about {1 - answered:.1%} of new messages like the {len(texts):,} of {source}, read "
        f"without their identifiers, and not {np.mean(before > 0):.1%}. That suits {open_share:.0%} of them being "
        "out of scope: see --open-share."
    )
    if taught.boundary.state is not model.boundary.state:
        account += f" The detector has learnt the {len(_distinct(unknowns)):,} furthest as of no intent."
    return taught.shifted(float(np.quantile(after, answered))), account


def nearly_best_shares(held_out: Evidence, open_share: float) -> np.ndarray:
    """Return the share of held-out rows that each of the most accurate thresholds answers, at this open share."""
    cuts = Cuts.of(held_out, open_share)
    return cuts.accepted[cuts.accuracy > cuts.accuracy.max() - _NEARLY_BEST] / cuts.accepted[-1]


def share_to_answer(scores: np.ndarray, good_shares: np.ndarray) -> float:
    """Return the share of messages with these scores that the new threshold should answer.

    The present threshold and the held-out rows both err, so it is halfway between their shares. It goes further
    if that is outside the good shares by more than the sample's standard error.
    """
    present, suggested = np.mean(scores <= 0), good_shares.mean()
    error = np.sqrt(suggested * (1 - suggested) / len(scores))
    return float(np.clip((present + suggested) / 2, good_shares.min() - error, good_shares.max() + error))


def _scores_as_new(model: Model, texts: list[str], is_far: np.ndarray, unknowns: Features) -> np.ndarray:
    """Score each text by a detector that has learnt the far texts of the other parts. `unknowns` are their features.

    A text that the detector has learnt scores far higher than a new one like it, and would misplace the threshold.
    """
    parts = np.arange(len(texts)) % _PARTS
    scores = np.empty(len(texts))
    for part in range(_PARTS):
        of_others = unknowns.select(parts[is_far] != part)
        scores[part::_PARTS] = _with_unknowns(model, of_others).verdict(texts[part::_PARTS]).score
    return scores


def _with_unknowns(model: Model, unknowns: Features) -> Model:
    """Return the model with a detector that has learnt these rows as of no intent, if it can learn such rows."""
    return replace(model, boundary=model.boundary.with_unknowns(_distinct(unknowns)))


def _distinct(features: Features) -> Features:
    """Return the first of each set of equal rows."""
    _, firsts = np.unique(features.vectors, axis=0, return_index=True)
    return features.select(np.sort(firsts))


def _held_features(model: Model, texts: list[str]) -> Features:
    """Return the features of customers' messages, as a model may hold them. Equal texts get equal rows."""
    places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
    features = model.features(list(places))
    if texts:
        features = replace(features, vectors=model.featurizer.with_own_words_only(list(places), features.vectors))
    return features.select(np.array([places[text] for text in texts], int))
