"""The rules, callable from Python without compiling them again in each process."""

from gpfeatures.compiling import Array, Floats, Ints, entry
from gpfeatures.problem.contract import Position

from . import rules


@entry
def moves(position: Position, roll: int, out: Array) -> int:
    return rules.moves(position, roll, out)


@entry
def results(positions: Array, out: Floats) -> None:
    for i in range(len(positions)):
        out[i] = rules.result(positions[i])


@entry
def observe(positions: Array, rows: Ints, numbers: Floats, phases: Ints) -> None:
    for i in range(len(positions)):
        rules.observe(positions[i], rows[i])
        rules.measure(positions[i], numbers[i])
        phases[i] = rules.phase(positions[i])
