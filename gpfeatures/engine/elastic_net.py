"""Coordinate descent for the elastic net (Friedman, Hastie and Tibshirani 2010)."""

import math

import numpy as np

from gpfeatures.compiling import Floats, entry, inlined, kernel
from gpfeatures.features.lanes import LANES
from gpfeatures.features.vectors import filled, load, store, total

_MOST_ROUNDS, _MOST_SWEEPS = 25, 60
_LONGEST_STEP = 4.0  # in log odds
_LEAST_BEND = 1e-4


@inlined
def _dot(a: Floats, b: Floats) -> float:
    sums = filled(0.0, LANES)
    for at in range(0, len(b), LANES):
        sums = sums + load(a, at, LANES) * load(b, at, LANES)
    return float(total(sums))


@inlined
def _odds(score: float) -> float:
    return math.exp(np.float32(min(max(score, -60.0), 60.0)))


@kernel
def _minimise(
    columns: Floats,
    errors: Floats,
    bends: Floats,
    weights: Floats,
    penalties: Floats,
    moments: Floats,
    tolerance: float,
) -> float:
    """Move `weights` to the least of a penalised quadratic, and return about what that gains.

    `errors` and `bends` are minus its slope and its curvature in each row's score; their length is
    a multiple of 32. Column 0 is the bias. It moves along with each other weight, which centres
    the columns. `penalties` has rows for L1 and L2, and `moments` is zeroed scratch of that shape.
    """
    gained, everything, whole = 0.0, True, _dot(columns[0], bends)
    for _ in range(_MOST_SWEEPS):
        largest = 0.0
        for j in range(len(weights)):
            if j and not (everything or weights[j]):
                continue
            column, old = columns[j], weights[j]
            slope = _dot(column, errors)
            if not old and abs(slope) <= penalties[0, j]:
                continue
            if not moments[1, j]:
                mean, squares = _dot(column, bends) / whole if j else 0.0, filled(0.0, LANES)
                for at in range(0, len(bends), LANES):
                    centred = load(column, at, LANES) - mean
                    squares = squares + centred * centred * load(bends, at, LANES)
                moments[0, j], moments[1, j] = mean, total(squares) + 1e-6
            mean, bend = moments[0, j], moments[1, j]
            pull = slope + bend * old
            new = (pull - max(-penalties[0, j], min(penalties[0, j], pull))) / (
                bend + penalties[1, j]
            )
            change = new - old
            weights[0] -= change * mean
            weights[j] = new
            for at in range(0, len(bends), LANES):
                moved = (load(column, at, LANES) - mean) * load(bends, at, LANES) * change
                store(errors, at, load(errors, at, LANES) - moved)
            largest = max(largest, bend * change * change)
            gained += bend * change * change
        if largest < tolerance and everything:
            break
        everything = largest < tolerance
    return gained


@entry
def fit_weights(
    columns: Floats,
    targets: Floats,
    linear: bool,
    weights: Floats,
    penalties: Floats,
    scores: Floats,
    by_row: Floats,
    by_column: Floats,
) -> None:
    """Newton's method, one output at a time. `scores` go with `weights`, and are kept so.

    One output is a value or the log odds of a class; several are a softmax. The zeroed scratch has
    four rows by row (errors, curvatures, summed odds, first errors), and three by column.
    """
    outputs, rows = targets.shape
    errors, bends, odds, before = by_row[0], by_row[1], by_row[2], by_column[2]
    for _ in range(_MOST_ROUNDS):
        gained = 0.0
        for row in range(0 if linear else rows):
            odds[row] = outputs == 1
            for k in range(outputs):
                odds[row] += _odds(scores[k, row])
        for k in range(outputs):
            for row in range(rows):
                guess = scores[k, row] if linear else min(_odds(scores[k, row]) / odds[row], 1)
                errors[row] = by_row[3, row] = targets[k, row] - guess
                bends[row] = 1 if linear else guess * (1 - guess) + _LEAST_BEND
            for j in range(len(before)):
                before[j], by_column[1, j] = weights[k, j], 0
            unit = _dot(errors, errors) / rows + 1e-9 if linear else 1.0
            gained += (
                _minimise(columns, errors, bends, weights[k], penalties, by_column, 0.003 * unit)
                / unit
            )
            longest = _LONGEST_STEP
            for row in range(rows):
                errors[row] = (by_row[3, row] - errors[row]) / bends[row]  # the change in score
                longest = max(longest, abs(errors[row]))
            length = 1.0 if linear else _LONGEST_STEP / longest
            for j in range(len(before)):
                weights[k, j] = before[j] + length * (weights[k, j] - before[j])
            for row in range(rows):
                old, scores[k, row] = scores[k, row], scores[k, row] + length * errors[row]
                if outputs > 1:
                    new = _odds(scores[k, row])
                    odds[row] = max(odds[row] + new - _odds(old), new)
        if gained < 0.1 * outputs**0.5:
            break
