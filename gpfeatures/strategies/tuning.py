"""Coefficient search: CMA-ES on a feature's constants, for equity against the parent."""

import random
from dataclasses import replace

import numpy as np
from deap import cma

from gpfeatures.compiling import Floats
from gpfeatures.features.trees import Feature, Tree, constant, is_constant
from gpfeatures.model.model import Model
from gpfeatures.strategies.ia import Child, Equity, IncrementalAddition
from gpfeatures.strategies.rgo import RandomOperations
from gpfeatures.strategies.strategy import Step, Turn

_RGO_SHARE = 0.3  # of a run that starts with no features
_FIRST_SPREAD = 0.3  # times each constant's size
_CLEAR = 2.0  # standard errors by which a smaller model may lose
_SMALLEST = 0.1  # size, so that a constant near zero can move


class _Point(list[float]):
    def __init__(self, values: Floats) -> None:
        super().__init__(values)
        self.fitness = Equity()


def constants(tree: Tree) -> list[float]:
    return [node.value for node in tree if is_constant(node)]


def with_constants(model: Model, index: int, values: Floats) -> Model:
    given, features = iter(values), list(model.features)
    nodes = (
        constant(float(f"{next(given):.4g}")) if is_constant(n) else n for n in features[index].tree
    )
    features[index] = replace(features[index], tree=Tree(nodes))
    return replace(model, structure=replace(model.structure, features=tuple(features)))


def tunable(model: Model) -> list[int]:
    """The features with constants, the greatest part in the score first."""
    parts = (model.weights**2 * model.activity)[:, model.structure.first_feature :].sum(axis=0)
    return [
        i for i in np.argsort(-parts, stable=True).tolist() if constants(model.features[i].tree)
    ]


def _helpers(model: Model, index: int) -> list[int]:
    """Numeric features of the same observables. They make up for a wrong constant, and hide it."""

    def kind(feature: Feature) -> tuple[object, ...]:
        tree = model.structure.expanded[feature.name]
        return feature.phase, tree[0].ret, {n.name for n in tree if not (n.arity or is_constant(n))}

    own = kind(model.features[index])
    return [
        i for i, f in enumerate(model.features) if i != index and own[1] is float and kind(f) == own
    ]


class CoefficientSearch(IncrementalAddition):
    """A step is `tunings` generations on one feature. The search's centre then meets the parent
    on fresh games. With no model to start from, RGO supplies the features."""

    default_patience = 3

    search: cma.Strategy
    index: int
    sizes: Floats
    points: list[_Point]

    def step(self, model: Model, turn: Turn) -> Step | None:
        done = int(np.asarray(turn.memory.get("tuned", 0)))
        if not turn.index and not model.features:
            step = RandomOperations(self.task, self.settings, self.toolbox).step(model, turn)
            return step and replace(step, memory={**step.memory, "tuned": np.array(-1)})
        settings, order = self.settings, tunable(model)
        games = settings.tunings * settings.children * (settings.child_games + settings.duel_games)
        games += 2 * settings.child_games + settings.confirm_games
        if (
            not order
            or (done < 0 and turn.progress < _RGO_SHARE)
            or (turn.last and turn.games < games)
        ):
            return self.training_round(model, turn)
        if turn.games < games:
            return None
        self.index = order[max(done, 0) % len(order)]
        return replace(
            self.tuned(model, turn), games=games, memory={"tuned": np.array(max(done, 0) + 1)}
        )

    def tuned(self, model: Model, turn: Turn) -> Step:
        formula = model.formulas[self.index]
        helpers = _helpers(model, self.index)
        lean, self.index = (
            model.dropping(helpers),
            self.index - sum(i < self.index for i in helpers),
        )
        start = np.array(constants(lean.features[self.index].tree))
        self.sizes, tried, dropped = np.maximum(np.abs(start), _SMALLEST), [], []
        self.search = cma.Strategy(
            start / self.sizes, _FIRST_SPREAD, lambda_=max(4, self.settings.children)
        )
        for number in range(self.settings.tunings):
            self.generation(lean, replace(turn, seed=turn.seed + number), self.settings.duel_games)
            tried += [
                [*(point * self.sizes).round(5).tolist(), *point.fitness.values]
                for point in self.points
            ]
            dropped += self.dropped
        found = self.search.centroid * self.sizes
        child, parent = self.trained([with_constants(lean, self.index, found), model], turn)
        child = self.sound(child, parent.model)
        duel = self.fresh_duel(child.model, parent.model, self.settings.confirm_games, turn.seed)
        accepted = duel.lead > -_CLEAR if helpers else duel.equity > 0
        record = {
            "kind": "tuning",
            "formula": formula,
            "start": start.tolist(),
            "tried": tried,
            "found": found.round(5).tolist(),
            "fresh": duel.equity,
            "accepted": accepted,
            "dropped": dropped,
        }
        return Step(child.model if accepted else parent.model, 0, record)

    def generate(self) -> list[Child]:
        state = np.random.get_state()  # DEAP's CMA-ES draws from numpy's global generator
        np.random.seed(random.getrandbits(32))
        self.points = self.search.generate(_Point)
        np.random.set_state(state)
        models = [
            with_constants(self.parent, self.index, point * self.sizes) for point in self.points
        ]
        return [self.sound(child, self.parent) for child in self.trained(models, self.turn)]

    def update(self, children: list[Child]) -> None:
        for point, child in zip(self.points, children, strict=True):
            point.fitness.values = child.fitness.values
        self.search.update(list(self.points))
