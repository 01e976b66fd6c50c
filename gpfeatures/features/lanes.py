"""Running a circuit on 32 positions at once.

Each observable and each gate has a slot: a 32-bit word with one bit, or lane, a position. So a
gate is one instruction for all of a turn's moves. The circuit is data; these loops never change.
"""

from typing import NamedTuple

import numpy as np

from gpfeatures.compiling import Floats, Ints, entry, inlined, kernel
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
def _swap_blocks(slots: Ints, row: int, size: int, mask: int) -> None:
    for block in range(0, LANES * row, 2 * size * row):
        for at in range(block, block + size * row, WIDTH):
            low, high = load(slots, at, WIDTH), load(slots, at + size * row, WIDTH)
            crossed = ((low >> size) ^ high) & mask
            store(slots, at, low ^ (crossed << size))
            store(slots, at + size * row, high ^ crossed)


@inlined
def transpose(slots: Ints, row: int) -> None:
    """Turn 32 rows of observables, each `row` words long, into a slot for each observable."""
    _swap_blocks(slots, row, 16, 0x0000FFFF)
    _swap_blocks(slots, row, 8, 0x00FF00FF)
    _swap_blocks(slots, row, 4, 0x0F0F0F0F)
    _swap_blocks(slots, row, 2, 0x33333333)
    _swap_blocks(slots, row, 1, 0x55555555)


@kernel
def run_gates(circuit: Circuit, phase: int, slots: Ints, numbers: Floats) -> None:
    """Fill the gates' slots from the observables' slots."""
    operands = circuit.operands[phase]
    for run in circuit.runs[phase, : circuit.sizes[phase, 0]]:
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
    circuit: Circuit, phase: int, rows: Ints, slots: Ints, numbers: Floats, wanted: Ints, out: Ints
) -> None:
    """Write the `wanted` slots for packed rows, whose number is a multiple of 32."""
    row = rows.shape[1]
    for batch in range(len(rows) // LANES):
        for at in range(0, LANES * row, WIDTH):
            store(slots, at, load(rows, batch * LANES * row + at, WIDTH))
        transpose(slots, row)
        run_gates(circuit, phase, slots, numbers)
        for i in range(len(wanted)):
            out[i, batch] = slots[wanted[i]]
