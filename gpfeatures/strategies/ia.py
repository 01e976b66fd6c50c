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
from gpfeatures.strategies.novelty import Novelty, Proposal, with_proposals
from gpfeatures.strategies.proposers import Context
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
    dropped: list[str]  # why proposals and children were, in this generation

    def generation(self, parent: Model, turn: Turn, duel_games: int) -> None:
        self.parent, self.turn, self.dropped = parent, turn, []
        toolbox = copy.copy(self.toolbox)
        toolbox.register("generate", self.generate)
        toolbox.register("evaluate", _equity, self.task, parent, duel_games)
        toolbox.register("update", self.update)
        algorithms.eaGenerateUpdate(toolbox, ngen=1, verbose=False)

    def generate(self) -> list[Child]:
        raise NotImplementedError

    def update(self, children: list[Child]) -> None:
        raise NotImplementedError

    def context(self, model: Model) -> Context:
        return Context(
            model, self.task.examples(model, self.turn.seed), self.settings, self.dropped
        )

    def sound(self, child: Child, otherwise: Model) -> Child:
        """The child, unless one of its features has overflowed."""
        self.dropped += child.model.overflows
        return Child(otherwise, child.seed) if child.model.overflowed else child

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
        } | ({"dropped": self.dropped} if self.dropped else {})


class IncrementalAddition(OnePlusLambda):
    """Each generation, children with new features compete to replace their parent."""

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
        """The children, untrained."""
        context, settings = self.context(self.parent), self.settings
        proposals = Novelty(context).screened(self.toolbox.propose(context))
        return [
            self.bearing(list(islice(proposals, settings.additions)))
            for _ in range(settings.children)
        ]

    def bearing(self, proposals: list[Proposal]) -> Model:
        """The parent with new features. If it is full, it gives up an old one for each."""
        child, old = (
            with_proposals(self.parent, proposals[: self.settings.features]),
            len(self.parent.features),
        )
        excess = len(child.features) - self.settings.features
        return child.dropping(random.sample(range(old), excess)) if excess > 0 else child

    def generate(self) -> list[Child]:
        confirmed = self.settings.accept != "best"
        children = self.trained(self.offspring() + [self.parent] * confirmed, self.turn)
        self.trained_parent = children.pop().model if confirmed else self.parent
        return [self.sound(child, self.trained_parent) for child in children]

    def trained(self, models: list[Model], turn: Turn) -> list[Child]:
        settings = self.settings
        children = [
            Child(model, derive_seed(turn.seed, 0 if settings.share_dice else i))
            for i, model in enumerate(models)
        ]
        train = partial(_trained, self.task, settings.child_games, turn.progress)
        return list(self.toolbox.map(train, children))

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
    lines += [f"Dropped: {why}" for why in record.get("dropped", ())]
    best = f"NEW {record['best']}"
    if record["fresh"] is not None:
        lines.append(f"Fresh equity between {best} and OLD: {record['fresh']:f}")
    return [*lines, f"{best} becomes OLD" if record["accepted"] else "OLD goes on"]
