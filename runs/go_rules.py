"""Go's moves and results against OpenSpiel's: `python -m gpfeatures.runs.go_rules`.

It needs the `bench` extra. OpenSpiel calls a game drawn when a whole position recurs, and ours has
only the simple ko rule; so the games that end that way are compared up to that move.
"""

import random
import sys

import pyspiel
from rich.progress import track

from gpfeatures.problem.game import load_game

GAMES = 1_000
BOARDS = ((5, 0.0), (7, 7.5), (9, 5.5))


def main() -> None:
    rng, positions, scored, differences = random.Random(0), 0, 0, 0
    for number in track(range(len(BOARDS) * GAMES), "Comparing"):
        size, komi = BOARDS[number % len(BOARDS)]
        game = load_game("go", {"size": size, "komi": komi})
        assert game.problem.name_move
        state = pyspiel.load_game("go", {"board_size": size, "komi": komi}).new_initial_state()
        position = game.problem.start
        while not state.is_terminal():
            ours = {
                game.problem.name_move(position, 0, each): each
                for each in game.successors(position)
            }
            theirs = {
                state.action_to_string(each)[2:].lower(): each for each in state.legal_actions()
            }
            differences += ours.keys() != theirs.keys() or game.result(position) is not None
            move = rng.choice(sorted(ours.keys() & theirs.keys()))
            state.apply_action(theirs[move])
            position, positions = ours[move], positions + 1
        result, returned = game.result(position), state.returns()[len(state.history()) % 2]
        recurred = result != returned == 0 and move != "pass"
        scored += not recurred
        differences += result != returned and not recurred
    print(f"{differences} differences in {positions:,} positions and {scored:,} results.")
    sys.exit(bool(differences))


if __name__ == "__main__":
    main()
