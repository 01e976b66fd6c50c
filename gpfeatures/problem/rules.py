"""One problem's rules, as the compiled loops see them.

`Game.loops` imports a private copy of a loop module for each problem, and fills in the copy of
this one. A relative import stays within those copies; an absolute import is shared.
"""

from collections.abc import Callable

from gpfeatures.compiling import Array, Floats, Ints
from gpfeatures.problem.contract import Position

moves: Callable[[Position, int, Array], int]
result: Callable[[Position], float]
observe: Callable[[Position, Array], None]
measure: Callable[[Position, Array], None]
phase: Callable[[Position], int]
baseline: Callable[[int, Position, Position], float]

START: Position
SIZE: int
ROW_WORDS: int
MAX_MOVES: int
MAX_PLIES: int
MAX_POINTS: int
PHASES: int
ROLLS: int
ODDS: Floats
ROLL_TABLE: Ints  # each roll as many times as it has ways to occur
FIRST_ROLL_TABLE: Ints
