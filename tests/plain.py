"""Slow and obvious versions of what the compiled loops do."""

import numpy as np
from deap import gp

from gpfeatures.features.trees import primitive_set


def columns(model, observed):
    """The bias, every observable and every feature, by `gp.compile`, for each position."""
    structure, vocabulary = model.structure, model.structure.vocabulary
    holds = vocabulary.unpack(observed.rows)
    values = [*holds.T, *observed.numbers.T.astype(float)]
    pset, images = (
        primitive_set(vocabulary, structure.all_operators),
        [range(len(values)), *vocabulary.images],
    )
    features = [
        np.mean([gp.compile(tree, pset)(*(values[i] for i in image)) for image in images], axis=0)
        * (True if feature.phase is None else observed.phases == feature.phase)
        for tree, feature in zip(model.trees, model.features, strict=True)
    ]
    inputs = [value * (i in structure.inputs) for i, value in enumerate(values)]
    return np.column_stack([np.ones(len(holds)), *inputs, *features]).astype(float)


def logistic(x):
    tail = 1 / (1 + (1 + abs(x) / 64) ** 64)
    return 1 - tail if x > 0 else tail


def points(model, score, max_points):
    score = score / model.scale
    if model.link == "linear":
        return score
    return sum(logistic(score - 3 * k) - logistic(-score - 3 * k) for k in range(max_points))


def value(game, model, position):
    observed = game.observe(position[np.newaxis])
    score = columns(model, observed)[0] @ model.weights[observed.phases[0]]
    return points(model, score, game.problem.max_points)


def minimax(game, leaf, position, depth):
    result = game.result(position)
    if result is not None:
        return result
    if not depth:
        return leaf(position)
    ways = list(game.problem.rolls.values()) or [1]
    best = [
        max(-minimax(game, leaf, after, depth - 1) for after in game.successors(position, roll))
        for roll in range(len(ways))
    ]
    return np.average(best, weights=ways)
