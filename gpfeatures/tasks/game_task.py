"""A game as a task: training is TD(λ), and a duel is a match."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from pydantic import Field

from gpfeatures.compiling import Array
from gpfeatures.engine.buffers import (
    MAX_DEPTH,
    Learner,
    Player,
    learned,
    model_player,
    new_arena,
    new_learner,
    workspace,
)
from gpfeatures.engine.least_squares import refuse_divergence
from gpfeatures.model.model import Link, Model, Structure, blank_model
from gpfeatures.options import Options
from gpfeatures.parallel import Map
from gpfeatures.problem.game import Game
from gpfeatures.problem.vocabulary import Observed
from gpfeatures.tasks.divided import divide, train_divided
from gpfeatures.tasks.lessons import Lessons
from gpfeatures.tasks.matches import RANDOM_PLAYER, Contestant, play_pairs
from gpfeatures.tasks.task import Duel, derive_seed
from gpfeatures.tasks.teaching import Teacher, teach

_NARROW = 12  # moves in a turn, up to which a teacher can afford to look four plies ahead
_LAST_GAMES = 8  # of training are played by the newest weights, which corrects their latest errors
_EXAMPLES = 4096
_EXTRA_DUEL_PLIES = 2  # without dice, selection needs more openings than a fair match has


class Learning(Options):
    inputs: str = "raw"
    """The observables that get weights: raw, all, or a set that the problem names."""
    link: Link = "logistic"
    """From the weighted sum to points: logistic, or linear as in the paper."""
    scale: float = Field(1.0, ge=1e-6, le=1e6)
    """The model's value of one point."""
    symmetry: bool = True
    """Whether mirror images share a weight, where the problem declares symmetries."""
    spread: float = Field(0.0, ge=0, le=100)
    """The standard deviation of the first weights."""
    update: Literal["normalised", "lms"] = "normalised"
    """lms is the plain rule; normalised divides the step among the active features."""
    step: float = Field(0.5, gt=0)
    """The step size."""
    anneal: float = Field(0.0, ge=0, le=1)
    """The share of the step that is left at the end of the run."""
    td_lambda: float = Field(0.5, ge=0, le=1)
    """The λ of TD(λ)."""
    explore: float | None = Field(None, ge=0, le=1)
    """The chance of a random move in training: 0 with dice, otherwise 0.2."""
    depth: int = Field(1, ge=1, le=MAX_DEPTH)
    """Plies of lookahead in training, selection and measurement; 1 is none."""
    teacher_depth: int | None = Field(None, ge=1, le=MAX_DEPTH)
    """guided, linearise: the teacher's lookahead; 4, but with dice 2, or 1 for a net."""
    experience: Literal["self", "opponent", "teacher"] = "self"
    """Whose games are learned from: its own, those against `partner`, or `partner`'s own."""


