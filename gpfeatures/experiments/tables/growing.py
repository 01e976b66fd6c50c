"""Growing a model on a table, to the size that validation supports.

Each inner fold grows its own features: choosing them on all rows and validating only their
weights would accept noise. The folds say how many steps pay; then all rows take that many.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Any

import numpy as np

from gpfeatures.compiling import Floats
from gpfeatures.experiments.tables.settings import TableSettings
from gpfeatures.model.model import Model
from gpfeatures.options import MAX_GAMES
from gpfeatures.strategies.methods import Method
from gpfeatures.strategies.strategy import Memory, Turn, one_thread, seeded
from gpfeatures.tasks.rows import Rows
from gpfeatures.tasks.table_task import TableTask
from gpfeatures.tasks.task import derive_seed

_FOLDS = 5
_SPARE_STEPS = 3  # for all rows, if they have not yet got as far as the folds did
_SURE = 2.0  # standard errors; several steps are looked at
_ENOUGH = 2_000  # validation rows, after which no further fold is used
_SEARCHING = 0.2  # the least penalty while features are sought, over the root of the rows
_WEAKEST, _RATIO = 0.01, 2.5  # of the penalties that are tried


@dataclass
class _Fold:
    rows: Rows
    held_out: Rows
    model: Model


@dataclass(frozen=True)
class Grown:
    model: Model
    log: list[dict[str, Any]] = field(default_factory=list)


def grow(blank: Model, rows: Rows, settings: TableSettings, say: Callable[[str], None]) -> Grown:
    with one_thread():
        return _Grower(blank, rows, settings, say).grown()


def steps(
    method: str, settings: TableSettings, rows: Rows, model: Model, log: list[dict[str, Any]]
) -> Iterator[Model]:
    """The model after each step of a strategy."""
    # A close fit of classes leaves hardly any errors to search by.
    least = _SEARCHING * len(rows) ** 0.5 * (model.link != "linear")
    task = TableTask(replace(rows, penalty=max(rows.penalty, least)), model.link)
    strategy = Method.named(method, settings.proposer).build(task, settings, map)
    memory: Memory = {}
    for index in count():
        seed = derive_seed(settings.seed, method, index)
        with seeded(seed):
            step = strategy.step(model, Turn(index, seed, 1.0, MAX_GAMES, False, memory))
        if step:
            model, memory = step.model, {**memory, **step.memory}
            log += [{"kind": "generation", **step.record}] if step.record else []
        fitted = rows.fitted(model)
        if fitted.overflowed:
            log.append({"kind": "dropped", "dropped": fitted.overflows})
            model = model.dropping(fitted.overflowed)
            fitted = rows.fitted(model)
        yield fitted


class _Grower:
    def __init__(
        self, blank: Model, rows: Rows, settings: TableSettings, say: Callable[[str], None]
    ) -> None:
        self.blank, self.settings, self.say = blank, settings, say
        self.deadline = time.process_time() + (settings.seconds or np.inf)
        self.log: list[dict[str, Any]] = []
        rng = np.random.default_rng(derive_seed(settings.seed, "rows"))
        self.rows = rows.take(rng.permutation(len(rows)))
        # Dealing out the rows in order of their target gives each fold its share of every class.
        targets = self.rows.targets
        dealt = (
            np.argsort(np.argsort(targets.argmax(axis=0) + targets[0] / 2, stable=True)) % _FOLDS
        )
        used = min(_FOLDS, len(rows), -(-_ENOUGH * _FOLDS // len(rows))) * (len(rows) > 1)
        self.folds = [
            _Fold(
                self.rows.take(np.flatnonzero(dealt != i)),
                self.rows.take(np.flatnonzero(dealt == i)),
                blank,
            )
            for i in range(used)
        ]

    def grown(self) -> Grown:
        if not self.folds:
            return Grown(self.rows.fitted(self.blank))
        rows = replace(self.rows, penalty=self._tune_penalty())
        model, name = rows.fitted(self.blank), self.settings.method.lower()
        names = {"none": [], "tune": ["guided", "tune"]}.get(name, [self.settings.method])
        for method in names if self.settings.features else []:
            paying = self._validated_steps(method)
            reached = np.mean([fold.rows.losses(fold.model).mean() for fold in self.folds])
            path = islice(
                steps(method, self.settings, rows, model, self.log),
                paying + _SPARE_STEPS * bool(paying),
            )
            for number, model in enumerate(path, 1):
                self.say(f"All rows, step {number}: {len(model.features)} features")
                if number >= paying and rows.losses(model).mean() <= 1.1 * reached + 0.01:
                    break
        if model.features:
            model = _without_idle(replace(rows, penalty=self._tune_penalty()).fitted(model))
        return Grown(model, self.log)

    def _losses(self, models: Sequence[Model]) -> Floats:
        pairs = zip(self.folds, models, strict=True)
        return np.concatenate([fold.held_out.losses(model) for fold, model in pairs])

    def _tune_penalty(self) -> float:
        """Weaken the penalty until it has twice in a row validated worse."""
        models, tried = [fold.model for fold in self.folds], []
        losses: list[float] = []
        penalty = float(np.sqrt(len(self.rows)))
        while penalty > _WEAKEST and (len(losses) < 3 or min(losses[-2:]) < min(losses[:-2])):
            for i, fold in enumerate(self.folds):
                fold.rows.penalty = penalty
                models[i] = fold.rows.fitted(models[i])
            losses.append(float(self._losses(models).mean()))
            tried.append((penalty, list(models)))
            penalty /= _RATIO
        penalty, models = tried[int(np.argmin(losses))]
        for fold, model in zip(self.folds, models, strict=True):
            fold.rows.penalty, fold.model = penalty, model
        return penalty

    def _validated_steps(self, method: str) -> int:
        """A later model must be surely better, or else smaller and not surely worse."""
        strategy = Method.named(method, self.settings.proposer).parts()[0]
        patience = self.settings.patience or strategy.default_patience
        paths = [steps(method, self.settings, fold.rows, fold.model, []) for fold in self.folds]
        last = [fold.model for fold in self.folds]
        chosen, best = 0, self._losses(last)
        means = [best.mean()]
        self._note(last, best, True)
        for step, models in enumerate(islice(zip(*paths, strict=True), self.settings.steps), 1):
            losses = self._losses(models)
            gains, size = best - losses, _size(models)
            error = gains.std() / np.sqrt(len(gains)) + 1e-3 * abs(best.mean()) + 1e-7
            smaller = size < _size([fold.model for fold in self.folds])
            if kept := bool(gains.mean() > _SURE * (-error if smaller else error) and size):
                chosen, best = step, losses
                for fold, model in zip(self.folds, models, strict=True):
                    fold.model = model
            means.append(losses.mean() + error / 2)
            self._note(models, losses, kept)
            stalled = strategy.repeats_itself and all(
                a.formulas == b.formulas for a, b in zip(last, models, strict=True)
            )
            if (
                stalled
                or step - max(chosen, int(np.argmin(means))) >= patience
                or time.process_time() > self.deadline
            ):
                break
            last = list(models)
        return chosen

    def _note(self, models: Sequence[Model], losses: Floats, kept: bool) -> None:
        size, loss = _size(models), float(losses.mean())
        self.log.append({"kind": "validation", "features": size, "loss": loss, "kept": kept})
        self.say(f"{size:6.1f} features a fold: validation loss {loss:.4f}")


def _size(models: Sequence[Model]) -> float:
    return float(np.mean([len(model.features) for model in models]))


def _without_idle(model: Model) -> Model:
    weights = model.weights[:, model.structure.first_feature :]
    return model.dropping(np.flatnonzero(~weights.any(axis=0)).tolist())
