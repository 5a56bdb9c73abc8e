"""The chance that an intent is the right answer, from a text's score and its distances."""

import numpy as np

from trainers.common.frozen import Frozen

# Intents further down the list than this have no chance to speak of.
RANKS = 10


def gaps_of(distances: np.ndarray) -> np.ndarray:
    """[rows, RANKS]: how much further than the nearest intent each is, in order. Beyond the last it is infinite."""
    nearest, gaps = np.sort(distances, axis=1)[:, :RANKS], np.full((len(distances), RANKS), np.inf)
    gaps[:, : nearest.shape[1]] = nearest - nearest[:, :1]
    return gaps


class Confidence(Frozen):
    """A softmax over the nearest intents and "out of scope", whose logit is 0. The defaults are not fitted."""

    bias: float = 0.0
    of_score: float = 8.0
    of_gap: float = 8.0

    def log_chances(self, score: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        """[rows, RANKS + 1]. The last is of out of scope."""
        logits = np.zeros((len(score), RANKS + 1))
        logits[:, :RANKS] = (self.bias - self.of_score * score)[:, None] - self.of_gap * gaps
        return logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)

    def after_shift(self, by: float) -> "Confidence":
        """The same chances, once this is taken off the scores."""
        return self.model_copy(update={"bias": self.bias - self.of_score * by})
