"""A user's loss and detector that write down what they are handed, as loss.json and detector.json."""

import json
from pathlib import Path

import numpy as np
import torch

from trainers.batches import Batch
from trainers.detectors import Detector, Verdict
from trainers.features import Features
from trainers.losses import Loss, at_anchors


def read(settings, section):
    """Each field that release 1 had."""
    return {name: getattr(settings, name) for name in json.loads(Path("settings.json").read_text())[section]}


def shapes(value, names):
    return {name: list(getattr(value, name).shape) for name in names}


class RecordingLoss(Loss):
    def forward(self, vectors, logits, batch):
        anchors, labels = at_anchors(logits, batch)
        if not Path("loss.json").exists():
            handed = {
                "settings": read(self.settings, "encoder"),
                "types": [isinstance(self, torch.nn.Module), torch.is_tensor(vectors), isinstance(batch, Batch)],
                "cosine_offset": self.cosine_offset,
                "vectors": list(vectors.shape),
                "logits": list(logits.shape),
                "batch": shapes(batch, ("rows", "labels", "anchors", "groups", "negatives")),
                "without_partners": shapes(batch.without_partners(), ("rows", "groups")),
                "at_anchors": [list(anchors.shape), list(labels.shape)],
            }
            Path("loss.json").write_text(json.dumps(handed))
        return torch.nn.functional.cross_entropy(anchors, labels)


class RecordingDetector(Detector):
    def fit(self, train, dev):
        both = train.joined(dev)
        handed = {
            "settings": read(self.settings, "boundary"),
            "types": [isinstance(train, Features), isinstance(train.vectors, np.ndarray)],
            "seed": self.seed,
            "curve": self.curve,
            "train": shapes(train, ("vectors", "logits", "labels")),
            "classes": train.classes,
            "rows": [len(dev), len(both), len(both.select(both.labels == 0))],
        }
        Path("detector.json").write_text(json.dumps(handed))
        return {"least": np.zeros(1)}

    def judge(self, state, features):
        return Verdict(-features.logits, state["least"] - features.logits.max(1))
