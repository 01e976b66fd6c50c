"""Guided growth: (1+λ) with children that add and drop many features, led by their errors.

A run has two parts. First it raises a teacher: for `guided` a model that learns from its own
lookahead, and for `linearise` a net. Then the teacher stays as it is, and the model learns to
choose moves as the teacher would.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from deap import tools

from gpfeatures.compiling import Array
from gpfeatures.engine.contrasts import BATCH
from gpfeatures.model.model import Model
from gpfeatures.strategies.ia import Child, OnePlusLambda
from gpfeatures.strategies.proposers import Context, Proposer
from gpfeatures.strategies.regrowth import regrown
from gpfeatures.strategies.strategy import Memory, Step, Turn, seeded
from gpfeatures.tasks.lessons import Lessons
from gpfeatures.tasks.task import Duel, Task, derive_seed, shares
from gpfeatures.tasks.teaching import Teacher

_BASE_SHARE = 0.1  # of the run, for plain TD
_TEACHER_FEATURES = 2_000  # even if the final model may have fewer
_FIRST_GAMES, _GROWTH = 300, 1.4  # generations start small, while the teacher changes fast
_MATURE = 50  # generations, after which they have long been as large as `lessons` allows
_DUEL_BATCHES = 4
_CLEAR = 2.0  # standard errors that end a duel early


def _child(
    task: Task,
    context: Context,
    propose: Proposer,
    lessons: Lessons,
    limit: int,
    job: tuple[int, int],
) -> Child:
    seed, wanted = job
    with seeded(seed):
        model = regrown(context, propose, lessons, wanted, limit)
    return Child(model.with_activity(context.examples), seed)


class Guided(OnePlusLambda):
    default_features = 2_000
    teacher_share = 0.75  # of the run

    lessons: Lessons
    limit: int
    duel_games: int  # in each batch
    played: int
    spend_all: bool

    def step(self, model: Model, turn: Turn) -> Step | None:
        if turn.progress < _BASE_SHARE and not model.features:
            return self.training_round(model, turn)
        teacher = turn.memory.get("teacher", model)
        assert isinstance(teacher, Model)
        if turn.progress < self.teacher_share:
            return self.raise_teacher(model, teacher, turn)
        return self.learn(
            model, self.task.teacher(teacher, fixed=True), self.settings.features, turn
        )

    def warm_up(self, model: Model) -> None:
        super().warm_up(model)
        lessons = self.task.lessons(
            model, replace(self.task.teacher(model, False), depth=1), 0, range(2)
        )
        context = Context(model, self.task.examples(model, 0), self.settings)
        _child(self.task, context, self.toolbox.propose, lessons, 1, (0, 1))

    def raise_teacher(self, model: Model, teacher: Model, turn: Turn) -> Step | None:
        limit = max(self.settings.features, _TEACHER_FEATURES)
        step = self.learn(teacher, self.task.teacher(teacher, fixed=False), limit, turn)
        if step is None:
            return None
        fits = len(step.model.features) <= self.settings.features
        return replace(
            step, model=step.model if fits else model, memory={**step.memory, "teacher": step.model}
        )

    def learn(self, parent: Model, teacher: Teacher, limit: int, turn: Turn) -> Step | None:
        """One generation: new lessons, children that are fitted to them, and a duel."""
        old, number = _recalled(turn.memory)
        if not old and len(parent.features) > _FIRST_GAMES:  # few lessons would undo its work
            number = _MATURE
        most = min(
            _FIRST_GAMES * _GROWTH ** min(number, _MATURE),
            self.settings.lessons / teacher.lessons_per_game / 2,
        )
        most = int(most) + _DUEL_BATCHES
        # A small model is cheap to fit and has few stages left to fill up in, so it never waits.
        if turn.games < most and not turn.last and limit >= _TEACHER_FEATURES:
            return None
        games = turn.games if turn.games < 2 * most else most * 4 // 3
        rounds = _DUEL_BATCHES + self.settings.brood
        self.duel_games = games // 4 // rounds // 2 * 2
        taught = range(games - rounds * self.duel_games)
        teach = partial(self.task.lessons, parent, teacher, derive_seed(turn.seed, "lessons"))
        new = Lessons.joined(
            list(self.toolbox.map(teach, shares(len(taught), self.settings.shards)))
        )
        keep = self.settings.lessons // BATCH
        if turn.progress < self.teacher_share:  # a teacher that still learns outgrows old lessons
            keep = min(keep, 3 * len(new))
        self.lessons = (
            Lessons.joined([old[len(new) - keep :], new]) if old and len(new) < keep else new
        )
        del old, new
        self.limit, self.played = limit, len(taught) + self.settings.brood * self.duel_games
        self.spend_all = turn.last and games == turn.games
        self.generation(parent, turn, self.duel_games)
        memory: dict[str, Array] = {
            f"lessons.{i}": each for i, each in enumerate(self.lessons.arrays)
        }
        memory["generations"] = np.array(number + 1)
        return Step(self.parent, self.played, self.record, memory)

    def generate(self) -> list[Child]:
        """Children differ in how many features they try to add."""
        parent, brood = self.parent, self.settings.brood
        context = Context(parent, self.task.examples(parent, self.turn.seed), self.settings)
        usual = max(self.limit // 8, min(self.limit, 20))
        if self.limit < _TEACHER_FEATURES:
            usual = max(usual, (self.limit - len(parent.features)) // 2)
        jobs = [(derive_seed(self.turn.seed, i), usual * (2 + i) // 2) for i in range(brood)]
        grow: Callable[[tuple[int, int]], Child] = partial(
            _child, self.task, context, self.toolbox.propose, self.lessons, self.limit
        )
        children = (
            self.toolbox.map(grow, jobs) if brood > 1 else map(grow, jobs)
        )  # lessons are large
        return [replace(child, seed=self.turn.seed) for child in children]

    def update(self, children: list[Child]) -> None:
        """Play on while the duel is close. A child that fits its lessons better has the benefit
        of the doubt: it loses only if it ends more than a standard error behind."""
        (best,) = tools.selBest(children, 1)
        parts: list[Duel] = []
        lead = 0.0
        for batch in range(_DUEL_BATCHES if self.duel_games else 0):
            parts.append(
                self.fresh_duel(
                    best.model, self.parent, self.duel_games, derive_seed(self.turn.seed, batch)
                )
            )
            self.played += self.duel_games
            lead = Duel.joined(parts).lead
            if abs(lead) > _CLEAR and not self.spend_all:
                break
        self.decide(
            children, best, Duel.joined(parts).equity if parts else None, lead > -1, self.parent
        )


def _recalled(memory: Memory) -> tuple[Lessons | None, int]:
    """The lessons so far, and the number of generations that gave them."""
    arrays = {name: each for name, each in memory.items() if not isinstance(each, Model)}
    parts = [each for name, each in sorted(arrays.items()) if name.startswith("lessons.")]
    return (Lessons(*parts), int(arrays["generations"])) if parts else (None, 0)


class Linearise(Guided):
    """The teacher is a net with one hidden layer, trained by the same TD(λ). It is not kept."""

    teacher_share = 0.6

    def raise_teacher(self, model: Model, teacher: Model, turn: Turn) -> Step | None:
        if teacher.hidden is None:
            slots = teacher.structure.vocabulary.row_bits
            shape = (len(teacher.weights), slots, self.settings.units)
            hidden = np.random.default_rng(turn.seed).normal(0, 0.02 * teacher.scale, shape)
            teacher = replace(teacher, hidden=hidden.astype(np.float32))
        step = self.training_round(
            teacher, replace(turn, progress=turn.progress / self.teacher_share)
        )
        return Step(model, step.games, memory={"teacher": step.model})
