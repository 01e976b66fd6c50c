"""Playing two contestants against each other."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from gpfeatures.compiling import Array, Floats
from gpfeatures.engine.buffers import (
    RANDOM,
    Player,
    fixed_player,
    model_player,
    new_arena,
    workspace,
)
from gpfeatures.model.model import Model
from gpfeatures.parallel import Map
from gpfeatures.problem.contract import Position
from gpfeatures.problem.game import Game
from gpfeatures.tasks.task import Duel, Match, shares

_SHARD_PAIRS, _FEW_GAMES = 5_000, 10_000
_FAR_ABOVE_POINTS = 2.0**20  # lets scores that are not points pass the bound on values


@dataclass(frozen=True)
class Contestant:
    name: str
    brain: Model | int  # a model, the number of a baseline, or RANDOM
    depth: int = 1

    @property
    def label(self) -> str:
        return self.name if self.depth == 1 else f"{self.name} at depth {self.depth}"

    def player(self) -> Player:
        if isinstance(self.brain, Model):
            return model_player(self.brain, self.depth)
        return fixed_player(self.brain, self.depth)


RANDOM_PLAYER = Contestant("random", RANDOM)


def play_pairs(
    game: Game,
    a: Contestant,
    b: Contestant,
    pairs: range,
    seed: int,
    opening: int | None = None,
    explore: float = 0.0,
    keep: int = 0,
) -> tuple[Duel, Array]:
    """Play the numbered pairs of games of a match. Also returns up to `keep` of their positions."""
    players, games = (a.player(), b.player()), range(2 * pairs.start, 2 * pairs.stop)
    points, identities = np.zeros(len(games), np.float32), np.zeros(len(games), np.int64)
    opening, kept = game.opening if opening is None else opening, game.positions(keep)
    arena = new_arena(game, players, games, seed, [explore], opening, alike=2)
    count = game.loops("engine.playing").play_games(
        *players, workspace(game, *players), arena, points, identities, kept
    )
    return Duel(points, identities[::2] * 0x9E3779B1 + identities[1::2]), kept[:count]


def play_match(
    game: Game,
    a: Contestant,
    b: Contestant,
    games: int,
    seed: int,
    map: Map = map,
    on_progress: Callable[[float], None] | None = None,
) -> Match:
    """The cut into shards depends on the games and the depths alone, so workers change nothing."""
    pairs, parts = games // 2, []
    shards = 8 if a.depth == b.depth == 1 else 64
    cuts = shares(pairs, max(pairs // _SHARD_PAIRS, min(shards, 1 + pairs * shards // 500)))
    for part in map(partial(_shard, game, a, b, seed), cuts):
        parts.append(part)
        if on_progress:
            on_progress(len(parts) / len(cuts))
    return Duel.joined(parts).summary(game.problem.max_points)


def is_brief(games: int, *depths: int) -> bool:
    """Whether a match takes less time than starting workers."""
    return games <= _FEW_GAMES and all(depth == 1 for depth in depths)


def _shard(game: Game, a: Contestant, b: Contestant, seed: int, pairs: range) -> Duel:
    return play_pairs(game, a, b, pairs, seed)[0]


def move_values(game: Game, contestant: Contestant, position: Position, options: Array) -> Floats:
    """What each move is worth to the mover."""
    values = np.zeros(len(options))
    if contestant.brain != RANDOM:
        player, baselines = contestant.player(), list(game.problem.baselines.values())
        in_points = player.kind < 0 or baselines[player.kind].in_points
        unit = 1.0 if in_points else _FAR_ABOVE_POINTS
        player = player._replace(scale=player.scale * unit)
        work = workspace(game, player)
        game.loops("engine.playing").value_moves(player, work, position, options, values)
        values *= unit
    return values
