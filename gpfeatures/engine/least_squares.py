"""The learner's LMS rule on examples of one's own, and its guard against divergence."""

import numpy as np
from numpy.typing import ArrayLike

from gpfeatures.compiling import Floats, Ints, entry
from gpfeatures.engine.linear import adjust
from gpfeatures.errors import DivergenceError, InputError

_DIVERGED = 1e3  # times the largest training value; no sound weight comes near


def refuse_divergence(weights: Floats, step: float, largest_value: float) -> None:
    if not np.all(np.abs(weights) < _DIVERGED * largest_value):
        raise DivergenceError(
            f"The weights diverged at step size {step:g}. Try a smaller one: step={step / 10:g}."
        )


def lms(weights: ArrayLike, features: ArrayLike, targets: ArrayLike, step: float) -> Floats:
    """The weights after w <- w + step * (target - w.x) * x for each example in turn."""
    updated = np.array(weights, np.float32)
    rows = np.array(features, np.float32, ndmin=2, order="C")
    values = np.array(targets, np.float64, ndmin=1)
    if rows.shape != (*values.shape, *updated.shape) or rows.ndim != 2:
        raise InputError("Give one row of features for each target, and a weight for each column.")
    _steps(updated, np.ones_like(updated), rows.T, values, float(step), np.zeros(0, np.uint32))
    refuse_divergence(updated, step, max(1.0, np.abs(values).max(initial=0)))
    return updated


@entry
def _steps(
    weights: Floats, rates: Floats, numbers: Floats, targets: Floats, step: float, no_slots: Ints
) -> None:
    by = 0.0
    for i in range(len(targets)):
        score = adjust(no_slots, 0, numbers, weights, rates, max(i - 1, 0), by, i)[0]
        by = step * (targets[i] - score)
    if by:
        adjust(no_slots, 0, numbers, weights, rates, len(targets) - 1, by, 0)
