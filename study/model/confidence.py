"""The chance that an intent is the right answer, from a text's score and its distances."""

import numpy as np

from trainers.common.frozen import Frozen

# Intents further down the list than this have no chance to speak of.
RANKS = 10


def gaps_of(distances: np.ndarray) -> np.ndarray:
    """Return [rows, RANKS]: how much further each intent is than the nearest, in order, padded with infinity."""
    nearest = np.sort(distances, axis=1)[:, :RANKS]
    gaps = np.full((len(distances), RANKS), np.inf)
    gaps[:, : nearest.shape[1]] = nearest - nearest[:, :1]
    return gaps


class Confidence(Frozen):
    """This is a softmax over the nearest intents and "out of scope", whose logit is 0. The defaults are not fitted."""

    bias: float = 0.0
    of_score: float = 8.0
    of_gap: float = 8.0

    def log_chances(self, score: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """Return [rows, RANKS + 1]: the log chance of each intent, nearest first, and last that of out of scope."""
        logits = np.zeros((len(score), RANKS + 1))
        logits[:, :RANKS] = (self.bias - self.of_score * score)[:, None] - self.of_gap * gaps
        return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)

    def chances(self, score: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Return [rows, RANKS + 1]: the chance of each intent, nearest first, and last that of out of scope."""
        return np.exp(self.log_chances(score, gaps_of(distances)))

    @property
    def even_odds_score(self) -> float:
        """Return the score at which the nearest intent is as likely as out of scope."""
        return self.bias / self.of_score

    def after_shift(self, by: float) -> "Confidence":
        """Return the confidence that gives the same chances once `by` is taken off the scores."""
        return self.model_copy(update={"bias": self.bias - self.of_score * by})
