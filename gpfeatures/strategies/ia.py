"""Incremental addition (Turian 1997, Listings 2-3 and 2-5) as a (1+λ) strategy."""

import copy
import random
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from deap import algorithms, base, tools

from gpfeatures.model.model import Model
from gpfeatures.strategies.proposers import Context, Novelty, with_proposals
from gpfeatures.strategies.strategy import Growth, Step, Strategy, Turn
from gpfeatures.tasks.task import Task, derive_seed


class Equity(base.Fitness):  # type: ignore[misc]
    weights = (1.0,)


@dataclass
class Child:
    model: Model
    seed: int
    fitness: Equity = field(default_factory=Equity)


def generation_games(settings: Growth) -> int:
    games = settings.children * (settings.child_games + settings.duel_games)
    return games + (settings.child_games + settings.confirm_games) * (settings.accept != "best")


def _trained(task: Task, games: int, progress: float, child: Child) -> Child:
    return Child(task.train(child.model, range(games), child.seed, progress), child.seed)


def _equity(task: Task, parent: Model, games: int, child: Child) -> tuple[float]:
    pairs = range(games // 2)
    return (task.duel(child.model, parent, pairs, derive_seed(child.seed)).equity if pairs else 0,)


class OnePlusLambda(Strategy):
    """A strategy object for DEAP's generate-update loop. Fitness is equity against the parent.

    That loop takes only a fitness back from `evaluate`, so children train in `generate`.
    """

    parent: Model
    turn: Turn
    record: dict[str, Any]

    def generation(self, parent: Model, turn: Turn, duel_games: int) -> None:
        self.parent, self.turn = parent, turn
        toolbox = copy.copy(self.toolbox)
        toolbox.register("generate", self.generate)
        toolbox.register("evaluate", _equity, self.task, parent, duel_games)
        toolbox.register("update", self.update)
        algorithms.eaGenerateUpdate(toolbox, ngen=1, verbose=False)

    def generate(self) -> list[Child]:
        raise NotImplementedError

    def update(self, children: list[Child]) -> None:
        raise NotImplementedError

    def decide(
        self,
        children: list[Child],
        best: Child,
        fresh: float | None,
        accepted: bool,
        otherwise: Model,
    ) -> None:
        self.parent = best.model if accepted else otherwise
        self.record = {
            "equities": [child.fitness.values[0] for child in children],
            "best": next(i for i, child in enumerate(children) if child is best),
            "fresh": fresh,
            "accepted": accepted,
        }


class IncrementalAddition(OnePlusLambda):
    """Each generation, children with one new feature each compete to replace their parent."""

    trained_parent: Model

    def step(self, model: Model, turn: Turn) -> Step | None:
        if not turn.index:
            return self.base_training(model, turn)
        games = generation_games(self.settings)
        if turn.games < games:
            return self.training_round(model, turn) if turn.last else None
        self.generation(model, turn, self.settings.duel_games)
        return Step(self.parent, games, self.record)

    def offspring(self) -> list[Model]:
        """The children, untrained. A parent that is full gives up a feature for each new one."""
        parent, settings = self.parent, self.settings
        context = Context(parent, self.task.examples(parent, self.turn.seed), settings)
        proposals = Novelty(context).screened(self.toolbox.propose(context))
        children = []
        for proposal in islice(proposals, settings.children if settings.features else 0):
            child = with_proposals(parent, [proposal])
            if len(child.features) > settings.features:
                child = child.dropping([random.randrange(len(parent.features))])
            children.append(child)
        return children + [parent] * (settings.children - len(children))

    def generate(self) -> list[Child]:
        settings, turn = self.settings, self.turn
        models = self.offspring() + [self.parent] * (settings.accept != "best")
        children = [
            Child(model, derive_seed(turn.seed, 0 if settings.share_dice else i))
            for i, model in enumerate(models)
        ]
        train = partial(_trained, self.task, settings.child_games, turn.progress)
        children = list(self.toolbox.map(train, children))
        if settings.accept != "best":
            self.trained_parent = children.pop().model
        return children

    def update(self, children: list[Child]) -> None:
        (best,) = tools.selBest(children, 1)
        if self.settings.accept == "best":
            self.decide(children, best, None, True, self.parent)
        else:
            games = self.settings.confirm_games
            fresh = self.fresh_duel(best.model, self.trained_parent, games, self.turn.seed).equity
            self.decide(children, best, fresh, fresh > 0, self.trained_parent)


def listing(record: Mapping[str, Any]) -> list[str]:
    """A generation in the words of the paper's Listing 3-1."""
    lines = [f"Equity between NEW {i} and OLD: {e:f}" for i, e in enumerate(record["equities"])]
    best = f"NEW {record['best']}"
    if record["fresh"] is not None:
        lines.append(f"Fresh equity between {best} and OLD: {record['fresh']:f}")
    return [*lines, f"{best} becomes OLD" if record["accepted"] else "OLD goes on"]
