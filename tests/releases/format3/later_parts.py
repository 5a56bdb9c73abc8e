"""A user's loss and detector that use what release 3 added. Stored ids hold this file's digest, so it can't change."""

import numpy as np
import torch
from torch.nn import functional as F

from trainers.detectors import Detector, Verdict
from trainers.losses import Loss, at_anchors


class Reversals(Loss):
    """Trains one more class on a text whose words are reversed."""

    def make_parameters(self, width, classes):
        self.unknown_label = classes
        self.unknown = torch.nn.Parameter(torch.ones(width))

    def extra_rows(self, texts, labels, random):
        words = texts[random.integers(len(texts))].split()
        return [(" ".join(reversed(words)), self.unknown_label)]

    def forward(self, vectors, logits, batch):
        assert list(batch.rows[batch.extra]) == [-1] * len(batch.extra)
        assert len(batch.extra) == int(self.training)
        unknown = self.settings.logit_scale * F.cosine_similarity(vectors, self.unknown[None])
        return F.cross_entropy(torch.column_stack([logits, unknown]), torch.as_tensor(batch.labels))


class Twins(Loss):
    """Draws each row toward a moving average's view of it."""

    dropout_views = 2
    follower_momentum = 0.9

    def forward(self, vectors, logits, batch):
        first, second = vectors.chunk(2)
        return F.cross_entropy(*at_anchors(logits, batch)) - F.cosine_similarity(first, second).mean()


class ExtraClass(Detector):
    def fit(self, train, dev):
        return {}

    def judge(self, state, features):
        direction = self.learned["unknown"] / np.linalg.norm(self.learned["unknown"])
        return Verdict(-features.logits, 16 * features.vectors @ direction - features.logits.max(1))
