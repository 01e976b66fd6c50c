"""Playing a problem at random, to find the first promise of the contract that it breaks."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from gpfeatures.compiling import Array
from gpfeatures.errors import ProblemError
from gpfeatures.plugins import blame
from gpfeatures.problem.contract import Position
from gpfeatures.problem.game import SPARE_MOVES, Game
from gpfeatures.problem.vocabulary import Observed

_GUARD = 512  # elements after each buffer, where a stray write shows and does no harm
_OWN_FILES = Path(__file__).resolve().parents[1]
_COMPILE_ERRORS = (NumbaError, UnsupportedBytecodeError)


@dataclass(frozen=True)
class Checked:
    problem: str
    games: int
    positions: int
    longest_game: int
    most_moves: int


def check_game(
    game: Game,
    games: int,
    seed: int,
    texts: bool = True,
    on_progress: Callable[[float], None] | None = None,
) -> Checked:
    """Raise ProblemError at the first fault. `texts` also tries the notation, which is slower."""
    checker = _Checker(game, np.random.default_rng(seed), texts)
    lengths = []
    for done in range(1, games + 1):
        lengths.append(checker.play())
        if on_progress:
            on_progress(done / games)
    if not any(lengths):
        checker.fail("the game is over before it starts; return PLAYING from result()")
    return Checked(game.name, games, sum(lengths) + games, max(lengths), checker.most_moves)


@cache
def quick_check(game: Game) -> None:
    check_game(game, games=5, seed=0, texts=False)


@contextmanager
def compile_faults(game: Game) -> Iterator[None]:
    try:
        yield
    except _COMPILE_ERRORS as error:
        raise _compile_fault(game, error) from None


def _compile_fault(game: Game, error: Exception) -> ProblemError:
    """numba's long complaint, cut to its cause and the user's line."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    places = re.findall(r'File "(.+?)", line (\d+)', text)
    places += re.findall(r"Raised from (.+?) \((\d+)\)", text)
    if missing := re.search(r"name '(\w+)' is not defined", text):  # numba gives no line for it
        source = enumerate((game.plugin.source or b"").splitlines(), 1)
        uses = (n for n, line in source if re.search(rb"\b%s\b" % missing[1].encode(), line))
        places += [(game.plugin.name, n) for n in uses]
    theirs = [(Path(f), n) for f, n in places if not Path(f).resolve().is_relative_to(_OWN_FILES)]
    where = f"{theirs[0][0].name}, line {theirs[0][1]}" if theirs else game.name
    lines = (line.strip() for line in text.splitlines())
    cause = next((line for line in lines if line and not line.startswith("Failed in")), "")
    return ProblemError(
        f"{where} does not compile: {cause[:200]}\n"
        "Compiled functions may use only numbers, numpy arrays and other @njit functions."
    )


class _Checker:
    def __init__(self, game: Game, rng: np.random.Generator, texts: bool) -> None:
        self.game, self.problem, self.rng, self.texts = game, game.problem, rng, texts
        self.position: Position = self.problem.start.copy()
        self.most_moves = 0
        self.out = game.positions(self.problem.max_moves + 16 * SPARE_MOVES)
        named = np.zeros(game.vocabulary.row_bits + 64 * _GUARD, bool)
        named[list(game.vocabulary.bits)] = True
        self.unnamed = np.packbits(~named, bitorder="little").view(np.int64)

    def fail(self, promise: str) -> NoReturn:
        shown = self.position.tolist()
        raise ProblemError(f"{self.game.name}: {promise}.\nPosition: {str(shown)[:300]}")

    def call(self, name: str, function: Callable[..., Any], *args: Any) -> Any:
        """Run one of the problem's functions on a copy of the position."""
        padded = np.concatenate([self.position, np.zeros(_GUARD, self.position.dtype)])
        before = padded.tobytes()
        try:
            answer = function(padded[: len(self.position)], *args)
        except _COMPILE_ERRORS as error:
            raise _compile_fault(self.game, error) from None
        except Exception as error:
            self.fail(f"{name} failed in {blame(error, self.game.plugin.name)}")
        if padded.tobytes() != before:
            self.fail(f"{name} changes its input; work on a copy")
        return answer

    def play(self) -> int:
        self.position = self.problem.start.copy()
        for ply in range(self.problem.max_plies + 1):
            self.check_observables()
            result = self.call("result()", self.game.result)
            if result is not None:
                if abs(result) > self.problem.max_points:
                    self.fail(f"result() is {result}, beyond max_points; raise max_points")
                return ply
            roll = int(self.rng.integers(len(self.problem.rolls) or 1))
            options = self.checked_moves(roll)
            after = options[self.rng.integers(len(options))].copy()
            if self.texts:
                self.check_texts(roll, after)
            self.position = after
        self.fail(
            f"a game never ends, or not within max_plies={self.problem.max_plies}; "
            "add a rule that ends it, or raise max_plies"
        )

    def checked_moves(self, roll: int) -> Array:
        limit, results = self.problem.max_moves, []
        for leftover in (0, 1):
            self.out[: min(limit, self.most_moves + 8)] = self.out[limit] = leftover
            count = self.call("moves()", self.game.probes.moves, roll, self.out[:limit])
            if not isinstance(count, int):
                self.fail(f"moves() returns {count!r}; return the number of moves")
            if count > limit or (self.out[limit] != leftover).any():
                self.fail(f"moves() overflows the move buffer of {limit} rows; raise max_moves")
            if count < 1:
                self.fail("moves() gives no move in an unfinished game; end it, or give a pass")
            self.most_moves = max(self.most_moves, count)
            results.append(self.out[:count].copy())
        if not np.array_equal(results[0], results[1]):
            self.fail("moves() is random, or leaves part of a row unwritten; write whole positions")
        if len({row.tobytes() for row in results[0]}) < count:
            self.fail("moves() gives the same position twice; give each once")
        return results[0]

    def check_observables(self) -> None:
        numbers = len(self.problem.numbers)
        rows = np.zeros(len(self.unnamed), np.int64)
        values = np.zeros(numbers + _GUARD, np.float32)
        seen = Observed(rows[np.newaxis, :-_GUARD], values[np.newaxis, :numbers], np.zeros(1, int))
        self.call(
            "observe(), measure() or phase()",
            lambda position: self.game.probes.observe(position[np.newaxis], *seen),
        )
        if (rows & self.unnamed).any():
            stray = np.unpackbits((rows & self.unnamed).view(np.uint8), bitorder="little").argmax()
            self.fail(
                f"wrong number of observables: observe() sets bit {stray}, which has no name "
                f"among the {len(self.problem.observables)} of `observables`"
            )
        if values[numbers:].any() or not np.isfinite(values).all():
            self.fail(f"measure() must write {numbers} finite numbers, one for each of `numbers`")
        if not 0 <= seen.phases[0] < len(self.problem.phases):
            self.fail(f"phase() is {seen.phases[0]}, which is not an index into `phases`")

    def check_texts(self, roll: int, after: Position) -> None:
        problem = self.problem
        if problem.draw:
            self.call("draw()", problem.draw)
        if problem.name_move:
            self.call("name_move()", problem.name_move, roll, after)
        if (write := problem.write) and (parse := problem.parse):
            text = self.call("write()", write)
            if self.call("parse()", lambda _: write(parse(text))) != text:
                self.fail(f"parse() does not read back {text!r}, which write() gave")
