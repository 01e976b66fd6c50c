"""The pieces, for a DEAP program of one's own."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

from deap import base, gp

from gpfeatures.errors import InputError
from gpfeatures.experiments.evolution import warm_up
from gpfeatures.experiments.settings import Setup, prepare
from gpfeatures.features import trees as feature_trees
from gpfeatures.features.custom import find_operators
from gpfeatures.features.trees import Tree, within_limits
from gpfeatures.files import PathLike
from gpfeatures.model.model import Model
from gpfeatures.problem.game import ProblemLike, load_game
from gpfeatures.tasks.task import derive_seed

_ROUNDS = 10
_NEW_FEATURE_ACTIVITY = 0.25


def primitive_set(
    problem: ProblemLike, options: Mapping[str, Any] | None = None, operators: str = "boolean"
) -> gp.PrimitiveSetTyped:
    """The problem's primitives. Argument `x7` is `pset.observables[7]`."""
    vocabulary = load_game(problem, options).vocabulary
    primitives = feature_trees.primitive_set(vocabulary, find_operators(operators))
    primitives.observables = vocabulary.names
    return primitives


def make_toolbox(problem: PathLike, **settings: Any) -> base.Toolbox:
    """A Toolbox whose individuals are lists of trees. docs/deap.md lists its entries."""
    setup = prepare({"problem": problem, **settings, "method": "none"})
    warm_up(setup)
    pset = primitive_set(setup.game, operators=setup.settings.operators)
    toolbox = base.Toolbox()
    toolbox.pset = pset
    toolbox.register("feature", _random_tree, pset, setup.settings.height)
    toolbox.register("mate", _swap_features)
    toolbox.register("mutate", _mutate, pset, setup.settings.height)
    toolbox.register("compile", gp.compile, pset=pset)
    toolbox.register("train", _train, setup)
    toolbox.register("evaluate", _evaluate, setup, _train(setup, []))
    return toolbox


def _random_tree(pset: gp.PrimitiveSetTyped, height: int) -> Tree:
    kind = random.choice((bool, float)) if pset.primitives[float] else bool
    return Tree(gp.genFull(pset, 1, height, kind))


def _swap_features(first: list[Tree], second: list[Tree]) -> tuple[list[Tree], list[Tree]]:
    i, j = random.randint(0, len(first)), random.randint(0, len(second))
    first[i:], second[j:] = second[j:], first[i:]
    return first, second


def _mutate(pset: gp.PrimitiveSetTyped, height: int, trees: list[Tree]) -> tuple[list[Tree]]:
    """Add a tree, drop one, or regrow a branch of one."""
    action = random.choice(("add", "drop", "regrow")) if trees else "add"
    if action == "add":
        trees.append(_random_tree(pset, height))
    elif action == "drop":
        del trees[random.randrange(len(trees))]
    else:
        i = random.randrange(len(trees))
        (tree,) = gp.mutUniform(
            Tree(trees[i]), lambda pset, type_: gp.genFull(pset, 0, height, type_), pset
        )
        trees[i] = tree if within_limits(tree) else trees[i]
    return (trees,)


def _train(setup: Setup, trees: Sequence[Tree], games: int | None = None) -> Model:
    """A model with these features in every phase, trained from the start."""
    if not all(map(within_limits, trees)):
        raise InputError(f"A feature may have {feature_trees.MAX_NODES} nodes. Use gp.staticLimit.")
    model = setup.first_model().adding(
        trees, [None] * len(trees), [_NEW_FEATURE_ACTIVITY] * len(trees)
    )
    if model.structure.numeric:  # the step depends on a number's size
        model = model.with_activity(setup.task.examples(model, 0))
    games = games or setup.settings.child_games
    for i in range(_ROUNDS):
        played = range(games * i // _ROUNDS, games * (i + 1) // _ROUNDS)
        model = setup.task.train(model, played, setup.settings.seed, i / _ROUNDS)
    return model.dropping(model.overflowed) if model.overflowed else model


def _evaluate(setup: Setup, plain: Model, trees: Sequence[Tree]) -> tuple[float, int]:
    """Equity against a model with no features that was trained alike, and the number of nodes."""
    pairs, seed = range(setup.settings.duel_games // 2), derive_seed(setup.settings.seed, "duel")
    return setup.task.duel(_train(setup, trees), plain, pairs, seed).equity, sum(map(len, trees))
