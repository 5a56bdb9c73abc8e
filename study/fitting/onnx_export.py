"""A model as ONNX will serve it, and how that compares with torch."""

from importlib.metadata import version

import numpy as np

from study.data.dataset import Dataset
from study.data.folds import FEWEST_INTENTS
from study.data.place import Place
from study.data.protocols import RUN_PARTS, Protocol
from study.data.split import Fold, labels_of
from study.fitting.fit import refit
from study.model.model import Model
from trainers.boundary import fit_boundary
from trainers.detectors import Verdict
from trainers.features import Features
from trainers.onnx.featurizer import OnnxFeaturizer, session_of
from trainers.settings.methods import DETECTORS

_NEEDED = (
    *("chardet", "emoji", "fastapi", "fastapi-offline", "httptools", "numpy", "onnxruntime", "prometheus-client"),
    *("pydantic", "pyyaml", "rapidfuzz", "safetensors", "threadpoolctl", "tokenizers", "typer", "uvicorn"),
)
_OF_DETECTORS = {"msp": ["scipy"], "doc": ["scipy"], "openmax": ["scipy"], "lof": ["scipy", "scikit-learn"]}
_MOST_COMPARED = 3000


def requirements(detector: str) -> str:
    pins = (f"{name}=={version(name)}\n" for name in sorted([*_NEEDED, *_OF_DETECTORS.get(detector, [])]))
    return "# Install these, and then this project's own wheel or git URL with --no-deps.\n" + "".join(pins)


def served(model: Model, graphs: list[bytes], protocol: Protocol) -> tuple[Model, str]:
    """With its detector fitted on the graphs' features, and how far the two models agree."""
    own = model.featurizer
    sessions = list(map(session_of, graphs))
    featurizer = OnnxFeaturizer(
        own.settings, own.tokenizers, own.characters, own.spelt_rightly, sessions, vocabulary=own.vocabulary
    )
    in_onnx = refit(model, featurizer, protocol.split, protocol.seed)
    shift, account = _compared(model, in_onnx, protocol)
    return in_onnx.shifted(shift), account


def _compared(model: Model, in_onnx: Model, protocol: Protocol) -> tuple[float, str]:
    """The shift that gives the served scores torch's threshold, and how far the two agree with it.

    Both detectors are fitted on the same folds of the training rows, and judge the rows and intents that are held out.
    """
    settings, rows, sides = model.settings, model.examples.rows, [each.examples.features for each in (model, in_onnx)]
    taken = np.union1d(np.arange(0, len(rows), -(-len(rows) // _MOST_COMPARED)), np.unique(sides[0].labels, True)[1])
    numbered = [rows[row]._replace(number=row) for row in taken.tolist()]
    alone = type(protocol)(Dataset("", numbered, [], [], protocol.dataset.is_users_file), Place("", 1.0), 0)
    # What a loss has learnt for a user's detector may have a row for each intent, so then none is hidden.
    needs_all = model.boundary.detector.learned and settings.parts.detector not in DETECTORS
    hides = len(model.intents) >= FEWEST_INTENTS and not needs_all
    folds = alone.folds(RUN_PARTS, 1, "run") if hides else alone.folds_of_rows()

    def verdict(features: Features, fold: Fold) -> Verdict:
        intents = fold.split.intents if hides else model.intents
        shown = list(map(model.intents.index, intents))
        train, dev, held_out = (
            Features(features.vectors[places], features.logits[places][:, shown], labels_of(own, intents))
            for own in (fold.split.train, fold.split.dev, fold.held_out)
            for places in [[row.number for row in own]]
        )
        return fit_boundary(
            settings.parts, settings.boundary, train, dev, 0, learned=model.boundary.detector.learned
        ).judge(held_out)

    pairs = [[verdict(side, fold) for side in sides] for fold in folds if fold.held_out]
    ours, theirs = (side.vectors for side in sides)
    cosine = np.mean((ours * theirs).sum(1) / np.linalg.norm(ours, axis=1) / np.linalg.norm(theirs, axis=1))
    account = f"ONNX's features have a mean cosine of {cosine:.4f} with torch's."
    if not pairs:
        return 0.0, account
    (score, nearest), (served_score, served_nearest) = (
        [np.concatenate([getattr(each, name) for each in side]) for name in ("score", "nearest")]
        for side in zip(*pairs, strict=True)
    )
    near = np.abs(score) <= np.quantile(np.abs(score), 0.3)
    shift = float((served_score - score)[near].mean())
    same = np.where(score > 0, served_score > shift, (served_score <= shift) & (nearest == served_nearest))
    return shift, f"{account} They give the same answer on {same.mean():.1%} of {len(same):,} held-out rows."
