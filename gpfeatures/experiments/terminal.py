"""`play`: a person against a model."""

import random
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpfeatures.compiling import Array
from gpfeatures.engine.buffers import RANDOM
from gpfeatures.experiments.listing import Move, RatedMove, named_moves, written
from gpfeatures.experiments.progress import reporting
from gpfeatures.problem.checker import quick_check
from gpfeatures.problem.contract import Position
from gpfeatures.problem.game import Game, ProblemLike, load_game
from gpfeatures.tasks.players import FROZEN, SHIPPED, PlayerLike, find_player, shipped_model

_HINTS = 3
_HELP = "Type a move, or: hint, moves, quit."


@dataclass(frozen=True)
class Played:
    points: float | None  # the person's; None if the game was left unfinished
    moves: list[str]


def play(
    problem: ProblemLike,
    model: PlayerLike | None = None,
    *,
    depth: int = 1,
    second: bool = False,
    seed: int | None = None,
    options: Mapping[str, Any] | None = None,
    ask: Callable[[str], str] = input,
    say: Callable[[str], None] = print,
) -> Played:
    """Play one game in the terminal. The person moves first, unless `second`."""
    with reporting(True):
        game = load_game(problem, options)
        quick_check(game)
        usual = SHIPPED if shipped_model(game) and not options else FROZEN
        rival = find_player(game, model or usual, depth)
        named_moves(game, game.problem.start.copy(), 0, rival)
    say(f"You play {game.name} against {rival.label}. {_HELP}")
    rules, dice = game.problem, random.Random(seed)
    position, persons_turn = rules.start.copy(), not second
    history: list[str] = []
    while (result := game.result(position)) is None:
        ways = rules.rolls if history else rules.first_rolls or rules.rolls
        face = dice.choices(list(ways), list(ways.values()))[0] if ways else ""
        roll = list(rules.rolls).index(face) if face else 0
        rolled = f" (rolled {face})" if face else ""
        moves, positions = named_moves(game, position, roll, rival)
        choice: int | None = dice.randrange(len(moves)) if rival.brain == RANDOM else 0
        if persons_turn:
            say("\n" + _drawn(game, position))
            if moves[0].move != "pass" or len(moves) > 1:
                turn = _Turn(game, position, roll, moves, positions)
                choice = turn.chosen(f"Your move{rolled}: ", ask, say)
        if choice is None:
            return Played(None, history)
        say(f"{'You play' if persons_turn else rival.name + ' plays'} {moves[choice].move}{rolled}")
        history.append(moves[choice].move)
        position, persons_turn = positions[choice], not persons_turn
    points = (result if persons_turn else -result) + 0
    say("\n" + _drawn(game, position))
    stake = f" {abs(points):g} point{'s' * (abs(points) != 1)}" if rules.max_points > 1 else ""
    say(f"You {'win' if points > 0 else 'lose'}{stake}." if points else "It is a draw.")
    return Played(points, history)


def _drawn(game: Game, position: Position) -> str:
    return game.problem.draw(position) if game.problem.draw else written(game, position)


def _words(move: str) -> list[str]:
    return re.findall(r"\d+|[^\W\dx]+|^x", move.lower())


@dataclass(frozen=True)
class _Turn:
    game: Game
    position: Position
    roll: int
    moves: list[Move]  # best first
    positions: Array

    def chosen(
        self, prompt: str, ask: Callable[[str], str], say: Callable[[str], None]
    ) -> int | None:
        """The index of the person's move, or None to leave."""
        while True:
            try:
                text = ask(prompt).strip()
            except EOFError:
                return None
            if text.lower() in ("quit", "exit", "resign"):
                return None
            if text.lower() in ("hint", "?"):
                for move in self.moves[:_HINTS]:
                    say(
                        f"  {move.move}"
                        + (f"  {move.value:+.3f}" if isinstance(move, RatedMove) else "")
                    )
            elif text.lower() in ("moves", "help"):
                say("  " + ", ".join(sorted(move.move for move in self.moves)))
            else:
                try:
                    return self._index(text)
                except ValueError as error:
                    say(f"{text!r}: {error}. {_HELP}")

    def _index(self, text: str) -> int:
        typed, names = _words(text), [_words(move.move) for move in self.moves]
        if typed in names:
            return names.index(typed)
        if read_move := self.game.problem.read_move:
            after = read_move(self.position, self.roll, text)
            found = np.flatnonzero((self.positions == after).all(axis=1)).tolist()
        else:  # a long move may be given by its two ends
            found = [i for i, name in enumerate(names) if typed == name[:1] + name[-1:]]
        if len(found) != 1:
            illegal = f"that is not a legal move. One is {min(each.move for each in self.moves)}"
            raise ValueError("that fits several moves" if found else illegal)
        return int(found[0])
