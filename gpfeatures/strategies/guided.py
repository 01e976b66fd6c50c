"""Guided growth: (1+λ) with children that add and drop many features, led by their errors.

On a game, a run has two parts. First it raises a teacher: for `guided` a model that learns from
its own lookahead, and for `linearise` a net. Then the teacher stays as it is, and the model learns
to choose moves as the teacher would.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from deap import tools

from gpfeatures.compiling import Array
from gpfeatures.engine.contrasts import GROUPS
from gpfeatures.model.model import Model
from gpfeatures.problem.vocabulary import Observed
from gpfeatures.strategies.ia import Child, OnePlusLambda
from gpfeatures.strategies.proposers import Context, Proposer
from gpfeatures.strategies.regrowth import MOST_WANTED, regrown
from gpfeatures.strategies.strategy import Memory, Step, Turn, one_thread, seeded
from gpfeatures.tasks.evidence import Evidence
from gpfeatures.tasks.lessons import Lessons
from gpfeatures.tasks.task import Duel, Labelled, derive_seed, shares
from gpfeatures.tasks.teaching import Teacher

_BASE_SHARE, _BASE_ROUNDS = 0.1, 20  # the most of a run that goes to plain TD
_TEACHER_FEATURES = 2_000  # mirror images included, even if the final model may have fewer
_FIRST_GAMES, _GROWTH = 300, 1.4  # generations start small, while the teacher changes fast
_MATURE = 50  # generations, after which they have long been as large as `lessons` allows
_RENEWAL, _FRESHNESS = 6, 4  # generations that costly lessons serve: at most, and in self-teaching
_FEWEST_WANTED = 16
_DUEL_BATCHES = 4
_CLEAR = 2.0  # standard errors that end a duel early
_NET_PACE = 0.6  # of the linear model's step
_SPREAD, _DECAY = 0.005, 1e-5  # of a net's weights: at first, and in each game at the full step
_MOST_MOMENTUM = 4  # shards


def _child(
    context: Context,
    propose: Proposer,
    evidence: Evidence,
    limit: int,
    job: tuple[int, int],
) -> Child:
    seed, wanted = job
    with seeded(seed), one_thread():
        model = (
            regrown(context, propose, evidence, wanted, limit)
            if wanted or len(context.model.features) > limit
            else context.model
        )
    return Child(model.with_activity(context.examples), seed)


class Guided(OnePlusLambda):
    default_features = 2_000
    default_patience = 3
    repeats_itself = True
    default_teacher_share = 0.75
    has_net = False

    evidence: Evidence
    stock: Model | None  # what the children grow from, if not their parent
    limit: int
    wanted: int
    duel_games: int  # in each batch
    games: int
    spend_all: bool

    @property
    def teacher_share(self) -> float:
        return self.settings.teacher_share or self.default_teacher_share

    def step(self, model: Model, turn: Turn) -> Step | None:
        self.stock = None
        if isinstance(self.task, Labelled):
            return self.study(model, self.task.evidence(model, self.has_net), turn)
        if turn.progress < _BASE_SHARE and turn.index < _BASE_ROUNDS and not model.features:
            return self.training_round(model, turn)
        teacher = turn.memory.get("teacher", model)
        assert isinstance(teacher, Model)
        if turn.progress < self.teacher_share:
            return self.raise_teacher(model, teacher, turn)
        limit = self.settings.features
        if len(teacher.features) > limit and "pruned" not in turn.memory:
            self.stock = teacher  # the best of its features are a better start than the first ones
        step = self.learn(model, self.played.teacher(teacher, limit), limit, turn)
        if step and self.stock and self.record["accepted"]:
            return replace(step, memory={**step.memory, "pruned": np.array(True)})
        return step

    def warm_up(self, model: Model) -> None:
        super().warm_up(model)
        teacher = replace(self.played.teacher(model), depth=1)
        lessons = self.played.lessons(model, teacher, 0, range(2))
        words = model.structure.vocabulary
        rows, numbers = (
            words.pack(np.zeros((1, len(words.booleans)), bool)),
            np.zeros((1, len(words.numbers)), "f4"),
        )
        context = Context(model, Observed(rows, numbers, np.zeros(1, int)), self.settings)
        _child(context, self.toolbox.propose, lessons, 1, (0, 1))

    def study(self, parent: Model, evidence: Evidence, turn: Turn) -> Step:
        """One generation on given answers. It has them all, so its duel is for the caller."""
        self.evidence, self.limit, self.duel_games = evidence, self.settings.features, 0
        self.wanted = min(MOST_WANTED, max(_FEWEST_WANTED, len(parent.features) // 2))
        self.generation(parent, turn, 0)
        return Step(self.parent, 1, self.record)

    def raise_teacher(self, model: Model, teacher: Model, turn: Turn) -> Step | None:
        images = 1 + len(model.structure.vocabulary.images)
        limit = max(self.settings.features, _TEACHER_FEATURES // images)
        step = self.learn(teacher, self.played.teacher(teacher), limit, turn)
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
        renewal = 1 if teacher.depth == 1 else _RENEWAL
        most = min(
            _FIRST_GAMES * _GROWTH ** min(number, _MATURE),
            self.settings.lessons / teacher.turns / renewal,
        )
        most = int(most * 1.2) + _DUEL_BATCHES
        if turn.games < most // 4 and turn.progress < self.teacher_share:
            return None  # much of a generation's cost is the same for any number of lessons
        games = turn.games if turn.games < 3 * most // 2 else most
        rounds = _DUEL_BATCHES + self.settings.brood
        self.duel_games = games // 6 // rounds // 2 * 2
        taught = range(games - rounds * self.duel_games)
        teach = partial(self.played.lessons, parent, teacher, derive_seed(turn.seed, "lessons"))
        parts = list(self.toolbox.map(teach, shares(len(taught), self.settings.shards)))
        new, keep = sum(map(len, parts)), self.settings.lessons // GROUPS
        if turn.progress < self.teacher_share:  # a teacher that still learns outgrows old lessons
            keep = min(keep, _FRESHNESS * new)
        lessons = Lessons.joined([old[new - keep :], *parts] if old and new < keep else parts)
        del old, parts
        left = min(1, (1 - turn.progress) / (1 - self.teacher_share))
        self.evidence = replace(lessons, step=left)
        self.limit, self.games = limit, len(taught) + self.settings.brood * self.duel_games
        room = limit - len(parent.features)
        self.wanted = min(MOST_WANTED, max(min(limit, 20), limit // 8, room // 3))
        self.wanted = min(self.wanted, 20 + len(lessons) // 8) * (room > 0 or not turn.last)
        self.spend_all = turn.last and games == turn.games
        self.generation(parent, turn, self.duel_games)
        memory: dict[str, Array] = {f"lessons.{i}": each for i, each in enumerate(lessons.arrays)}
        memory["generations"] = np.array(number + 1)
        return Step(self.parent, self.games, self.record, memory)

    def generate(self) -> list[Child]:
        """Children differ in how many features they try to add."""
        parent, brood = self.evidence.fitted(self.stock or self.parent), self.settings.brood
        context = self.context(parent)
        jobs = [(derive_seed(self.turn.seed, i), self.wanted * (2 + i) // 2) for i in range(brood)]
        grow: Callable[[tuple[int, int]], Child] = partial(
            _child, context, self.toolbox.propose, self.evidence, self.limit
        )
        children = (self.toolbox.map if brood > 1 else map)(grow, jobs)  # the evidence is large
        return [self.sound(replace(child, seed=self.turn.seed), self.parent) for child in children]

    def update(self, children: list[Child]) -> None:
        """Play on while the duel is close. A child that fits its lessons better has the benefit
        of the doubt: it loses only if it ends clearly behind."""
        (best,) = tools.selBest(children, 1)
        parts: list[Duel] = []
        lead = 0.0
        for batch in range(_DUEL_BATCHES if self.duel_games else 0):
            seed = derive_seed(self.turn.seed, batch)
            parts.append(self.fresh_duel(best.model, self.parent, self.duel_games, seed))
            self.games += self.duel_games
            lead = Duel.joined(parts).lead
            if abs(lead) > _CLEAR and not self.spend_all:
                break
        fresh = Duel.joined(parts).equity if parts else None
        self.decide(children, best, fresh, lead > -_CLEAR, self.parent)


def _recalled(memory: Memory) -> tuple[Lessons | None, int]:
    """The lessons so far, and the number of generations that gave them."""
    arrays = {name: each for name, each in memory.items() if not isinstance(each, Model)}
    parts = [each for name, each in sorted(arrays.items()) if name.startswith("lessons.")]
    return (Lessons.of_arrays(parts), int(arrays["generations"])) if parts else (None, 0)


class Linearise(Guided):
    """The teacher is a net with one hidden layer, trained by the same TD(λ). It is not kept."""

    default_teacher_share = 0.8
    has_net = True

    def raise_teacher(self, model: Model, teacher: Model, turn: Turn) -> Step | None:
        settings = self.settings
        if teacher.hidden is None:
            shape = (len(teacher.weights), teacher.structure.vocabulary.row_bits, settings.units)
            hidden = np.random.default_rng(turn.seed).normal(0, _SPREAD * teacher.scale, shape)
            teacher = replace(teacher, hidden=hidden.astype(np.float32))
        before = turn.memory.get("teacher before", teacher)
        assert (
            isinstance(before, Model) and before.hidden is not None and teacher.hidden is not None
        )
        # Averaging n shards keeps 1/n of their progress. Momentum wins the rest back.
        momentum = 1 - 1 / min(settings.shards, _MOST_MOMENTUM)
        pace = _NET_PACE * (1 - turn.progress / self.teacher_share)
        kept = 1 - _DECAY * pace * min(turn.games / settings.shards, settings.shard_games, 1_000)
        ahead = replace(
            teacher,
            weights=teacher.weights + momentum * (teacher.weights - before.weights),
            hidden=(teacher.hidden + momentum * (teacher.hidden - before.hidden)) * kept,
        )
        step = self.training_round(ahead, replace(turn, progress=1 - pace))
        return Step(model, step.games, memory={"teacher": step.model, "teacher before": teacher})
