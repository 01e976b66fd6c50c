"""Go on a board of 5 to 9 lines: area scoring, no suicide, and the simple ko rule.

A set of points is two words of five rows, with ten bits to a row so that no shift wraps round.
"""

import re
from functools import partial

import numpy as np
from numba import njit
from scipy.ndimage import binary_propagation

from gpfeatures.compiling import Array
from gpfeatures.problem.bits import count_bits
from gpfeatures.problem.contract import PLAYING, Cell, Position, Problem

Points = tuple[int, int]

OWN, OTHER, EMPTY, KO = 0, 2, 4, 6  # each is a set of points
PASSES, WHITE, PLIES_LEFT, HALF_KOMI = 8, 9, 10, 11  # the last in half points, for the mover
STRIDE, ROWS = 10, 5
WORD = (1 << STRIDE * ROWS) - 1
COLUMNS = "ABCDEFGHJ"
_STATES = ("own", "opp", "empty")


@njit
def _points(position: Position, which: int) -> Points:
    return position[which], position[which + 1]


@njit
def _both(a: Points, b: Points) -> Points:
    return a[0] & b[0], a[1] & b[1]


@njit
def _either(a: Points, b: Points) -> Points:
    return a[0] | b[0], a[1] | b[1]


@njit
def _without(a: Points, b: Points) -> Points:
    return a[0] & ~b[0], a[1] & ~b[1]


@njit
def _count(points: Points) -> int:
    return count_bits(points[0]) + count_bits(points[1])


@njit
def _first(points: Points) -> Points:
    return points[0] & -points[0], (points[1] & -points[1]) * (points[0] == 0)


@njit
def _beside(points: Points) -> Points:
    low, high, across = points[0], points[1], STRIDE * (ROWS - 1)
    return (
        (low << 1 | low >> 1 | low << STRIDE | low >> STRIDE | high << across) & WORD,
        (high << 1 | high >> 1 | high << STRIDE | high >> STRIDE | low >> across) & WORD,
    )


@njit
def _joined(seeds: Points, within: Points) -> Points:
    """The points of `within` that are connected to the seeds."""
    found, known = _both(seeds, within), 0
    while _count(found) > known:
        found, known = _both(_either(found, _beside(found)), within), _count(found)
    return found


@njit
def _last_liberties(stones: Points, empty: Points) -> tuple[Points, Points]:
    """The only liberties of chains in atari, and the liberties of the other chains."""
    last = spare = _without(empty, empty)
    while _count(stones):
        chain = _joined(_first(stones), stones)
        stones, liberties = _without(stones, chain), _both(_beside(chain), empty)
        if _count(liberties) == 1:
            last = _either(last, liberties)
        else:
            spare = _either(spare, liberties)
    return last, spare


@njit
def _put(out: Position, before: Position, own: Points, other: Points, ko: Points) -> None:
    board = _either(_either(_points(before, OWN), _points(before, OTHER)), _points(before, EMPTY))
    out[OWN], out[OWN + 1] = other
    out[OTHER], out[OTHER + 1] = own
    out[EMPTY], out[EMPTY + 1] = _without(board, _either(own, other))
    out[KO], out[KO + 1] = ko
    out[PASSES], out[WHITE] = 0, 1 - before[WHITE]
    out[PLIES_LEFT], out[HALF_KOMI] = before[PLIES_LEFT] - 1, -before[HALF_KOMI]


@njit
def moves(position: Position, roll: int, out: Array) -> int:
    own, other, empty = _points(position, OWN), _points(position, OTHER), _points(position, EMPTY)
    nowhere = _without(empty, empty)
    capturing = _last_liberties(other, empty)[0]
    breathing = _either(_both(_beside(empty), empty), _last_liberties(own, empty)[1])
    legal, count = _without(_either(capturing, breathing), _points(position, KO)), 0
    while _count(legal):
        stone = _first(legal)
        legal, left, ko = _without(legal, stone), other, nowhere
        if _count(_both(stone, capturing)):
            left = _joined(_beside(_without(empty, stone)), other)
            taken, enclosed = (
                _without(other, left),
                not _count(_both(_beside(stone), _either(own, empty))),
            )
            if enclosed and _count(taken) == 1:
                ko = taken
        _put(out[count], position, _either(own, stone), left, ko)
        count += 1
    _put(out[count], position, own, other, nowhere)
    out[count, PASSES] = position[PASSES] + 1
    return count + 1


@njit
def result(position: Position) -> float:
    """Stones and the empty points that reach one colour alone. No stone is taken to be dead."""
    if position[PASSES] < 2 and position[PLIES_LEFT] > 0:
        return PLAYING
    own, other, empty = _points(position, OWN), _points(position, OTHER), _points(position, EMPTY)
    reached = _count(_joined(_beside(own), empty)) - _count(_joined(_beside(other), empty))
    return float(np.sign(2 * (_count(own) - _count(other) + reached) + position[HALF_KOMI]))


