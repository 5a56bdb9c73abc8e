"""A user's own losses and detectors: two that work, and some that fail."""

import os
import signal

import numpy as np
import torch

from trainers.detectors import Detector, Verdict
from trainers.detectors.balls import ADB
from trainers.losses import Loss, at_anchors


class Smoothed(Loss):
    def forward(self, vectors, logits, batch):
        smoothing = self.settings.options.get("smoothing", 0.1)
        return torch.nn.functional.cross_entropy(*at_anchors(logits, batch), label_smoothing=smoothing)


class TopLogit(Detector):
    def fit(self, train, dev):
        return {"least": np.quantile(train.logits.max(1), [0.05])}

    def judge(self, state, features):
        return Verdict(-features.logits, state["least"] - features.logits.max(1))


class Biased(Smoothed):
    def make_parameters(self, width, classes):
        self.bias = torch.nn.Parameter(torch.arange(float(classes)))


class LessBias(TopLogit):
    def judge(self, state, features):
        return Verdict(self.learned["bias"] / 100 - features.logits, super().judge(state, features).score)


class Failing(Smoothed):
    def forward(self, vectors, logits, batch):
        fault = self.settings.options["fault"]
        if fault == "raise":
            raise ZeroDivisionError("on purpose")
        if fault == "memory":
            torch.empty(2**60, dtype=torch.uint8)
        if fault == "index":
            logits[torch.tensor([len(logits)], device=logits.device)].sum().item()
        if fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        return super().forward(vectors, logits, batch) * (float("nan") if fault == "nan" else 1)


class FailsAtSeedOne(TopLogit):
    def fit(self, train, dev):
        if self.seed == 1 and not os.environ.get("MENDED"):
            raise ZeroDivisionError("on purpose")
        return super().fit(train, dev)


class WiderBalls(ADB):
    def fit(self, train, dev):
        state = super().fit(train, dev)
        return state | {"radii": np.multiply(state["radii"], 2)}
