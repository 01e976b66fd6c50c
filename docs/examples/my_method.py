"""A proposer and a strategy of one's own: `gpfeatures evolve backgammon --method my_method.py`."""

import random
from dataclasses import replace

from gpfeatures import Context, Strategy, combine, grown


def propose(context):
    """Yield trees for as long as they are wanted: here, conjunctions of three operands."""
    operands = context.pset.terminals[bool]
    while True:
        a, b, c = ([operand] for operand in random.sample(operands, 3))
        yield combine("AND", a, combine("AND", b, c))


class Drip(Strategy):
    """Add features at an even pace through the run."""

    def step(self, model, turn):
        step = self.training_round(model, turn)
        due = round(turn.progress * self.settings.features) - len(model.features)
        if due <= 0:
            return step
        context = Context(step.model, self.task.examples(step.model, turn.seed), self.settings)
        return replace(step, model=grown(context, self.toolbox.propose, due))


strategy = Drip
