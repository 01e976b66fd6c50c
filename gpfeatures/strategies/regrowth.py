"""One child of guided growth: fit, add what explains the errors, drop what earns no place."""

import heapq
import random
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from threadpoolctl import threadpool_limits

from gpfeatures.features.trees import Feature, Tree, leaves, substitute
from gpfeatures.model.model import Model, Structure
from gpfeatures.strategies.conjunctions import MAX_LEAVES, Candidate, conjunctions
from gpfeatures.strategies.proposers import Context, Proposer, crossovers, mutations
from gpfeatures.tasks.lessons import Fit, Lessons, Regression

_SHORTLIST = 6  # candidates that are tested exactly, for each one that is wanted
_SEARCHED_BATCHES = 12_000  # of the newest lessons, to draw up that list
_ENTRY, _EXIT = 2.5**2, 2.0**2  # what a feature must explain to come and to stay, over the noise
_THRIFT = 0.97  # for each observable in a formula
_RIDGE = 0.5


def regrown(
    context: Context, propose: Proposer, lessons: Lessons, wanted: int, limit: int
) -> Model:
    """The model with up to `wanted` new features, and at most `limit` in all."""
    with threadpool_limits(1):  # threads would change the order of sums
        regression = Regression(context.model.structure, lessons)
        fit, known = regression.fit(context.model, 8), set(regression.fingerprints())
        del regression
        newest = lessons[-_SEARCHED_BATCHES:]
        errors = fit.errors[-newest.chances.size :]
        candidates = conjunctions(fit.model, newest, errors, fit.worth, _SHORTLIST * wanted)
        for proposer in (propose, mutations, crossovers):
            candidates += _placed(context, islice(proposer(context), wanted // 4 + 1))
        model = _with_best(fit, lessons, candidates, known, wanted)
        fit = Regression(model.structure, lessons).fit(model, 20)
        # Each feature's worth assumes that the others stay, so many are dropped in two goes.
        for last in (False, True):
            excess = max(0, len(fit.worth) - limit)
            count = excess if last else max(excess // 2, int((fit.worth < _EXIT * fit.noise).sum()))
            if count:
                model = fit.model.dropping(np.argsort(fit.worth, kind="stable")[:count].tolist())
                fit = Regression(model.structure, lessons).fit(model, 12 if last else 8)
    return fit.model


def _placed(context: Context, trees: Iterable[Tree]) -> list[Candidate]:
    expanded, phases = context.model.structure.expanded, context.examples.phases
    whole = (substitute(tree, expanded) for tree in trees)
    return [
        Candidate(tree, int(phases[random.randrange(len(phases))]))
        for tree in whole
        if leaves(tree) <= MAX_LEAVES and len(tree) <= 4 * MAX_LEAVES
    ]


def _with_best(
    fit: Fit, lessons: Lessons, candidates: Sequence[Candidate], known: set[float], wanted: int
) -> Model:
    """Matching pursuit: take the candidate that explains most, correct the errors, and repeat."""
    vocabulary = fit.model.structure.vocabulary
    features = tuple(Feature(f"f{i}", *each) for i, each in enumerate(candidates))
    trial = Regression(Structure(vocabulary, (), features), lessons)
    prints, numbers = trial.fingerprints(), trial.feature_numbers
    errors, curvatures = fit.errors.astype(np.float64), fit.curvatures
    ridge = _RIDGE * lessons.unit / (1 + len(vocabulary.images))
    thrift = np.array([_THRIFT ** leaves(candidates[n].tree) if n >= 0 else 0 for n in numbers])
    gains = trial.slopes(fit.errors) ** 2 / (trial.diagonal(curvatures) + ridge) * thrift
    queue, column = [(-gain, i) for i, gain in enumerate(gains)], trial.into_columns()
    heapq.heapify(queue)
    chosen: list[tuple[Candidate, float]] = []
    while queue and len(chosen) < wanted and -queue[0][0] > _ENTRY * fit.noise:
        promised, i = heapq.heappop(queue)
        if prints[i] in known:  # a constant, or a duplicate
            continue
        rows, values = column(i)
        bend = (curvatures[rows] * values**2).sum() + ridge
        weight = (errors[rows] * values).sum() / bend
        gain = weight**2 * bend * thrift[i]
        if gain < -0.9 * promised:  # those chosen since have explained some of it
            heapq.heappush(queue, (-gain, i))
        else:
            errors[rows] -= weight * values * curvatures[rows]
            known.add(prints[i])
            chosen.append((candidates[numbers[i]], weight))
    phases = [candidate.phase for candidate, _ in chosen]
    model = fit.model.adding(
        [candidate.tree for candidate, _ in chosen], phases, [0.0] * len(chosen)
    )
    weights = model.weights.copy()
    weights[phases, fit.model.weights.shape[1] + np.arange(len(chosen))] = [
        w / 2 for _, w in chosen
    ]
    return replace(model, weights=weights)
