"""`moves`: the legal moves of a position, and what a player thinks of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpfeatures.compiling import Array
from gpfeatures.errors import InputError
from gpfeatures.problem.checker import compile_faults, quick_check
from gpfeatures.problem.contract import Position
from gpfeatures.problem.game import Game, ProblemLike, load_game
from gpfeatures.tasks.matches import Contestant, move_values
from gpfeatures.tasks.players import PlayerLike, find_player


@dataclass(frozen=True)
class Move:
    move: str
    position: str


@dataclass(frozen=True)
class RatedMove(Move):
    value: float  # for the mover


@dataclass(frozen=True)
class Moves:
    result: float | None  # the points of the side to move, if the game is over
    moves: list[Move]


def moves(
    problem: ProblemLike,
    position: str,
    roll: str | None = None,
    *,
    model: PlayerLike | None = None,
    depth: int = 1,
    options: Mapping[str, Any] | None = None,
) -> Moves:
    """The moves of `POSITION [ROLL]`. With a `model`, they come best first, with their values."""
    game = load_game(problem, options)
    quick_check(game)
    player = None if model is None else find_player(game, model, depth)
    return list_moves(game, position if roll is None else f"{position} {roll}", player)


def list_moves(game: Game, line: str, player: Contestant | None) -> Moves:
    text, *dice = line.split(maxsplit=1 if game.problem.rolls else 0) or [""]
    position = _parsed(game, text.strip())
    if (result := game.result(position)) is not None:
        return Moves(int(result) if result.is_integer() else result, [])
    return Moves(None, named_moves(game, position, _roll(game, "".join(dice)), player)[0])


def named_moves(
    game: Game, position: Position, roll: int, player: Contestant | None
) -> tuple[list[Move], Array]:
    """The moves, and the positions that they lead to."""
    options, name_move = game.successors(position, roll), game.problem.name_move
    found = [
        Move(name_move(position, roll, after) if name_move else str(i), written(game, after))
        for i, after in enumerate(options, 1)
    ]
    if player is None:
        return found, options
    with compile_faults(game):
        values = move_values(game, player, position, options)
    order = np.argsort(-values, kind="stable")
    rated = [
        RatedMove(found[i].move, found[i].position, round(float(values[i]), 6) + 0) for i in order
    ]
    return list(rated), options[order]


def written(game: Game, position: Position) -> str:
    write = game.problem.write
    return write(position) if write else ",".join(map(str, position))


def _parsed(game: Game, text: str) -> Position:
    start = game.problem.start
    try:
        if text.lower() == "start":
            return start.copy()
        if game.problem.parse:
            return np.array(game.problem.parse(text), start.dtype)
        if text.count(",") != len(start) - 1:
            raise ValueError(f"give `start`, or {len(start)} integers with commas between")
        return np.array(list(map(int, text.split(","))), start.dtype)
    except (ValueError, OverflowError) as error:
        raise InputError(f"{text[:80]!r} is not a {game.name} position: {error}.") from None


def _roll(game: Game, text: str) -> int:
    names, typed = list(game.problem.rolls), "".join(filter(str.isalnum, text))
    if not names:
        return 0
    for spelling in (text.strip(), typed, typed[::-1]):  # two dice come in either order
        if spelling in names:
            return names.index(spelling)
    cause = f"{text.strip()[:20]!r} is not a roll" if text else "The roll is missing"
    raise InputError(f"{cause}. Put one after the position, such as {names[len(names) // 6]}.")
