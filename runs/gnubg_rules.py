"""Backgammon's moves against GNU Backgammon's: `python -m gpfeatures.runs.gnubg_rules`.

It needs the `bench` extra, and compares 100,000 rolls from random games.
"""

import random
import sys

import gnubg_nn
from rich.progress import track

from gpfeatures.experiments.listing import written
from gpfeatures.problem.game import load_game

ROLLS = 100_000


def _theirs(position_id: str, high: int, low: int) -> set[str]:
    other, own = gnubg_nn.board_from_position_id(position_id)
    keys = gnubg_nn.moves([other, own], high, low)
    boards = [gnubg_nn.board_from_position_key(key) for key in keys] or [(other, own)]
    return {gnubg_nn.position_id([list(mover), list(waiter)]) for waiter, mover in boards}


def main() -> None:
    game, rng = load_game("backgammon"), random.Random(0)
    rolls, position, differences = game.problem.rolls, game.problem.start, 0
    for _ in track(range(ROLLS), "Comparing"):
        (roll,) = rng.choices(list(rolls), list(rolls.values()))
        options = game.successors(position, list(rolls).index(roll))
        ours = sorted(written(game, after) for after in options)
        theirs = sorted(_theirs(written(game, position), int(roll[0]), int(roll[1])))
        if ours != theirs:
            differences += 1
            print(written(game, position), roll, set(ours) ^ set(theirs))
        position = options[rng.randrange(len(options))]
        if game.result(position) is not None:
            position = game.problem.start
    print(f"{differences} of {ROLLS:,} rolls differ.")
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
