"""Compiled loops over contrasts: how a circuit's slots differ between two positions.

Sixteen contrasts run at a time, each in two neighbouring lanes. A contrast with no second
position is just its first. Each position counts only in its own phase.
"""

import math
from typing import NamedTuple

import numpy as np

from gpfeatures.compiling import Floats, Ints, entry, inlined, kernel
from gpfeatures.features.lanes import LANES, Circuit, run_gates, transpose
from gpfeatures.features.vectors import differing, load, store, where_equal
from gpfeatures.problem.bits import count_bits, lowest_bit

BATCH = LANES // 2
_FIRSTS = 0x55555555


class Batches(NamedTuple):
    """Contrasts with their observables already transposed, as every pass needs them so."""

    slots: Ints  # batch by observable
    lanes: Ints  # batch by phase: the lanes whose positions are in it


class Scratch(NamedTuple):
    slots: Ints
    held: Ints  # the slots, without the lanes of other phases
    changed: Ints


@entry
def transpose_all(batches: Ints) -> None:
    for batch in range(len(batches)):
        transpose(batches[batch], batches.shape[1] // LANES)


@kernel
def _changed_slots(circuit: Circuit, phase: int, data: Batches, batch: int, work: Scratch) -> int:
    """Run a batch, and list the slots that differ within any of its contrasts."""
    lanes, count = data.lanes[batch, phase], 0
    if not lanes:
        return 0
    for at in range(0, data.slots.shape[1], LANES):
        store(work.slots, at, load(data.slots[batch], at, LANES))
    run_gates(circuit, phase, work.slots)
    for at in range(0, circuit.sizes[phase, 1], LANES):
        held = load(work.slots, at, LANES) & lanes
        store(work.held, at, held)
        changed = differing((held ^ held >> 1) & _FIRSTS, 0)
        while changed:
            work.changed[count] = at + lowest_bit(changed)
            changed &= changed - 1
            count += 1
    return count


@entry
def sparse_contrasts(
    circuit: Circuit,
    columns: Ints,
    data: Batches,
    work: Scratch,
    lists: Ints,
    lengths: Ints,
    first_batch: int,
    ends: Ints,
    entries: Ints,
) -> int:
    """List each contrast's nonzero slots, as twice the slot's column, plus one if it is minus.

    Slots whose column is negative are left out. Returns the batch that did not fit in `entries`.
    """
    filled = ends[first_batch * BATCH]
    for batch in range(first_batch, len(data.slots)):
        if filled + lists.size > len(entries):
            return batch
        for phase in range(len(columns)):
            for i in range(_changed_slots(circuit, phase, data, batch, work)):
                slot = work.changed[i]
                held, column = np.int64(work.held[slot]), columns[phase, slot]
                differs = (held ^ held >> 1) & _FIRSTS if column >= 0 else 0
                while differs:
                    lane = np.uint64(lowest_bit(differs))
                    differs &= differs - 1
                    pair = lane >> np.uint64(1)
                    lists[pair, lengths[pair]] = 2 * column + 1 - (held >> np.int64(lane) & 1)
                    lengths[pair] += 1
        for row in range(BATCH):
            for i in range(lengths[row]):
                entries[np.uint64(filled + i)] = lists[row, i]
            filled += lengths[row]
            ends[batch * BATCH + row + 1], lengths[row] = filled, 0
    return len(data.slots)


@inlined
def _add_held(sums: Floats, held: Ints, bit: int, amount: float) -> None:
    for at in range(0, len(sums), LANES):
        store(
            sums, at, load(sums, at, LANES) + where_equal(load(held, at, LANES) & bit, bit, amount)
        )


@entry
def cross_errors(
    circuit: Circuit,
    phase: int,
    data: Batches,
    work: Scratch,
    errors: Floats,
    by_slot: Floats,
    by_observable: Floats,
    margins: Floats,
) -> None:
    """Sum error times the contrast of (slot AND observable), for every slot and observable.

    That contrast is d(slot) * observable in the first + slot in the second * d(observable), and
    few of either differ. The two terms go to `by_slot` and `by_observable`. `margins` gets each
    slot's own sum, and the sums of squared error where it differs and where it holds.
    """
    for batch in range(len(data.slots)):
        count = _changed_slots(circuit, phase, data, batch, work)
        for i in range(count):
            slot = work.changed[i]
            held = np.int64(work.held[slot])
            differs = (held ^ held >> 1) & _FIRSTS
            while differs:
                lane = lowest_bit(differs)
                differs &= differs - 1
                error = errors[batch * BATCH + (lane >> 1)] * (2 * (held >> lane & 1) - 1)
                margins[0, slot] += error
                margins[1, slot] += error * error
                _add_held(by_slot[slot], work.held, 1 << lane, error)
                if slot < len(by_observable) and data.lanes[batch, phase] >> lane & 2:
                    _add_held(by_observable[slot], work.held, 2 << lane, error)
        if count and batch % 8 == 0:
            for slot in range(margins.shape[1]):
                margins[2, slot] += count_bits(np.int64(work.held[slot]))


@entry
def loss_and_gradient(
    ends: Ints,
    entries: Ints,
    signed: Floats,
    offsets: Floats,
    chances: Floats,
    sharpness: Floats,
    importance: Floats,
    sums: Floats,
    errors: Floats,
    curvatures: Floats,
) -> float:
    """Cross-entropy of the logistic of each contrast's score.

    `signed` has each weight, then its negative. Minus the gradient is added to `sums` in that form.
    """
    loss = 0.0
    for row in range(len(chances)):
        score, start, end = np.float32(offsets[row]), np.uint64(ends[row]), np.uint64(ends[row + 1])
        other = np.float32(0)
        for i in range(start, end - np.uint64(end > start), np.uint64(2)):
            score += signed[entries[i]]
            other += signed[entries[i + np.uint64(1)]]
        if (end - start) & np.uint64(1):
            score += signed[entries[end - np.uint64(1)]]
        logit = (score + other) * sharpness[row]
        tail = math.exp(-abs(logit))
        chance = (1 if logit > 0 else tail) / (1 + tail)
        loss += importance[row] * (max(logit, 0) + math.log(1 + tail) - chances[row] * logit)
        error = errors[row] = importance[row] * sharpness[row] * (chances[row] - chance)
        curvatures[row] = importance[row] * sharpness[row] ** 2 * (chance * (1 - chance) + 0.01)
        for i in range(start, end):
            sums[entries[i]] += error
    return loss


@entry
def column_sums(ends: Ints, entries: Ints, by_row: Floats, sums: Floats) -> None:
    """Add each row's number to its entries' places in `sums`."""
    for row in range(len(by_row)):
        for i in range(np.uint64(ends[row]), np.uint64(ends[row + 1])):
            sums[entries[i]] += by_row[row]
