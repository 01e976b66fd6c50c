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
    return (task.duel(child.model, parent, range(games // 2), derive_seed(child.seed)).equity,)


class IncrementalAddition(Strategy):
    """Each generation, children with one new feature each compete to replace their parent.

    DEAP's loop takes only a fitness back from `evaluate`, so children train in `generate`.
    """

    parent: Model
    trained_parent: Model
    turn: Turn
    record: dict[str, Any]

    def step(self, model: Model, turn: Turn) -> Step | None:
        if not turn.index:
            return self.base_training(model, turn)
        games = generation_games(self.settings)
        if turn.games < games:
            return self.training_round(model, turn) if turn.last else None
        self.parent, self.turn = model, turn
        toolbox = copy.copy(self.toolbox)
        toolbox.register("generate", self.generate)
        toolbox.register("evaluate", _equity, self.task, model, self.settings.duel_games)
        toolbox.register("update", self.update)
        algorithms.eaGenerateUpdate(toolbox, ngen=1, verbose=False)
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
        fresh = None
        if self.settings.accept != "best":
            games = self.settings.confirm_games
            fresh = self.fresh_duel(best.model, self.trained_parent, games, self.turn.seed).equity
        accepted = fresh is None or fresh > 0
        self.parent = best.model if accepted else self.trained_parent
        self.record = {
            "equities": [child.fitness.values[0] for child in children],
            "best": next(i for i, child in enumerate(children) if child is best),
            "fresh": fresh,
            "accepted": accepted,
        }


def listing(record: Mapping[str, Any]) -> list[str]:
    """A generation in the words of the paper's Listing 3-1."""
    lines = [f"Equity between NEW {i} and OLD: {e:f}" for i, e in enumerate(record["equities"])]
    best = f"NEW {record['best']}"
    if record["fresh"] is not None:
        lines.append(f"Fresh equity between {best} and OLD, trained equally: {record['fresh']:f}")
    return [*lines, f"{best} becomes OLD" if record["accepted"] else "OLD goes on, trained"]
