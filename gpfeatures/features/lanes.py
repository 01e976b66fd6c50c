"""Running a circuit on 32 positions at once.

Each observable and each gate has a slot: a 32-bit word with one bit, or lane, a position. So a
gate is one instruction for 32 moves. The circuit is data; these loops never change.
"""

from typing import Any, NamedTuple

import numpy as np

from gpfeatures.compiling import Floats, Ints, entry, inlined, kernel
from gpfeatures.features.arithmetic import LANE_BITS, run_numeric
from gpfeatures.features.arithmetic import LANES as LANES
from gpfeatures.features.vectors import load, store, where_equal

WIDTH = 8  # slots in a vector
AND, XOR = 0, 1


class Circuit(NamedTuple):
    """The gates of each phase. The first axis of every array is the phase."""

    # Boolean gates of a kind: kind, first slot, end, masks for left, right and output.
    # Or one numeric gate.
    runs: Ints
    operands: Ints  # for each Boolean slot, its two operands' slots
    sizes: Ints  # runs, Boolean slots, rows of values that have weights, all rows of values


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


@inlined
def _operands(operands: Ints, slot: int, slots: Ints) -> tuple[int, int]:
    return slots[operands.flat[2 * slot]], slots[operands.flat[2 * slot + 1]]


@kernel
def run_gates(circuit: Circuit, phase: int, slots: Ints, values: Floats) -> None:
    """Fill the gates' slots and rows of values from those of the observables."""
    operands = circuit.operands[phase]
    for i in range(circuit.sizes[phase, 0]):
        run = circuit.runs[phase, i]
        left_mask, right_mask, output_mask = run[3], run[4], run[5]
        if run[0] == AND:
            for slot in range(run[1], run[2]):
                left, right = _operands(operands, slot, slots)
                slots[np.uint64(slot)] = ((left ^ left_mask) & (right ^ right_mask)) ^ output_mask
        elif run[0] == XOR:
            for slot in range(run[1], run[2]):
                left, right = _operands(operands, slot, slots)
                slots[np.uint64(slot)] = left ^ right ^ output_mask
        else:
            run_numeric(run, slots, values)


class Batches(NamedTuple):
    """Observables in the form that gates read. The first axis is the batch, of 32 cases."""

    slots: Ints
    numbers: Floats  # batch by number by lane


@entry
def transpose_all(batches: Ints) -> None:
    for batch in range(len(batches)):
        transpose(batches[batch], batches.shape[1] // LANES)


@kernel
def run_batch(
    circuit: Circuit, phase: int, cases: Batches, batch: int, slots: Ints, values: Floats
) -> None:
    for at in range(0, cases.slots.shape[1], LANES):
        store(slots, at, load(cases.slots[batch], at, LANES))
    for at in range(0, cases.numbers[batch].size if circuit.sizes[phase, 3] else 0, LANES):
        store(values, at, load(cases.numbers[batch], at, LANES))
    run_gates(circuit, phase, slots, values)


@entry
def collect_bits(
    circuit: Circuit,
    phase: int,
    cases: Batches,
    slots: Ints,
    values: Floats,
    wanted: Ints,
    out: Ints,
) -> None:
    """Write each of the `wanted` Boolean slots to a row of `out`."""
    for batch in range(len(cases.slots)):
        run_batch(circuit, phase, cases, batch, slots, values)
        for i in range(len(wanted)):
            out[i, batch] = slots[wanted[i]]


@entry
def collect_sums(
    circuit: Circuit,
    phase: int,
    cases: Batches,
    slots: Ints,
    values: Floats,
    wanted: Ints,
    rows: Ints,
    shares: Floats,
    out: Floats,
) -> None:
    """Add each of the `wanted` slots, of either kind, to its row of `out`."""
    bits, size = load(LANE_BITS, 0, LANES), circuit.sizes[phase, 1]
    for batch in range(len(cases.slots)):
        run_batch(circuit, phase, cases, batch, slots, values)
        for i in range(len(wanted)):
            if wanted[i] < size:
                added = where_equal(bits & slots[wanted[i]], bits, shares[i])
            else:
                added = load(values, (wanted[i] - size) * LANES, LANES) * shares[i]
            at = rows[i] * out.shape[1] + batch * LANES
            store(out, at, load(out, at, LANES) + added)
