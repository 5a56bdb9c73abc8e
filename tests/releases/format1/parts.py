"""A user's own loss and detector. Stored ids hold this file's digest, so not a byte of it may change."""

import numpy as np
import torch

from trainers.detectors import Detector, Verdict
from trainers.losses import Loss, at_anchors


class Smoothed(Loss):
    def forward(self, vectors, logits, batch):
        smoothing = self.settings.options["smoothing"]
        return torch.nn.functional.cross_entropy(*at_anchors(logits, batch), label_smoothing=smoothing)


class TopLogit(Detector):
    def fit(self, train, dev):
        return {"least": np.quantile(train.logits.max(1), [self.settings.options["share"]])}

    def judge(self, state, features):
        return Verdict(-features.logits, state["least"] / self.settings.scale - features.logits.max(1))
