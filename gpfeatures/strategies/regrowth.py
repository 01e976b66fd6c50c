"""One child of guided growth: add what explains the errors, drop what earns no place, and fit."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from gpfeatures.features.trees import Feature, Tree, leaves, substitute, uses_numbers
from gpfeatures.model.model import Model
from gpfeatures.strategies import selection
from gpfeatures.strategies.conjunctions import MAX_LEAVES, Candidate, conjunctions, parities
from gpfeatures.strategies.products import products
from gpfeatures.strategies.proposers import Context, Proposer, crossovers, mutations
from gpfeatures.tasks.evidence import Errors, Evidence

_SHORTLIST = 3  # candidates that are tested exactly, for each one that is wanted
_TRUST = 0.7  # in the weights that the quadratic suggests, which only start the fit
_AT_STAKE = 400  # the weakest features, which are weighed against the candidates
MOST_WANTED = 500
_EXIT = 0.6  # of what a feature must explain to come, to stay
_THRIFT = 0.97  # for every two nodes of a tree


def regrown(
    context: Context, propose: Proposer, evidence: Evidence, wanted: int, limit: int
) -> Model:
    """The model, which is fitted to the evidence, with up to `wanted` new features and at most
    `limit` in all."""
    errors, count = evidence.errors(context.model), max(_SHORTLIST * wanted, evidence.shortlist)
    phases = evidence.phases
    candidates = conjunctions(errors, context.examples, phases, count)
    if uses_numbers(context.model.structure.operators):
        candidates += products(errors, phases, count // 2)
    for proposer in (propose, mutations, crossovers):
        candidates += _placed(context, islice(proposer(context), count // 24), phases)
    candidates = [
        c for c in candidates if not _is_input(c.tree, context.model) and context.is_sound(c.tree)
    ]

    def attempts() -> Iterator[tuple[list[Candidate], float]]:
        strict, *lenient = evidence.entries
        yield candidates, strict
        if outsiders := parities(errors, phases, strict):
            yield outsiders, strict
        yield from ((candidates, entry) for entry in lenient)

    for offered, entry in attempts():
        model = _selected(errors, offered, wanted, limit, entry)
        if model.next_number > context.model.next_number:
            break
    return evidence.fitted(model)


def _is_input(tree: Tree, model: Model) -> bool:
    bare = all(node.name == "NOT" for node in tree[:-1])
    return bare and int(tree[-1].name[1:]) in model.structure.inputs


def _placed(
    context: Context, trees: Iterable[Tree], phases: Sequence[int | None]
) -> list[Candidate]:
    whole = (substitute(tree, context.model.structure.expanded) for tree in trees)
    return [
        Candidate(tree, random.choice(phases))
        for tree in whole
        if 0 < leaves(tree) <= MAX_LEAVES and len(tree) <= 4 * MAX_LEAVES
    ]


def _selected(
    errors: Errors, candidates: Sequence[Candidate], wanted: int, limit: int, entry: float
) -> Model:
    model, first = errors.model, errors.model.structure.first_feature
    weakest = np.argsort(errors.worth, stable=True)
    excess = max(0, len(weakest) - limit)
    hopeless = weakest[: max(0, excess - _AT_STAKE)]
    at_stake = weakest[len(hopeless) :][: _AT_STAKE + min(excess, _AT_STAKE) + wanted]
    trees = [
        Candidate(model.structure.expanded[feature.name], feature.phase)
        for feature in map(model.features.__getitem__, at_stake)
    ] + list(candidates)
    features = tuple(Feature(f"f{i}", *each) for i, each in enumerate(trees))
    near = errors.quadratic(replace(model.structure, features=features))
    number = near.columns - first  # among `trees`
    appeal = np.array([_THRIFT ** len(trees[n].tree[::2]) if n >= 0 else 0 for n in number])
    held, offered = (
        np.flatnonzero(number < len(at_stake)),
        np.flatnonzero((number >= len(at_stake)) & ~near.repeats),
    )
    hessian, entry = near.hessian.astype(float), entry * errors.noise
    new = selection.added(hessian, near.slopes, held, offered, appeal[offered], wanted, entry)

    chosen = [trees[n] for n in number[new]]
    model = model.adding([c.tree for c in chosen], [c.phase for c in chosen], [0.0] * len(chosen))
    places = np.concatenate([np.arange(first), first + at_stake])[near.columns[held]]
    places = np.concatenate([places, first + len(weakest) + np.arange(len(new))])
    both = np.concatenate([held, new])
    cells = near.phases[both, None] + np.arange(near.slopes.shape[1]), places[:, None]
    gone, best = selection.pruned(
        hessian[np.ix_(both, both)],
        near.slopes[both],
        model.weights[cells] * near.units,
        appeal[both],
        len(model.features) - len(hopeless) - limit,
        _EXIT * entry,
    )
    weights = model.weights.copy()
    weights[cells] += _TRUST * (best / near.units - weights[cells])
    model = replace(model, weights=np.ascontiguousarray(weights[:, model.structure.families]))
    return model.dropping([*hopeless, *(places[gone] - first)])
