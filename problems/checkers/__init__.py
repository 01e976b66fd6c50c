"""Checkers (English draughts). Observables number the squares as the mover would if Black."""

from gpfeatures.problem.contract import Baseline, Cell, Problem

from . import board, notation

_SQUARE_OF = {bit: square for square, bit in board.BIT_OF.items()}
_SQUARES = {
    "ownMan": range(1, 29),
    "ownKing": range(1, 33),
    "oppMan": range(5, 33),
    "oppKing": range(1, 33),
}
_TEXTBOOK = [side + what for what in ("Pieces", "Kings", "Threatened") for side in ("own", "opp")]


def _cell(piece: str, square: int) -> Cell:
    row, place = divmod(square - 1, 4)
    return Cell(6 - 2 * place + row % 2, row, str(square), piece[:3], "K" * ("King" in piece))


problem = Problem(
    name="checkers",
    start=notation.parse("B:W21-32:B1-12"),
    moves=board.moves,
    result=board.result,
    observe=board.observe,
    observables=[
        f"{piece}{_SQUARE_OF[bit]}" if _SQUARE_OF.get(bit) in squares else None
        for piece, squares in _SQUARES.items()
        for bit in range(64)
    ],
    max_moves=256,
    max_plies=(24 * 7 + 24) * board.QUIET_LIMIT,  # each man's move or capture restarts the count
    opening=6,
    numbers=_TEXTBOOK,
    measure=board.measure,
    inputs={"textbook": _TEXTBOOK},
    presets={
        "textbook": {
            "inputs": "textbook",
            "link": "linear",
            "scale": 100.0,
            "update": "lms",
            "step": 0.001,
            "td_lambda": 0.0,
        }
    },
    baselines={"material": Baseline(board.material)},
    yardstick=("material", 2),
    cells={f"{piece}{s}": _cell(piece, s) for piece, squares in _SQUARES.items() for s in squares},
    parse=notation.parse,
    write=notation.write,
    draw=notation.draw,
    name_move=notation.name_move,
)
