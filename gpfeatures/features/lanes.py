"""Running a circuit on 32 positions at once.

Each observable and each gate has a slot: a 32-bit word with one bit, or lane, a position. So a
gate is one instruction for all of a turn's moves. The circuit is data; these loops never change.
"""

from typing import Any, NamedTuple

import numpy as np

from gpfeatures.compiling import Ints, entry, inlined, kernel
from gpfeatures.features.vectors import load, store

LANES = 32
WIDTH = 8  # slots in a vector
AND, XOR = 0, 1


class Circuit(NamedTuple):
    """The gates of each phase. The first axis of every array is the phase."""

    runs: Ints  # gates of a kind: kind, first slot, end, masks for left, right and output
    operands: Ints  # for each slot, its two operands' slots
    sizes: Ints  # runs, Boolean slots, numeric slots


def input_slot(bit: int, row_bits: int) -> int:
    """Where `transpose` leaves the observable that was at this bit of a row."""
    return bit % LANES * (row_bits // LANES) + bit // LANES


@inlined
def _swapped(low: Any, high: Any, size: int) -> tuple[Any, Any]:
    """Two rows, with the odd blocks of `size` bits in one swapped for the other's even ones."""
    crossed = ((low >> size) ^ high) & 0xFFFFFFFF // ((1 << size) + 1)
    return low ^ (crossed << size), high ^ crossed


@inlined
def _four_rows(slots: Ints, at: int, apart: int, size: int) -> tuple[Any, Any, Any, Any]:
    """Four rows, after swapping blocks of twice `size` and then of `size`."""
    a, c = _swapped(load(slots, at, WIDTH), load(slots, at + 2 * apart, WIDTH), 2 * size)
    b, d = _swapped(load(slots, at + apart, WIDTH), load(slots, at + 3 * apart, WIDTH), 2 * size)
    return _swapped(a, b, size) + _swapped(c, d, size)


@inlined
def transpose(slots: Ints, row: int) -> None:
    """Turn 32 rows of observables, each `row` words long, into a slot for each observable.

    Five rounds swap blocks of 16, 8, 4, 2 and 1 bits, in two passes over memory.
    """
    for at in range(0, 4 * row, WIDTH):
        low, high = _four_rows(slots, at, 4 * row, 4), _four_rows(slots, at + 16 * row, 4 * row, 4)
        for i in range(4):
            pair = _swapped(low[i], high[i], 16)
            store(slots, at + 4 * i * row, pair[0])
            store(slots, at + (4 * i + 16) * row, pair[1])
    for block in range(0, LANES * row, 4 * row):
        for at in range(block, block + row, WIDTH):
            rows = _four_rows(slots, at, row, 1)
            for i in range(4):
                store(slots, at + i * row, rows[i])


@kernel
def run_gates(circuit: Circuit, phase: int, slots: Ints) -> None:
    """Fill the gates' slots from the observables' slots."""
    operands = circuit.operands[phase]
    for i in range(circuit.sizes[phase, 0]):
        run = circuit.runs[phase, i]
        slot, end, left_mask, right_mask, output_mask = run[1], run[2], run[3], run[4], run[5]
        if run[0] == AND:
            while slot < end:
                left, right = slots[operands[slot, 0]], slots[operands[slot, 1]]
                slots[slot] = ((left ^ left_mask) & (right ^ right_mask)) ^ output_mask
                slot += np.uint32(1)
        else:
            while slot < end:
                slots[slot] = slots[operands[slot, 0]] ^ slots[operands[slot, 1]] ^ output_mask
                slot += np.uint32(1)


@entry
def run_rows(
    circuit: Circuit, phase: int, rows: Ints, slots: Ints, wanted: Ints, out: Ints
) -> None:
    """Write the `wanted` slots for packed rows, whose number is a multiple of 32."""
    row = rows.shape[1]
    for batch in range(len(rows) // LANES):
        for at in range(0, LANES * row, WIDTH):
            store(slots, at, load(rows, batch * LANES * row + at, WIDTH))
        transpose(slots, row)
        run_gates(circuit, phase, slots)
        for i in range(len(wanted)):
            out[i, batch] = slots[wanted[i]]
