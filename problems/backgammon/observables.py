"""Where the checkers stand, and nothing else: "own6>=2" is the mover's made 6 point.

The number "own6" is the count on that point.
"""

from numba import njit

from gpfeatures.compiling import Array
from gpfeatures.problem.contract import Cell, Position

from .board import BAR, IN_PLAY, OFF, OTHER, count_on

SIDES = ("own", "opp")
TALLEST = 6  # the highest stack that is told apart
_BOTH_IN_PLAY = IN_PLAY | IN_PLAY << OTHER
_SPARE = 7  # bits in each half word that no point takes; they count the checkers borne off


def name(side: str, point: int, count: int) -> str:
    return f"{side}{ {OFF: 'Off', BAR: 'Bar'}.get(point, point) }>={count}"


def _half_word(side: str, count: int) -> list[str | None]:
    off = [name(side, OFF, _SPARE * (count - 1) + i + 1) for i in range(_SPARE)]
    points = [name(side, point, count) for point in range(1, BAR + 1)]
    return [*points, *(off if count <= 2 else [None] * _SPARE)]


OBSERVABLES = [
    each for count in range(1, TALLEST + 1) for side in SIDES for each in _half_word(side, count)
]
COUNTS = [name(side, point, 0).removesuffix(">=0") for side in SIDES for point in range(BAR + 1)]
# The paper does not list its 211 inputs. These 210 and the bias follow TD-Gammon's plan.
PAPER_INPUTS = [
    *(
        name(side, point, count)
        for side in SIDES
        for point in range(1, BAR)
        for count in (1, 2, 3, 4)
    ),
    *(name(side, BAR, count) for side in SIDES for count in (1, 2)),
    *(name(side, OFF, count) for side in SIDES for count in range(1, 15, 2)),
]


def _cell(side: str, point: int, count: int) -> Cell:
    """The mover's home board is at the bottom right. Each point is labelled own/opp."""
    mark = f"{count}+"
    if point in (OFF, BAR):
        return Cell(
            6 if point else 13.5, SIDES.index(side) * 1.3, "bar" if point else "off", side, mark
        )
    own = point if side == "own" else BAR - point
    column = 12 - own if own <= 12 else own - 13
    return Cell(column + (column > 5), 1.3 * (own > 12), f"{own}/{BAR - own}", side, mark)


CELLS = {
    name(side, point, count): _cell(side, point, count)
    for side in SIDES
    for point in range(BAR + 1)
    for count in range(1, (TALLEST if point else 2 * _SPARE) + 1)
}


@njit
def observe(position: Position, bits: Array) -> None:
    ones, twos = position[0] & _BOTH_IN_PLAY, position[1] & _BOTH_IN_PLAY
    fours, eights = position[2] & _BOTH_IN_PLAY, position[3] & _BOTH_IN_PLAY
    off = (1 << count_on(position, OFF)) - 1 | (1 << count_on(position, OTHER + OFF)) - 1 << OTHER
    spare = (1 << _SPARE) - 1 | (1 << _SPARE) - 1 << OTHER
    bits[0] = (ones | twos | fours | eights) >> 1 | (off & spare) << BAR
    bits[1] = (twos | fours | eights) >> 1 | (off >> _SPARE & spare) << BAR
    bits[2] = (ones & twos | fours | eights) >> 1
    bits[3] = (fours | eights) >> 1
    bits[4] = (fours & (ones | twos) | eights) >> 1
    bits[5] = (fours & twos | eights) >> 1


@njit
def measure(position: Position, out: Array) -> None:
    for point in range(BAR + 1):
        out[point] = count_on(position, point)
        out[BAR + 1 + point] = count_on(position, OTHER + point)
