"""Stepwise choice of columns, on a quadratic picture of the loss.

A column is judged by what it adds to all the others, so one that only repeats them stays out.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

from gpfeatures.compiling import Floats, Ints

_NEW = 1e-4  # the share of a column that must be its own


def added(
    hessian: Floats,
    slopes: Floats,
    held: Ints,
    offered: Ints,
    appeal: Floats,
    count: int,
    entry: float,
) -> Ints:
    """Up to `count` of the `offered` columns, in turn the one that explains most.

    Gains are multiplied by `appeal`, and must reach `entry`.
    """
    left, pull = hessian[np.ix_(offered, offered)], slopes[offered]
    sizes = left.diagonal().copy()
    if len(held):
        root = cholesky(hessian[np.ix_(held, held)], lower=True, check_finite=False)
        known = solve_triangular(
            root, hessian[np.ix_(held, offered)], lower=True, check_finite=False
        )
        left -= known.T @ known
        pull = pull - known.T @ solve_triangular(root, slopes[held], lower=True, check_finite=False)
    own, chosen = left.diagonal().copy(), []
    directions = np.zeros((min(count, len(offered)), len(offered)))
    for done in range(len(directions)):
        gains = (
            np.square(pull).sum(axis=1) / np.maximum(own, 1e-300) * appeal * (own > _NEW * sizes)
        )
        if not gains[best := int(gains.argmax())] > entry:
            break
        length = np.sqrt(own[best])
        directions[done] = (left[best] - directions[:done, best] @ directions[:done]) / length
        pull = pull - np.outer(directions[done], pull[best] / length)
        own -= directions[done] ** 2
        own[best] = 0
        chosen.append(best)
    return offered[chosen]


def pruned(
    hessian: Floats, slopes: Floats, weights: Floats, appeal: Floats, count: int, exit: float
) -> tuple[Ints, Floats]:
    """Drop at least `count` columns, in turn the one that is missed least, and any that explains
    less than `exit`. Only those with some `appeal` may go. Returns them, and the best weights."""
    factor, loose = cho_factor(hessian, check_finite=False), np.flatnonzero(appeal)
    weights = weights + cho_solve(factor, slopes, check_finite=False)
    inverse = cho_solve(factor, np.eye(len(hessian))[:, loose], check_finite=False).T
    slack = inverse[np.arange(len(loose)), loose]
    dropped: list[int] = []
    directions = np.zeros((len(loose), len(hessian)))
    for done in range(len(loose)):
        losses = np.square(weights[loose]).sum(axis=1) / slack * appeal[loose]
        losses[dropped] = np.inf
        if losses[least := int(losses.argmin())] >= exit and done >= count:
            break
        column, length = loose[least], np.sqrt(slack[least])
        directions[done] = (inverse[least] - directions[:done, column] @ directions[:done]) / length
        weights -= np.outer(directions[done], weights[column] / length)
        slack = np.maximum(slack - directions[done, loose] ** 2, 1e-300)
        dropped.append(least)
    return loose[dropped], weights