@dataclass(frozen=True)
class GameTask:
    game: Game
    learning: Learning
    partner: Contestant | None = None

    @property
    def explore(self) -> float:
        default = 0.0 if self.game.problem.rolls else 0.2
        return default if self.learning.explore is None else self.learning.explore

    def unplayed(self) -> Model:
        """A model of zeros, which takes no game to make."""
        game, learning = self.game, self.learning
        vocabulary = game.vocabulary if learning.symmetry else replace(game.vocabulary, images=())
        return blank_model(
            game.name, game.options, Structure(vocabulary, game.input_set(learning.inputs))
        )

    def blank(self, seed: int = 0) -> Model:
        """An untrained model with no features."""
        game, learning, model = self.game, self.learning, self.unplayed()
        structure, vocabulary = model.structure, model.structure.vocabulary
        columns = [1 + i for i in structure.inputs]
        seen = self._positions(RANDOM_PLAYER, seed)
        values = np.hstack([vocabulary.unpack(seen.rows), seen.numbers])[:, structure.inputs]
        model.activity[:, columns] = np.square(values, dtype=np.float64).mean(axis=0)
        rng, phases = np.random.default_rng(seed), len(model.weights)
        widths = 1 + len(vocabulary.booleans), len(vocabulary.numbers)
        draws = np.hstack([rng.normal(0, learning.spread, (phases, width)) for width in widths])
        model.weights[:, columns] = draws[:, structure.families[columns]]
        hand_made = learning.inputs in game.problem.inputs or learning.inputs == "all"
        influences = (f"inputs: {learning.inputs}",) if hand_made else ()
        return replace(model, link=learning.link, scale=learning.scale, influences=influences)

    def train(self, model: Model, games: range, seed: int, progress: float) -> Model:
        learner = self._learner(model, progress)
        player = a = b = model_player(model, self.learning.depth)
        if self.partner:
            b = self.partner.player()
            a = b if self.learning.experience == "teacher" else player
        work = workspace(self.game, player, b)
        players = [a] if a is b else [a, b]
        arena = new_arena(self.game, players, games, seed, [self.explore], alone=_LAST_GAMES)
        self.game.loops("engine.learning").train(player, learner, a, b, work, arena)
        return self._learned(model, player, learner)

    def train_divided(
        self, model: Model, games: int, seed: int, progress: float, parts: int, map: Map
    ) -> Model:
        player, learner = model_player(model), self._learner(model, progress)
        train_divided(
            self.game, divide(model, parts), player, learner, games, seed, self.explore, map
        )
        return self._learned(model, player, learner)

    def _learner(self, model: Model, progress: float) -> Learner:
        learning = self.learning
        step = learning.step * (1 - progress * (1 - learning.anneal))
        return new_learner(model, step, learning.td_lambda, learning.update == "normalised")

    def _learned(self, model: Model, player: Player, learner: Learner) -> Model:
        largest = model.scale * self.game.problem.max_points
        refuse_divergence(player.weights, self.learning.step, largest)
        return learned(model, player, learner)

    def teacher(self, model: Model, pupil: int | None = None) -> Teacher:
        dice, is_net = bool(self.game.problem.rolls), model.hidden is not None
        # A pupil that will not look ahead, or has little room, is better off with siblings alone.
        final = pupil is not None and (dice or pupil < len(model.features))
        cousins = not final or self.learning.depth > 1
        searched = 2 if dice or self.game.branching > _NARROW else 4
        depth = self.learning.teacher_depth or (1 if is_net and dice else searched)
        turns = 48 if depth == 1 else 4
        closeness = (0.12 if cousins else 0.035) if dice else (0.3 if cousins else 0.1)
        return Teacher(model, depth, turns, cousins, closeness, 20.0 if cousins else turns)

    def lessons(self, model: Model, teacher: Teacher, seed: int, games: range) -> Lessons:
        return teach(self.game, model, teacher, self.explore, seed, games)

    def duel(
        self, child: Model, parent: Model, pairs: range, seed: int, fresh: bool = False
    ) -> Duel:
        seed = derive_seed(seed, "fresh") if fresh else seed
        game, depth = self.game, self.learning.depth
        opening = game.opening + (0 if game.problem.rolls else _EXTRA_DUEL_PLIES)
        rivals = Contestant("child", child, depth), Contestant("parent", parent, depth)
        return play_pairs(game, *rivals, pairs, seed, opening)[0]

    def examples(self, model: Model, seed: int) -> Observed:
        return self._positions(Contestant("model", model), seed)

    def _positions(self, player: Contestant, seed: int) -> Observed:
        batches: list[Array] = []
        count = 0
        while count < _EXAMPLES:
            pairs = range(16 * len(batches), 16 * len(batches) + 16)
            batches.append(play_pairs(self.game, player, player, pairs, seed, None, 0.2, 8192)[1])
            count += len(batches[-1])
        return self.game.observe(np.concatenate(batches))
