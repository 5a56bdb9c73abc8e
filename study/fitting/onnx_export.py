"""A model as ONNX will serve it, and how that compares with torch."""

import math
from importlib.metadata import version

import numpy as np

from study.data.dataset import Dataset, Row
from study.data.folds import FEWEST_INTENTS
from study.data.intent_names import is_name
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
    """Return the text of a requirements file with the packages that serve an ONNX model with this detector."""
    pins = (f"{name}=={version(name)}\n" for name in sorted([*_NEEDED, *_OF_DETECTORS.get(detector, [])]))
    return "# Install these together with the wheel of open-intent-study-serve.\n" + "".join(pins)


def served(model: Model, graphs: list[bytes], protocol: Protocol) -> tuple[Model, str]:
    """Return the model as ONNX runs it, with its detector fitted again, and a note on how far it agrees with torch."""
    in_torch = model.featurizer
    sessions = list(map(session_of, graphs))
    featurizer = OnnxFeaturizer(
        in_torch.settings,
        in_torch.tokenizers,
        in_torch.characters,
        in_torch.spelt_rightly,
        sessions,
        vocabulary=in_torch.vocabulary,
    )
    in_onnx = refit(model, featurizer, protocol.split, protocol.seed)
    shift, account = _compared(model, in_onnx, protocol)
    return in_onnx.shifted(shift), account


def _compared(model: Model, in_onnx: Model, protocol: Protocol) -> tuple[float, str]:
    """Return the shift that gives ONNX's scores torch's threshold, and a note on how far the two then agree.

    Both detectors are fitted on the same folds of the training rows, and judge the rows and intents that are held out.
    """
    settings = model.settings
    learned = model.boundary.detector.learned
    torch_features = model.examples.features
    onnx_features = in_onnx.examples.features
    # What a loss has learnt for a user's detector may have a row for each intent, so then none is hidden.
    needs_all_intents = learned and settings.parts.detector not in DETECTORS
    hides_intents = len(model.intents) >= FEWEST_INTENTS and not needs_all_intents
    folds = [fold for fold in _folds_to_compare(model, protocol, hides_intents) if fold.held_out]

    def judge(features: Features, fold: Fold) -> Verdict:
        """Fit a detector on these features of the fold's split, and return its verdict on the held-out rows."""
        intents = fold.split.intents if hides_intents else model.intents
        shown = [model.intents.index(intent) for intent in intents]

        def features_of(rows: list[Row]) -> Features:
            indices = [row.number for row in rows]
            return Features(features.vectors[indices], features.logits[indices][:, shown], labels_of(rows, intents))

        train = features_of(fold.split.train)
        dev = features_of(fold.split.dev)
        boundary = fit_boundary(settings.parts, settings.boundary, train, dev, 0, learned=learned)
        return boundary.judge(features_of(fold.held_out))

    torch_verdicts = []
    onnx_verdicts = []
    for fold in folds:
        torch_verdicts.append(judge(torch_features, fold))
        onnx_verdicts.append(judge(onnx_features, fold))
    cosine = _mean_cosine(torch_features.vectors, onnx_features.vectors)
    account = f"ONNX's features have a mean cosine of {cosine:.4f} with torch's."
    if not folds:
        return 0.0, account
    score, nearest = _scores_and_nearest(torch_verdicts)
    onnx_score, onnx_nearest = _scores_and_nearest(onnx_verdicts)
    near_threshold = np.abs(score) <= np.quantile(np.abs(score), 0.3)
    shift = float((onnx_score - score)[near_threshold].mean())
    same = np.where(score > 0, onnx_score > shift, (onnx_score <= shift) & (nearest == onnx_nearest))
    return shift, f"{account} They give the same answer on {same.mean():.1%} of {len(same):,} held-out rows."


def _folds_to_compare(model: Model, protocol: Protocol, hides_intents: bool) -> list[Fold]:
    """Deal a sample of the model's training rows into folds. Each row's number is its index among the model's rows."""
    # The names' rows come last, so leaving them out moves no other row.
    rows = [row for row in model.examples.rows if not is_name(row)]
    step = math.ceil(len(rows) / _MOST_COMPARED)
    _, first_of_each_intent = np.unique(model.examples.features.labels, return_index=True)
    taken = np.union1d(np.arange(0, len(rows), step), first_of_each_intent)
    numbered = [rows[index]._replace(number=index) for index in taken.tolist()]
    sample = Dataset("", numbered, [], [], protocol.dataset.is_users_file)
    on_sample = type(protocol)(sample, Place("", 1.0), 0)
    return on_sample.folds(RUN_PARTS, 1, "run") if hides_intents else on_sample.folds_of_rows()


def _mean_cosine(first: np.ndarray, second: np.ndarray) -> float:
    """Return the mean cosine between each row of one matrix and the same row of the other."""
    return float(np.mean((first * second).sum(1) / np.linalg.norm(first, axis=1) / np.linalg.norm(second, axis=1)))


def _scores_and_nearest(verdicts: list[Verdict]) -> tuple[np.ndarray, np.ndarray]:
    """Join several verdicts into one array of scores and one of nearest intents."""
    scores = np.concatenate([verdict.score for verdict in verdicts])
    nearest = np.concatenate([verdict.nearest for verdict in verdicts])
    return scores, nearest
