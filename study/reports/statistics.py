"""From scores to numbers. No input or output."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Summary:
    mean: float | None
    std: float | None
    """The sample standard deviation."""
    seeds: int

    def __str__(self) -> str:
        if self.mean is None:
            return "n/a"
        return f"{self.mean:.2f}" if self.std is None else f"{self.mean:.2f} ± {self.std:.2f}"


@dataclass(frozen=True)
class Paired:
    difference: float
    low: float
    high: float
    p: float


def summarise(scores: Iterable[float | None]) -> Summary:
    """[seeds], with None where the score is undefined."""
    values = np.array([score for score in scores if score is not None])
    mean = float(values.mean()) if len(values) else None
    return Summary(mean, float(values.std(ddof=1)) if len(values) > 1 else None, len(values))


def margin(summary: Summary) -> float:
    """Half the 95% interval of the mean. 0 for one seed."""
    from scipy.stats import t

    return float(t.ppf(0.975, summary.seeds - 1) * summary.std / summary.seeds**0.5) if summary.std else 0.0


def paired(first: Sequence[float], second: Sequence[float]) -> Paired:
    """Two [seeds ≥ 2] to the mean of first − second, its 95% interval, and the two-sided t-test's p."""
    # It takes half a second to import, and only comparisons need it.
    from scipy.stats import ttest_rel

    differences = np.subtract(first, second)
    mean = float(differences.mean())
    if np.ptp(differences) < 1e-9:
        # With no spread, the test is undefined.
        return Paired(mean, mean, mean, float(abs(mean) < 1e-9))
    test = ttest_rel(first, second)
    low, high = test.confidence_interval()
    return Paired(mean, float(low), float(high), float(test.pvalue))


def holm(p_values: Sequence[float]) -> list[float]:
    """[tests] to [tests]: p-values adjusted by Holm's step-down rule."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()
