"""Where a model is significantly worse than another on the same rows, by McNemar's exact test."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

# One-sided, so that it agrees with a two-sided 5 %.
_LEVEL, _LEVEL_OF_INTENTS = 0.025, 0.05


def regressions(truths: Sequence[str | None], right: np.ndarray, right_before: np.ndarray) -> list[dict[str, Any]]:
    """Of the accuracy, the false accepts, and the share of each intent's rows that is right."""
    from scipy.stats import binom

    fixed, broken = (
        Counter(truths[row] for row in np.flatnonzero(flags).tolist())
        for flags in (right & ~right_before, right_before & ~right)
    )
    changed = {name: count for name, count in (fixed + broken).items() if name is not None}
    # Tarone's correction: only those intents share the level that have enough changes ever to reach it.
    sharing = next(
        k
        for k in range(1, len(changed) + 2)
        if sum(0.5**count <= _LEVEL_OF_INTENTS / k for count in changed.values()) <= k
    )
    tests = [
        ("accuracy", None, fixed.total(), broken.total(), _LEVEL),
        ("false_accepts", None, fixed[None], broken[None], _LEVEL),
        *(("intent", name, fixed[name], broken[name], _LEVEL_OF_INTENTS / sharing) for name in sorted(changed)),
    ]
    return [
        {"what": what, "intent": intent, "fixed": better, "broken": worse, "p": p}
        for what, intent, better, worse, level in tests
        if (p := float(binom.cdf(better, better + worse, 0.5))) <= level
    ]
