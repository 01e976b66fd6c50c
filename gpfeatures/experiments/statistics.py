"""Intervals over seeds. Each family of them holds together with 95% confidence (Bonferroni)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

_POWER = 0.8


class Estimate(NamedTuple):
    """`low` and `high` are None when there is only one seed."""

    mean: float
    low: float | None
    high: float | None

    @property
    def clear_of_zero(self) -> bool:
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


def _quantile(comparisons: int) -> float:
    return 1 - 0.025 / comparisons


def mean_interval(values: Sequence[float], comparisons: int = 1) -> Estimate:
    mean, count = float(np.mean(values)), len(values)
    if count < 2:
        return Estimate(mean, None, None)
    error = np.std(values, ddof=1) / math.sqrt(count)
    margin = float(stdtrit(count - 1, _quantile(comparisons)) * error)
    return Estimate(mean, mean - margin, mean + margin)


def difference_interval(a: Sequence[float], b: Sequence[float], comparisons: int = 1) -> Estimate:
    """Welch's interval for the mean of `a` minus that of `b`, on independent seeds."""
    difference = float(np.mean(a) - np.mean(b))
    if min(len(a), len(b)) < 2:
        return Estimate(difference, None, None)
    of_a, of_b = (float(np.var(each, ddof=1)) / len(each) for each in (a, b))
    margin = 0.0
    if of_a + of_b:
        freedom = (of_a + of_b) ** 2 / (of_a**2 / (len(a) - 1) + of_b**2 / (len(b) - 1))
        margin = float(stdtrit(freedom, _quantile(comparisons))) * math.sqrt(of_a + of_b)
    return Estimate(difference, difference - margin, difference + margin)


def seeds_needed(a: Sequence[float], b: Sequence[float], comparisons: int = 1) -> float:
    """Seeds for each method that would show the observed difference four times in five."""
    difference = float(np.mean(a) - np.mean(b))
    if not difference:
        return math.inf
    variance = float(np.var(a, ddof=1) + np.var(b, ddof=1))
    sure = float(ndtri(_quantile(comparisons)))
    needed = variance * ((sure + float(ndtri(_POWER))) / difference) ** 2
    return max(math.ceil(needed + sure**2 / 4), len(a) + 1)  # the last term allows for Student's t


def interval_text(mean: float, low: float | None, high: float | None) -> str:
    return f"{mean:+.3f}" + ("" if low is None or high is None else f" [{low:+.3f}, {high:+.3f}]")
