"""From scores to numbers. No input or output."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

# A variance below this is rounding.
_NOTHING = 1e-18


@dataclass(frozen=True)
class Summary:
    """This sums up one score over several seeds."""

    mean: float | None
    std: float | None
    """This is the sample standard deviation."""
    seeds: int

    @property
    def varies(self) -> bool:
        """Tell whether the spread shows in two decimals. If not, "± 0.00" would call one measurement exact."""
        return round(self.std or 0, 2) > 0

    def __str__(self) -> str:
        if self.mean is None:
            return "n/a"
        return f"{self.mean:.2f} ± {self.std:.2f}" if self.varies else f"{self.mean:.2f}"


@dataclass(frozen=True)
class Estimate:
    """This is a mean over seeds. If it can be tested, it has its 95% interval and the two-sided p against 0."""

    mean: float
    seeds: int
    low: float | None = None
    high: float | None = None
    p: float | None = None

    def __str__(self) -> str:
        """Show it as a difference, with its sign and its interval."""
        return f"{self.mean:+.2f} " + ("(untested)" if self.p is None else f"[{self.low:+.2f}, {self.high:+.2f}]")


def summarise(scores: Iterable[float | None]) -> Summary:
    """Return the mean and the spread of the seeds' scores. A score of None is undefined, and is left out."""
    values = np.array([score for score in scores if score is not None])
    mean = float(values.mean()) if len(values) else None
    return Summary(mean, float(values.std(ddof=1)) if len(values) > 1 else None, len(values))


def over_seeds(values: Sequence[float]) -> Estimate:
    """Estimate the mean of independent seeds' values. If those are differences, this is the paired t-test."""
    return _estimate(values, [])


def over_rows_and_seeds(values: Sequence[float], left_out: np.ndarray) -> Estimate:
    """Estimate the mean of seeds that share their test rows, counting the chance in the rows by a jackknife.

    `values` is [seeds]. `left_out` is [rows], and has the mean over seeds without each row.
    """
    squares = (left_out - left_out.mean()) ** 2
    variance = (len(squares) - 1) * squares.mean()
    if not variance > _NOTHING:
        return Estimate(float(np.mean(values)), len(values))
    # Two models often differ on only a few of many rows, and only those are evidence. This is about their number.
    telling = squares.sum() ** 2 / (squares**2).sum()
    return _estimate(values, [(variance, max(telling - 1, _NOTHING))])


def _estimate(values: Sequence[float], others: list[tuple[float, float]]) -> Estimate:
    """Return the mean of the seeds' values, with its interval and its p by a t-test where those can be given.

    `others` are further variances of the mean, each with its degrees of freedom. They add as in Welch's test.
    """
    # scipy.stats would take a second to import.
    from scipy.special import stdtr, stdtrit

    mean = float(np.mean(values))
    seeds = len(values)
    if seeds < 2:
        return Estimate(mean, seeds)
    parts = [(float(np.var(values, ddof=1)) / seeds, seeds - 1.0), *others]
    variance = sum(part for part, _ in parts)
    if variance < _NOTHING:
        return Estimate(mean, seeds)
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    if freedom < 0.5:
        return Estimate(mean, seeds)
    margin = float(stdtrit(freedom, 0.975) * variance**0.5)
    p = float(2 * stdtr(freedom, -abs(mean) / variance**0.5))
    return Estimate(mean, seeds, mean - margin, mean + margin, p)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust the p-values by Holm's step-down rule, and return them in the same order."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()
