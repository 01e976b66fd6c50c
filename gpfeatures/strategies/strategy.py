"""What a strategy is, and the settings that ours share."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Literal, cast

from pydantic import Field
from threadpoolctl import ThreadpoolController

from gpfeatures.compiling import Array
from gpfeatures.model.model import MAX_FEATURES, Model, average
from gpfeatures.options import Games, Options, Pairs
from gpfeatures.tasks.task import Duel, Played, Task, shares

Memory = Mapping[str, Model | Array]  # arrays are forgotten when a budget is spent


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """DEAP draws from the global `random`. Seed it, and leave the caller's state as it was."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)


def one_thread() -> Any:
    """A context for linear algebra. More threads would change the order of sums."""
    return _thread_pools().limit(limits=1)


_thread_pools = cache(ThreadpoolController)


class Growth(Options):
    features: int = Field(100, ge=0, le=MAX_FEATURES)
    """The most features that the model may end with; 2000 for guided and linearise."""
    operators: str = "boolean"
    """boolean, polynomial, single operators or .py files of your own, with commas between."""
    proposer: str = "random"
    """What invents features: random, mutation, crossover, recursive, a plug-in or a .py file."""
    height: int = Field(1, ge=1, le=6)
    """The most levels of operators in a random tree, above its operands."""
    recursion: int = Field(2, ge=1, le=6)
    """recursive: how many levels deep a tree is nested in itself."""
    base_games: Games = 1_000
    """Games that train the model before it gets any feature."""
    shards: int = Field(4, ge=1, le=4096)
    """Parts that a round of training is cut into. More workers than this cannot help it."""
    shard_games: Games = 250
    """Games that each part plays before the weights are averaged."""
    divide: Literal["games", "features"] = "games"
    """What those parts share out. With features, `shard_games` (up to 1,000) advance together."""
    children: int = Field(15, ge=1, le=10_000)
    """IA: the λ of (1+λ)."""
    additions: int = Field(1, ge=1, le=1_000)
    """IA: the new features of each child."""
    child_games: Games = 1_000
    """IA: games that train each child."""
    duel_games: Pairs = 250
    """IA: games between each child and its parent."""
    confirm_games: Pairs = 1_000
    """IA: fresh games between the best child and the parent trained equally long."""
    accept: Literal["confirmed", "best"] = "confirmed"
    """IA: whether the best child must be ahead in those games, or always wins as in the paper."""
    share_dice: bool = True
    """IA: whether the children of a generation train and duel with the same luck."""
    heredity: Literal["selected", "random"] = "selected"
    """adaptive: whose proposer is inherited: the winning child's or, as a control, any child's."""
    tunings: int = Field(6, ge=1, le=1_000)
    """tune: generations of CMA-ES on one feature's constants, before it turns to the next."""
    brood: int = Field(1, ge=1, le=64)
    """guided, linearise: the λ of (1+λ)."""
    teacher_share: float | None = Field(None, ge=0.1, le=0.95)
    """The share of the budget that raises the teacher: 0.75 in guided, 0.8 in linearise."""
    lessons: int = Field(200_000, ge=1_000, le=10_000_000)
    """guided, linearise: the most labelled groups of positions that are kept and fitted."""
    units: int = Field(64, ge=64, le=1024, multiple_of=64)
    """linearise: hidden units of the net, a multiple of 64."""


@dataclass(frozen=True)
class Turn:
    """What a strategy is told before each step."""

    index: int
    seed: int  # of this step alone; DEAP's `random` is already seeded with it
    progress: float  # through the run, from 0 to 1
    games: int  # the most that this step may play
    last: bool  # whether these are the run's last games
    memory: Memory  # what earlier steps asked to keep


@dataclass(frozen=True)
class Step:
    model: Model
    games: int  # all that were played, in training and in selection
    record: Mapping[str, Any] | None = None  # for the log
    memory: Memory = field(default_factory=dict)


class Strategy:
    """A method of evolution. This one only trains: it is the control, `none`.

    A step depends on its model and its turn alone, so that a run can stop and resume anywhere.
    """

    default_features = 100
    default_patience = 10  # on a table: fruitless steps that end a search
    repeats_itself = False  # on a table: whether a step that changes nothing is the last that can

    def __init__(self, task: Task, settings: Growth, toolbox: Any) -> None:
        self.task, self.settings, self.toolbox = task, settings, toolbox

    @property
    def played(self) -> Played:
        """The task, where it is known to be a game."""
        return cast(Played, self.task)

    def step(self, model: Model, turn: Turn) -> Step | None:
        """Do some work within `turn.games`, or return None to wait until more are allowed."""
        return self.training_round(model, turn)

    def warm_up(self, model: Model) -> None:
        """Call any other compiled code that steps will need, before the clock starts."""
        if self.settings.divide == "features":
            self.played.train_divided(model, 1, 0, 0.0, 1, map)

    def training_round(self, model: Model, turn: Turn) -> Step:
        """Train copies on separate games through `toolbox.map`, and average them."""
        settings = self.settings
        if settings.divide == "features":
            games, parts = min(turn.games, settings.shard_games), settings.shards
            return Step(
                self.played.train_divided(
                    model, games, turn.seed, turn.progress, parts, self.toolbox.map
                ),
                games,
            )
        games = min(turn.games, settings.shards * settings.shard_games)
        train = partial(self.task.train, model, seed=turn.seed, progress=turn.progress)
        return Step(average(list(self.toolbox.map(train, shares(games, settings.shards)))), games)

    def base_training(self, model: Model, turn: Turn) -> Step | None:
        games = min(turn.games, self.settings.base_games)
        if games < self.settings.base_games and not turn.last:
            return None
        return Step(self.task.train(model, range(games), turn.seed, turn.progress), games)

    def fresh_duel(self, child: Model, parent: Model, games: int, seed: int) -> Duel:
        """A duel on games that chose nothing, shared among the workers."""
        duel = partial(self.task.duel, child, parent, seed=seed, fresh=True)
        return Duel.joined(self.toolbox.map(duel, shares(games // 2, self.settings.shards)))
