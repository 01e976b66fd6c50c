"""Checkers as text: PDN FEN, moves such as `11-15` and `22x15x6`, and the board."""

import re
from collections.abc import Iterator

import numpy as np

from gpfeatures.problem.contract import Position

from .board import BIT_OF, KINGS, OTHER, OWN, WHITE

_SIDE = r"([WB])((?:K?\d\d?(?:-\d\d?)?,?)*)"
_FEN = re.compile(rf"([WB]):{_SIDE}:{_SIDE}(?::[HF]\d+)*\.?")
_CROWNING = {"B": range(29, 33), "W": range(1, 5)}


def _bit(square: int, white_to_move: bool) -> int:
    return 1 << BIT_OF[33 - square if white_to_move else square]


def _pieces(position: Position) -> dict[int, str]:
    """Each occupied square's piece: `b` or `w`, in capitals for a king."""
    white, pieces = bool(position[WHITE]), {}
    for square in BIT_OF:
        bit = _bit(square, white)
        if (position[OWN] | position[OTHER]) & bit:
            letter = "w" if bool(position[OWN] & bit) == white else "b"
            pieces[square] = letter.upper() if position[KINGS] & bit else letter
    return pieces


def write(position: Position) -> str:
    pieces = _pieces(position).items()
    sides = (
        side
        + ",".join("K" * p.isupper() + str(square) for square, p in pieces if p.upper() == side)
        for side in "WB"
    )
    return ":".join(["W" if position[WHITE] else "B", *sides])


def parse(text: str) -> Position:
    found = _FEN.fullmatch(re.sub(r'^\[FEN|[\s"\]]', "", text.upper()))
    if not found or found[2] == found[4]:
        raise ValueError("a FEN gives the side to move and both sides' squares: B:WK5,21:B1,2")
    position = np.zeros(5, np.int64)
    position[WHITE] = found[1] == "W"
    for side, listing in (found.group(2, 3), found.group(4, 5)):
        for king, first, last in re.findall(r"(K?)(\d+)-?(\d*)", listing):
            for square in range(int(first), int(last or first) + 1):
                if square not in BIT_OF:
                    raise ValueError(f"there is no square {square}; they run from 1 to 32")
                bit = _bit(square, found[1] == "W")
                if (position[OWN] | position[OTHER]) & bit:
                    raise ValueError(f"square {square} holds two pieces")
                if not king and square in _CROWNING[side]:
                    raise ValueError(f"the man on {square} would be a king; write K{square}")
                position[OWN if side == found[1] else OTHER] |= bit
                position[KINGS] |= bit * bool(king)
    if not position[OTHER] or max(int(side).bit_count() for side in position[:KINGS]) > 12:
        raise ValueError("a side has at most 12 pieces, and the side that moved last at least one")
    return position


def _place(square: int) -> tuple[int, int]:
    row = (square - 1) // 4
    return row, (square - 1) % 4 * 2 + 1 - row % 2


_SQUARE_AT = {_place(square): square for square in BIT_OF}


def _jump_paths(square: int, victims: set[int], standing: set[int]) -> Iterator[list[int]]:
    if not victims:
        yield [square]
    for victim in sorted(victims):
        (row, column), (over_row, over_column) = _place(square), _place(victim)
        landing = _SQUARE_AT.get((2 * over_row - row, 2 * over_column - column))
        if (
            landing
            and landing not in standing
            and abs(over_row - row) == abs(over_column - column) == 1
        ):
            yield from ([square, *p] for p in _jump_paths(landing, victims - {victim}, standing))


def name_move(before: Position, roll: int, after: Position) -> str:
    side = "W" if before[WHITE] else "B"
    old, new = _pieces(before), _pieces(after)
    own = {square for square, piece in old.items() if piece.upper() == side}
    own_after = {square for square, piece in new.items() if piece.upper() == side}
    victims = old.keys() - own - new.keys()
    if not victims:
        return f"{min(own - own_after)}-{min(own_after - own)}"
    return next(
        "x".join(map(str, path))
        for start in own - own_after or sorted(own)  # round a ring, a king ends where it began
        for path in _jump_paths(start, victims, old.keys() - {start})
        if own - {start} | {path[-1]} == own_after and (own != own_after or old[start].isupper())
    )


def draw(position: Position) -> str:
    pieces, lines = _pieces(position), []
    for row in range(8):
        squares = [_SQUARE_AT.get((row, column)) for column in range(8)]
        board = " ".join(pieces.get(square, ".") if square else " " for square in squares)
        lines.append(board + "    " + "".join(f"{square or '':>2}" for square in squares).rstrip())
    mover = "White (w) moves up" if position[WHITE] else "Black (b) moves down"
    return "\n".join([*lines, f"{mover}; capitals are kings"])
