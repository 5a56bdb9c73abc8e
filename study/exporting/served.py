"""A trained encoder as ONNX will serve it, and how that compares with torch."""

from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np

from study.data import folds, protocol
from study.data.dataset import texts_of
from study.execute.pipeline import TrainedEncoder
from trainers.boundary import fit_boundary
from trainers.detectors import Verdict
from trainers.features import Features
from trainers.onnx.featurizer import OnnxFeaturizer, session_of

_NEEDED = (
    *("chardet", "emoji", "fastapi", "fastapi-offline", "httptools", "numpy", "onnxruntime", "prometheus-client"),
    *("pydantic", "pyyaml", "rapidfuzz", "safetensors", "threadpoolctl", "tokenizers", "typer", "uvicorn"),
)
_OF_DETECTORS = {"msp": ["scipy"], "doc": ["scipy"], "openmax": ["scipy"], "lof": ["scipy", "scikit-learn"]}
_MOST_COMPARED = 3000


def requirements(detector: str) -> str:
    pins = (f"{name}=={version(name)}\n" for name in sorted([*_NEEDED, *_OF_DETECTORS.get(detector, [])]))
    return "# Install these, and then this project's own wheel or git URL with --no-deps.\n" + "".join(pins)


@dataclass
class ServedEncoder(TrainedEncoder):
    @staticmethod
    def of(trained: TrainedEncoder, graphs: list[bytes]) -> "ServedEncoder":
        own = trained.featurizer
        served = OnnxFeaturizer(
            own.settings, own.tokenizers, own.characters, own.spelt_rightly, list(map(session_of, graphs))
        )
        encoder = ServedEncoder(trained.pipeline, trained.training, served, trained.curve)  # type: ignore[arg-type]
        if trained.training.settings.boundary.dropout:
            # A graph has no dropout.
            encoder.train_with_dropout = trained.train_with_dropout
        return encoder

    def features(self, split: str, rows: np.ndarray | None = None, with_dropout: bool = False) -> Features:
        whole, rows = self.rows(split, rows)
        features = self.featurizer.features(self.featurizer.as_read(texts_of(whole[row] for row in rows)))
        return replace(features, labels=self.training.open_set.labels(whole)[rows])


def compared(trained: TrainedEncoder, served: ServedEncoder) -> tuple[float, str]:
    """The shift that gives the served scores torch's threshold, and how far the two agree with it.

    Both detectors are fitted on the same folds of the training rows, and judge the rows and intents that are held out.
    """
    open_set, settings = trained.training.open_set, trained.training.settings
    rows = open_set.rows(dataset := trained.pipeline.inputs.datasets[trained.training.dataset], "train")
    taken = np.flatnonzero(np.arange(len(rows)) % -(-len(rows) // _MOST_COMPARED) == 0)
    taken = np.union1d(taken, np.unique(trained.train.labels, return_index=True)[1])
    alone = replace(dataset, train=[rows[row] for row in taken], dev=[], test=[])
    whole = protocol.OpenSetSplit(open_set.known, np.arange(len(taken)), np.arange(0))
    can_hide = len(open_set.known) >= folds.FEWEST_INTENTS
    dealt = folds.deal(alone, whole, folds.RUN_PARTS, 1, 0, "run") if can_hide else folds.deal_rows(alone, whole, 0)

    def verdict(features: Features, fold: folds.Fold) -> Verdict:
        shown, labels = fold.places[:-1], fold.open_set.labels(alone.train)
        every = Features(features.vectors[taken], features.logits[taken][:, shown], labels)
        train, dev = every.select(fold.open_set.train), every.select(fold.held[: 0 if open_set.pool else None])
        return fit_boundary(settings.parts, settings.boundary, train, dev, 0).judge(every.select(fold.held_out))

    pairs = [[verdict(side.train, fold) for side in (trained, served)] for fold in dealt if len(fold.held_out)]
    ours, theirs = (side.train.vectors for side in (trained, served))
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