@njit
def observe(position: Position, bits: Array) -> None:
    for word in range(KO):
        bits[word] = position[word]
    bits[KO] = (position[PASSES] > 0) | position[WHITE] << 1


def _place(column: int, row: int) -> tuple[int, int]:
    return row // ROWS, row % ROWS * STRIDE + column


def _rows(position: Position) -> list[str]:
    """From the top, with X for Black."""
    size = (int(position[OWN] | position[OTHER] | position[EMPTY]) % (1 << STRIDE)).bit_count()
    marks = dict(zip((OWN, OTHER, EMPTY, KO), "OX.*" if position[WHITE] else "XO.*", strict=True))

    def mark(word: int, bit: int) -> str:
        return [m for which, m in marks.items() if position[which + word] >> bit & 1][-1]

    return ["".join(mark(*_place(c, row)) for c in range(size)) for row in reversed(range(size))]


def write(position: Position) -> str:
    state = f"{'BW'[position[WHITE]]}:{position[PASSES]}:{position[PLIES_LEFT]}"
    return f"{'/'.join(_rows(position))}:{state}"


def _parse(size: int, half_komi: int, text: str) -> Position:
    row = f"[XO.*]{{{size}}}"
    form = rf"((?:{row}/){{{size - 1}}}{row}):([BW])(?::([012])(?::(\d{{1,3}}))?)?"
    if not (found := re.fullmatch(form, text.upper())):
        raise ValueError(f"give {size} rows of X, O and . with / between, then :B or :W to move")
    position, white = np.zeros(HALF_KOMI + 1, np.int64), found[2] == "W"
    sets = {
        "X": [OTHER if white else OWN],
        "O": [OWN if white else OTHER],
        ".": [EMPTY],
        "*": [EMPTY, KO],
    }
    for number, marks in enumerate(reversed(found[1].split("/"))):
        for column, mark in enumerate(marks):
            word, bit = _place(column, number)
            position[np.add(sets[mark], word)] |= 1 << bit
    plies = min(int(found[4] or 999), 2 * size**2)
    position[PASSES:] = int(found[3] or 0), white, plies, half_komi if white else -half_komi
    _refuse_breathless(found[1].split("/"))
    return position


def _refuse_breathless(rows: list[str]) -> None:
    marks = np.array([list(row) for row in rows])
    for colour in "XO":
        stones = marks == colour
        if (stones & ~binary_propagation(np.isin(marks, [".", "*"]), mask=stones)).any():
            raise ValueError(f"a chain of {colour} has no liberty")


def draw(position: Position) -> str:
    rows = _rows(position)
    lines = [f"{len(rows) - i}  {' '.join(row)}" for i, row in enumerate(rows)]
    turn = f"{'XO'[position[WHITE]]} to move" + ", after a pass" * int(position[PASSES] == 1)
    return "\n".join([*lines, f"   {' '.join(COLUMNS[: len(rows)].lower())}", turn])


def name_move(before: Position, roll: int, after: Position) -> str:
    for word in (0, 1):
        if stone := int(after[OTHER + word] & ~before[OWN + word]):
            row, column = divmod(stone.bit_length() - 1, STRIDE)
            return f"{COLUMNS[column].lower()}{word * ROWS + row + 1}"
    return "pass"


def problem(size: int = 7, komi: float = 7.5) -> Problem:
    if size not in range(5, 10) or not isinstance(size, int):
        raise ValueError(f"size={size} will not do; give 5 to 9")
    if not isinstance(komi, int | float) or 2 * komi % 1 or abs(komi) > size**2:
        raise ValueError(f"komi={komi} will not do; give whole or half points, such as 7.5")
    points = {(c, r): f"{COLUMNS[c]}{r + 1}" for c in range(size) for r in range(size)}
    names = {_place(*point): name for point, name in points.items()}
    bits = [names.get(divmod(bit, 64)) for bit in range(128)]
    parse = partial(_parse, size, int(2 * komi))
    return Problem(
        name="go",
        start=parse("/".join(["." * size] * size) + ":B"),
        moves=moves,
        result=result,
        observe=observe,
        observables=[
            *(name and state + name for state in _STATES for name in bits),
            "oppPassed",
            "ownWhite",
        ],
        max_moves=size**2 + 1,
        max_plies=2 * size**2,
        symmetries=[
            {s + name: s + points[r, c] for (c, r), name in points.items() for s in _STATES},
            {
                s + name: s + points[size - 1 - c, r]
                for (c, r), name in points.items()
                for s in _STATES
            },
        ],
        cells={s + name: Cell(c, r, name, s) for (c, r), name in points.items() for s in _STATES},
        parse=parse,
        write=write,
        draw=draw,
        name_move=name_move,
    )
