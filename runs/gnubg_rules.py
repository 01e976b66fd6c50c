"""Backgammon's moves against GNU Backgammon's: `python -m gpfeatures.runs.gnubg_rules`.

It needs the `bench` extra, and compares 100,000 rolls from random games.
"""

import random
import sys

import gnubg_nn
from gpfeatures.problems.backgammon import board, notation
from rich.progress import track

from gpfeatures.problem.contract import Position
from gpfeatures.problem.game import load_game

ROLLS = 100_000


def _theirs(position: Position, high: int, low: int) -> set[str]:
    own, other = board.to_counts(position)
    keys = gnubg_nn.moves([other, own], high, low)
    boards = [gnubg_nn.board_from_position_key(key) for key in keys] or [(other, own)]
    return {gnubg_nn.position_id([list(mover), list(waiter)]) for waiter, mover in boards}


def main() -> None:
    game, rng = load_game("backgammon"), random.Random(0)
    position, differences = game.problem.start, 0
    for _ in track(range(ROLLS), "Comparing"):
        (roll,) = rng.choices(range(len(board.DICE)), list(game.problem.rolls.values()))
        options = game.successors(position, roll)
        ours = sorted(map(notation.write, options))
        theirs = sorted(_theirs(position, *board.DICE[roll].tolist()))
        if ours != theirs:
            differences += 1
            print(notation.write(position), board.DICE[roll], set(ours) ^ set(theirs))
        position = options[rng.randrange(len(options))]
        if game.result(position) is not None:
            position = game.problem.start
    print(f"{differences} of {ROLLS:,} rolls differ.")
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
