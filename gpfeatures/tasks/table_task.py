"""A table as a task: training is a regularised fit, and a duel compares losses on unseen rows."""

import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gpfeatures.model.model import Model
from gpfeatures.problem.vocabulary import Observed
from gpfeatures.tasks.rows import Rows
from gpfeatures.tasks.task import Duel

_EXAMPLES = 4096


@dataclass(frozen=True)
class TableTask:
    """Of its rows, which are in no order, three fifths train, one chooses and one confirms."""

    rows: Rows
    link: str
    _taught: list[Rows] = field(default_factory=list)

    @cached_property
    def _parts(self) -> list[Rows]:
        fifth = np.arange(len(self.rows)) % 5
        parts = (np.flatnonzero(part) for part in (fifth < 3, fifth == 3, fifth == 4))
        return [self.rows.take(part) if len(part) else self.rows for part in parts]

    def train(self, model: Model, games: range, seed: int, progress: float) -> Model:
        return self._parts[0].fitted(model)

    def duel(
        self, child: Model, parent: Model, pairs: range, seed: int, fresh: bool = False
    ) -> Duel:
        rows = self._parts[1 + fresh]
        gains = rows.losses(parent) - rows.losses(child)
        return Duel(np.repeat(gains, 2), np.arange(len(rows)))  # a row stands for a pair of games

    def examples(self, model: Model, seed: int) -> Observed:
        return self.rows.seen.take(slice(_EXAMPLES))

    def evidence(self, model: Model, from_net: bool) -> Rows:
        if from_net and not self._taught:
            self._taught.append(self._taught_by_net(model))
        return self._taught[0] if from_net else self.rows

    def _taught_by_net(self, model: Model) -> Rows:
        """The rows with what a small net says of them, rather than their own labels."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        rows, structure = self.rows, model.structure
        inputs = np.hstack([structure.vocabulary.unpack(rows.seen.rows), rows.seen.numbers])
        inputs = inputs[:, structure.inputs]
        if not structure.inputs:
            return rows
        inputs = (inputs - inputs.mean(axis=0)) / np.maximum(inputs.std(axis=0), 0.5)
        net = MLPRegressor(
            hidden_layer_sizes=(64,),
            alpha=0.05,
            learning_rate_init=0.01,
            max_iter=100,
            random_state=0,
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            net.fit(inputs, rows.targets.T if len(rows.targets) > 1 else rows.targets[0])
        said = net.predict(inputs).reshape(len(rows), -1).T
        if self.link != "linear":
            said = said.clip(1e-3, 1 - 1e-3)
            said /= said.sum(axis=0) if len(said) > 1 else 1
        return replace(rows, targets=said)
