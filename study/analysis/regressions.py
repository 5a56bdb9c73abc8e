"""Where a model is significantly worse than another on the same rows, by McNemar's exact test."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

# One-sided, so that it agrees with a two-sided 5 %.
_LEVEL = 0.025
_LEVEL_OF_INTENTS = 0.05


def regressions(truths: Sequence[str | None], right: np.ndarray, right_before: np.ndarray) -> list[dict[str, Any]]:
    """Return where a model is significantly worse than before: in accuracy, in false accepts, or on an intent."""
    from scipy.stats import binom

    fixed = Counter(truths[row] for row in np.flatnonzero(right & ~right_before).tolist())
    broken = Counter(truths[row] for row in np.flatnonzero(right_before & ~right).tolist())
    changed = {name: count for name, count in (fixed + broken).items() if name is not None}
    # Tarone's correction: only those intents share the level that have enough changes ever to reach it.
    sharing = 1
    while sum(0.5**count <= _LEVEL_OF_INTENTS / sharing for count in changed.values()) > sharing:
        sharing += 1
    tests = [
        ("accuracy", None, fixed.total(), broken.total(), _LEVEL),
        ("false_accepts", None, fixed[None], broken[None], _LEVEL),
        *(("intent", name, fixed[name], broken[name], _LEVEL_OF_INTENTS / sharing) for name in sorted(changed)),
    ]
    significant = []
    for what, intent, better, worse, level in tests:
        p = float(binom.cdf(better, better + worse, 0.5))
        if p <= level:
            significant.append({"what": what, "intent": intent, "fixed": better, "broken": worse, "p": p})
    return significant
