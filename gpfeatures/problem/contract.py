"""What a two-player, zero-sum game tells gpfeatures. Everything else is derived from this."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from gpfeatures.compiling import Array

Position = Array  # one-dimensional integers, holding all rule state, seen from the side to move
PLAYING = math.nan  # the `result` of a game that is not over


@dataclass(frozen=True)
class Baseline:
    """A fixed player. `value(before, after)` is compiled and rates `after` for its side to move."""

    value: Callable[[Position, Position], float]
    in_points: bool = True  # False: it only ranks one turn's moves, so it cannot look ahead


@dataclass(frozen=True)
class Cell:
    """Where an observable lies on the board, for pictures of features. Row 0 is at the bottom."""

    column: float
    row: float
    place: str  # the name of that point or square
    side: str = ""  # "own" or "opp" for a piece
    mark: str = ""  # written on the piece


@dataclass(frozen=True, eq=False)
class Problem:
    """A game. The functions marked `@njit` run in compiled loops and never change a position."""

    name: str
    start: Position
    # @njit (position, roll, out): write each distinct next position, other side to move, to a
    # row of `out`, and return how many. A forced pass is one move. Without chance, roll is 0.
    moves: Callable[[Position, int, Array], int]
    # @njit (position): the points of the side to move if the game is over, or else PLAYING.
    result: Callable[[Position], float]
    # @njit (position, bits): set bit i of the zeroed 64-bit words where observables[i] holds.
    observe: Callable[[Position, Array], None]
    observables: Sequence[str | None]  # None skips a bit
    max_moves: int  # in one turn
    max_plies: int  # random games end within this; any game that does not is scored as a draw
    max_points: int = 1

    rolls: Mapping[str, int] = field(default_factory=dict)  # each roll's name and ways to occur
    first_rolls: Mapping[str, int] | None = None  # if the first turn's differ
    opening: int | None = None  # random plies that open a match game: 4, or 0 with rolls
    phases: Sequence[str] = ("all",)  # each has its own weights and features
    phase: Callable[[Position], int] | None = None  # @njit
    numbers: Sequence[str] = ()  # numeric observables
    measure: Callable[[Position, Array], None] | None = None  # @njit (position, out)
    symmetries: Sequence[Mapping[str, str]] = ()  # renamings of observables that keep the rules
    inputs: Mapping[str, Sequence[str]] = field(default_factory=dict)  # named sets of observables
    presets: Mapping[str, Mapping[str, object]] = field(default_factory=dict)  # named settings
    baselines: Mapping[str, Baseline] = field(default_factory=dict)
    yardstick: tuple[str, int] | None = None  # the baseline that curves use, and its depth

    cells: Mapping[str, Cell] = field(default_factory=dict)  # by observable
    parse: Callable[[str], Position] | None = None  # raises ValueError with the cause
    write: Callable[[Position], str] | None = None
    draw: Callable[[Position], str] | None = None
    name_move: Callable[[Position, int, Position], str] | None = None  # (before, roll, after)
    read_move: Callable[[Position, int, str], Position] | None = None  # if spellings are many
