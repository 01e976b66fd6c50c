"""Cubeless backgammon, with gammons and backgammons."""

from gpfeatures.problem.contract import Baseline, Problem

from . import board, notation, observables, pubeval

_ROLLS = {f"{high}{low}": 1 if high == low else 2 for high, low in board.DICE}
_START = [{6: 5, 8: 3, 13: 5, 24: 2}.get(point, 0) for point in range(1, board.BAR + 1)]

problem = Problem(
    name="backgammon",
    start=board.from_counts(_START, _START),
    moves=board.moves,
    result=board.result,
    observe=observables.observe,
    observables=observables.OBSERVABLES,
    max_moves=3060,  # four steps shared among fifteen checkers
    max_plies=2_000,
    max_points=3,
    rolls=_ROLLS,
    first_rolls={roll: 1 for roll in _ROLLS if roll[0] != roll[1]},
    phases=("contact", "race"),
    phase=board.is_race,
    numbers=observables.COUNTS,
    measure=observables.measure,
    inputs={"paper": observables.PAPER_INPUTS},
    presets={
        "paper": {
            "inputs": "paper",
            "link": "linear",
            "update": "lms",
            "step": 0.002,
            "anneal": 1.0,
            "td_lambda": 0.0,
            "spread": 0.01,
            "accept": "best",
            "share_dice": False,
        }
    },
    baselines={"pubeval": Baseline(pubeval.value, in_points=False)},
    yardstick=("pubeval", 1),
    cells=observables.CELLS,
    parse=notation.parse,
    write=notation.write,
    draw=notation.draw,
    name_move=notation.name_move,
    read_move=notation.read_move,
)
