"""Randomly generating operations (Turian 1997, Listing 2-2)."""

from dataclasses import replace

from gpfeatures.model.model import Model
from gpfeatures.strategies.novelty import grown
from gpfeatures.strategies.proposers import Context
from gpfeatures.strategies.strategy import Step, Strategy, Turn


class RandomOperations(Strategy):
    """Train a base model, add all the features at once, and train on."""

    def step(self, model: Model, turn: Turn) -> Step | None:
        if turn.index:
            return self.training_round(model, turn)
        if not (base := self.base_training(model, turn)):
            return None
        context = Context(base.model, self.task.examples(base.model, turn.seed), self.settings)
        model = grown(context, self.toolbox.propose, self.settings.features - len(model.features))
        record = {"kind": "dropped", "dropped": context.dropped} if context.dropped else None
        return replace(base, model=model, record=record, memory={"base": base.model})
