"""English draughts on bitboards.

A position is the mover's pieces, the other side's, the kings, whether White is to move, and the
plies since a capture or a man's move. White sees the board turned round, so the mover always
starts on squares 1 to 12. One bit is skipped after every eight squares, which makes each
diagonal step a shift by 4 or 5.
"""

from numba import njit

from gpfeatures.compiling import Array
from gpfeatures.problem.bits import count_bits, reverse_bits
from gpfeatures.problem.contract import PLAYING, Position

Squares = int
Board = tuple[Squares, Squares, Squares]  # mover, other side, kings

OWN, OTHER, KINGS, WHITE, QUIET = range(5)
_JUMPER = 3  # of a capture under way: the piece that is jumping
QUIET_LIMIT = 80  # plies: forty moves each without a capture or a man's move is a draw
BITS = 35
BIT_OF = {square: square - 1 + (square - 1) // 8 for square in range(1, 33)}
ALL = sum(1 << bit for bit in BIT_OF.values())
FIRST_ROW = 0b1111


@njit
def turned(squares: Squares) -> Squares:
    return reverse_bits(squares, BITS)


@njit
def _shifted(squares: Squares, by: int) -> Squares:
    return squares << by if by > 0 else squares >> -by


@njit
def jumpable(rising: Squares, falling: Squares, victims: Squares, empty: Squares) -> Squares:
    """The victims that a piece can jump, given the pieces that may move up and down."""
    upwards = (rising << 4 & empty >> 4) | (rising << 5 & empty >> 5)
    downwards = (falling >> 4 & empty << 4) | (falling >> 5 & empty << 5)
    return victims & (upwards | downwards)


@njit
def _put(out: Array, row: int, board: Board, white: int, quiet: int) -> None:
    """Store a finished move, which crowns a man on the far row."""
    mover, other, kings = board
    out[row, OWN], out[row, OTHER], out[row, KINGS] = other, mover, kings | mover & FIRST_ROW
    out[row, WHITE], out[row, QUIET] = white, quiet


@njit
def _captures(board: Board, jumpers: Squares, white: int, out: Array) -> int:
    """Every whole capture. `out` is also the queue of those that are under way."""
    queued = count = 0
    while jumpers:
        out[queued, OWN], out[queued, OTHER], out[queued, KINGS] = board
        out[queued, _JUMPER] = jumpers & -jumpers
        jumpers &= jumpers - 1
        queued += 1
    while count < queued:
        mover, other, kings = out[count, OWN], out[count, OTHER], out[count, KINGS]
        piece, row = out[count, _JUMPER], count
        for by in (-4, -5, 4, 5):
            victim = _shifted(piece, by) & other
            landing = _shifted(victim, by) & ALL & ~(mover | other)
            if landing and (by < 0 or piece & kings):
                path = piece | landing
                out[row, OWN], out[row, OTHER] = mover ^ path, other ^ victim
                out[row, KINGS] = kings & ~victim ^ (path if piece & kings else 0)
                out[row, _JUMPER] = landing
                queued += row != count
                row = queued
        if row != count:
            continue
        _put(out, count, (mover, other, kings), white, 0)
        count += 1
        for earlier in range(count - 1):  # a king may go round a ring of pieces either way
            if out[earlier, OWN] == other and out[earlier, OTHER] == mover:
                count, queued = count - 1, queued - 1
                for word in range(_JUMPER + 1):
                    out[count, word] = out[queued, word]
                break
    return count


@njit
def moves(position: Position, roll: int, out: Array) -> int:
    # Turning the board first leaves each result as the other side sees it: men now move down.
    mover, other, kings = turned(position[OWN]), turned(position[OTHER]), turned(position[KINGS])
    empty, white, count = ALL & ~(mover | other), 1 - position[WHITE], 0
    jumpers = mover & ((empty << 4 & other) << 4 | (empty << 5 & other) << 5)
    jumpers |= mover & kings & ((empty >> 4 & other) >> 4 | (empty >> 5 & other) >> 5)
    if jumpers:
        return _captures((mover, other, kings), jumpers, white, out)
    for by in (-4, -5, 4, 5):
        able = (mover if by < 0 else mover & kings) & _shifted(empty, -by)
        while able:
            piece = able & -able
            able ^= piece
            path, is_king = piece | _shifted(piece, by), int(piece & kings != 0)
            after = (mover ^ path, other, kings ^ path * is_king)
            _put(out, count, after, white, (position[QUIET] + 1) * is_king)
            count += 1
    return count


@njit
def result(position: Position) -> float:
    """A side that cannot move has lost."""
    own, other = position[OWN], position[OTHER]
    kings, empty = own & position[KINGS], ALL & ~(own | other)
    steps = (own << 4 | own << 5 | kings >> 4 | kings >> 5) & empty
    if not steps and not jumpable(own, kings, other, empty):
        return -1.0
    return 0.0 if position[QUIET] >= QUIET_LIMIT else PLAYING


@njit
def observe(position: Position, bits: Array) -> None:
    own, other, kings = position[OWN], position[OTHER], position[KINGS]
    bits[0], bits[1], bits[2], bits[3] = own & ~kings, own & kings, other & ~kings, other & kings


@njit
def measure(position: Position, out: Array) -> None:
    """The textbook's six numbers. A piece is threatened if an enemy stands ready to jump it."""
    own, other, kings = position[OWN], position[OTHER], position[KINGS]
    empty = ALL & ~(own | other)
    out[0], out[1] = count_bits(own), count_bits(other)
    out[2], out[3] = count_bits(own & kings), count_bits(other & kings)
    out[4] = count_bits(jumpable(other & kings, other, own, empty))
    out[5] = count_bits(jumpable(own, own & kings, other, empty))


@njit
def material(before: Position, after: Position) -> float:
    """The lead in material, with a king worth a man and a half, as a share of twelve kings."""
    own, other, kings = after[OWN], after[OTHER], after[KINGS]
    lead = count_bits(own) - count_bits(other)
    return (2 * lead + count_bits(own & kings) - count_bits(other & kings)) / 36
