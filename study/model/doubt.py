"""How far inside the boundary a clause must lie, when others beside it ask for nothing.

One of many may be accepted by chance. `benchmarks/bots/messages.py` chose the numbers, on practice bots.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# In logits of the confidence. If a short message is rejected as a whole, that speaks against its parts.
_IN_A_SHORT_MESSAGE, _IN_A_LONG_ONE, _AT_MOST = 0.8, 0.2, 1.5
_FEW_CLAUSES = 3
# The chance that any of a message's idle clauses may pass, if they are like the sentences below.
_RISK = 0.1

# They ask for nothing. Their scores show how readily a model accepts what people write around a request.
CHATTER = (
    *(
        "I am not sure that this is the right place",
        "we spoke about this some time ago",
        "my wife usually handles this",
    ),
    *("it is a long story", "I have been meaning to write for a while", "things have been busy at work"),
    *("I am new to all this", "a friend of mine had the same thing", "I looked everywhere", "that was a few days ago"),
    *("we were on holiday until yesterday", "I work night shifts", "as you may remember", "to give some background"),
    *("I live in a small village", "our son has just started school", "I do not want to make a fuss"),
    *("it was a present for my mother", "I read what you wrote", "nobody seems to know", "I would be very grateful"),
    *("there is no hurry", "I look forward to your reply", "let me know if you need anything else"),
    *("I have never had a problem before", "the neighbours were very kind", "I was ill for most of the winter"),
    *("we are a small family business", "I only noticed it this morning", "my English is not very good"),
    *("I am travelling at the moment", "this may be a silly question", "you were very helpful last time"),
    *("I asked around at the office", "it has been on my mind", "we have been with you for years"),
    *("I retired last autumn", "my brother said the same", "one more thing", "I think that is everything"),
)


@dataclass(frozen=True)
class Doubt:
    logit: float
    """The change of score that makes one logit of confidence."""
    scores_of_chatter: Callable[[], np.ndarray]

    @property
    def at_most(self) -> float:
        return _AT_MOST * self.logit

    def after_shift(self, by: float) -> "Doubt":
        """Once this is taken off all scores."""
        return Doubt(self.logit, lambda: self.scores_of_chatter() - by)

    def beside(self, idle: int, clauses: int) -> float:
        """In units of the score, in a message of so many clauses."""
        if not idle:
            return 0.0
        if clauses <= _FEW_CLAUSES:
            return _IN_A_SHORT_MESSAGE * self.logit
        by_chance = -float(np.quantile(self.scores_of_chatter(), _RISK / idle))
        return min(max(by_chance, 0) + _IN_A_LONG_ONE * self.logit, self.at_most)
