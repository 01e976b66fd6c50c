"""Compiled loops over lessons, which run the circuit as they go and so store no matrix.

A batch holds eight groups of four related positions, member m of group g in lane 8m + g. Only
contrasts within a group count, so a slot that is alike in all four costs nothing. In a batch of
lone positions each counts by itself. A position counts only in its own phase.
"""

from typing import NamedTuple

import numpy as np

from gpfeatures.compiling import Bools, Floats, Ints, entry, inlined, kernel
from gpfeatures.engine.linear import SET_BITS, logistic
from gpfeatures.features.arithmetic import LANE_BITS, sound_row
from gpfeatures.features.lanes import LANES, WIDTH, Batches, Circuit, run_batch
from gpfeatures.features.vectors import differing, filled, load, store, total, where_equal
from gpfeatures.problem.bits import count_bits, lowest_bit

_CAUTION = 0.5
MEMBERS = 4
GROUPS = LANES // MEMBERS
_FIRST_MEMBERS, _EACH_MEMBER = 0xFF, 0x01010101


class Taught(NamedTuple):
    """The first axis of every array is the batch; the second, unless it says so, the lane."""

    lanes: Ints  # by phase: the lanes whose positions are in it
    lone: Bools
    scores: Floats  # the teacher's
    sharpness: Floats  # times a difference in score, it gives the log odds of preferring one
    importance: Floats


class Wiring(NamedTuple):
    """For each phase and slot: the number of its weight, and its share of it."""

    circuit: Circuit
    ties: Ints
    shares: Floats


class Scratch(NamedTuple):
    """The first axis is the phase."""

    slots: Ints
    values: Floats
    live: Ints  # the slots that matter in this batch
    counts: Ints
    lanes: Floats  # one for each lane instead
    changes: Floats  # one for each weight instead


@kernel
def _run(wiring: Wiring, cases: Batches, taught: Taught, batch: int, work: Scratch) -> None:
    """Fill the slots of each phase, without other phases' lanes, and list the live ones."""
    spread = 0 if taught.lone[batch] else _EACH_MEMBER
    for phase in range(len(work.slots)):
        slots, live, lanes, count = (
            work.slots[phase],
            work.live[phase],
            taught.lanes[batch, phase],
            0,
        )
        if lanes:
            run_batch(wiring.circuit, phase, cases, batch, slots, work.values[phase])
            for at in range(0, wiring.circuit.sizes[phase, 1], WIDTH):
                held = load(slots, at, WIDTH) & lanes
                store(slots, at, held)
                varying = differing((held & _FIRST_MEMBERS) * spread, held)
                varying &= differing(load(wiring.shares[phase], at, WIDTH), 0.0)
                store(live, count, load(SET_BITS, varying * WIDTH, WIDTH) + at)
                count += count_bits(varying)
            for row in range(wiring.circuit.sizes[phase, 2]):
                live[count] = wiring.circuit.sizes[phase, 1] + row
                count += wiring.shares[phase, live[count]] > 0
        work.counts[phase] = count


@inlined
def _judge(taught: Taught, batch: int, scores: Floats, errors: Floats, bends: Floats) -> None:
    """Minus the slope, and the curvature, of the cross-entropy with the teacher's preferences."""
    wanted, importance = taught.scores[batch], taught.importance[batch]
    store(errors, 0, filled(0.0, LANES))
    store(bends, 0, filled(0.0, LANES))
    for a in range(LANES):
        sharp, lone = taught.sharpness[batch, a], taught.lone[batch]
        for b in range(a if lone else a + GROUPS, a + 1 if lone else LANES, GROUPS):
            paired = np.float32(not lone)
            chance = logistic(sharp * (scores[a] - paired * scores[b]))
            error = logistic(sharp * (wanted[a] - paired * wanted[b])) - chance
            weight = min(importance[a], importance[b]) * sharp
            bend = weight * sharp * (chance * (1 - chance) + 0.01) * (1 + paired / 2)
            errors[a] += weight * error
            errors[b] -= paired * weight * error
            bends[a] += bend
            bends[b] += paired * bend


@inlined
def _by_group(lanes: Floats) -> Floats:
    first = load(lanes, 0, GROUPS) + load(lanes, GROUPS, GROUPS)
    return first + load(lanes, 2 * GROUPS, GROUPS) + load(lanes, 3 * GROUPS, GROUPS)  # type: ignore[no-any-return]


@inlined
def _curvature(column: Floats, bends: Floats, lone: bool, work: Scratch) -> float:
    """Of the loss, along a change in each lane's score. What a group shares does not count."""
    weighted = column * load(bends, 0, LANES)
    store(work.lanes, 0, weighted)
    shared = _by_group(work.lanes)
    unfelt = 0.0 if lone else total(shared * shared / (_by_group(bends) + 1e-30))
    return float(total(weighted * column) - unfelt)


@inlined
def _column(
    wiring: Wiring, taught: Taught, batch: int, phase: int, slot: int, work: Scratch
) -> Floats:
    row = slot - wiring.circuit.sizes[phase, 1]
    if row >= 0:
        return sound_row(work.values[phase], row, taught.lanes[batch, phase])
    bits = load(LANE_BITS, 0, LANES)
    return where_equal(bits & work.slots[phase, slot], bits, 1.0)  # type: ignore[no-any-return]


@kernel
def _score(wiring: Wiring, taught: Taught, batch: int, weights: Floats, work: Scratch) -> None:
    sums = filled(0.0, LANES)
    for phase in range(len(work.slots)):
        ties, shares = wiring.ties[phase], wiring.shares[phase]
        for slot in work.live[phase, : work.counts[phase]]:
            column = _column(wiring, taught, batch, phase, slot, work)
            sums = sums + column * (weights[ties[slot]] * shares[slot])
    store(work.lanes, 0, sums)


@entry
def descend(
    wiring: Wiring,
    cases: Batches,
    taught: Taught,
    work: Scratch,
    order: Ints,
    weights: Floats,
    rates: Floats,
    errors: Floats,
    bends: Floats,
) -> None:
    """A step of gradient descent for each batch in `order`, falling from `rates` to nothing.

    With no rates, it only writes each lane's error and curvature.
    """
    for done in range(len(order)):
        batch = order[done]
        _run(wiring, cases, taught, batch, work)
        _score(wiring, taught, batch, weights, work)
        _judge(taught, batch, work.lanes, errors[batch], bends[batch])
        if not len(rates):
            continue
        error = load(errors[batch], 0, LANES)
        for phase in range(len(work.slots)):
            ties, shares = wiring.ties[phase], wiring.shares[phase]
            for slot in work.live[phase, : work.counts[phase]]:
                slope = total(_column(wiring, taught, batch, phase, slot, work) * error)
                work.changes[ties[slot]] += rates[ties[slot]] * shares[slot] * slope
        # Where many columns agree, their steps add up. Never go near the batch's own optimum.
        _score(wiring, taught, batch, work.changes, work)
        moved = load(work.lanes, 0, LANES)
        bend = _curvature(moved, bends[batch], taught.lone[batch], work)
        length = min(1.0, _CAUTION * total(moved * error) / (abs(bend) + 1e-30))
        length *= 1 - done / len(order)
        for phase in range(len(work.slots)):
            for slot in work.live[phase, : work.counts[phase]]:
                weight = wiring.ties[phase, slot]
                weights[weight] += np.float32(length) * work.changes[weight]
                work.changes[weight] = 0


@entry
def moments(
    wiring: Wiring,
    cases: Batches,
    taught: Taught,
    work: Scratch,
    errors: Floats,
    bends: Floats,
    slopes: Floats,
    curvatures: Floats,
) -> None:
    """Sum minus the slope and the curvature of the loss in each slot, by phase."""
    for batch in range(len(errors)):
        _run(wiring, cases, taught, batch, work)
        for phase in range(len(work.slots)):
            for slot in work.live[phase, : work.counts[phase]]:
                column = _column(wiring, taught, batch, phase, slot, work)
                slopes[phase, slot] += total(column * load(errors[batch], 0, LANES))
                curvatures[phase, slot] += _curvature(
                    column, bends[batch], taught.lone[batch], work
                )


@inlined
def _add_held(sums: Floats, held: Ints, bit: int, amount: float) -> None:
    for at in range(0, len(sums), LANES):
        added = where_equal(load(held, at, LANES) & bit, bit, amount)
        store(sums, at, load(sums, at, LANES) + added)


@entry
def cross_errors(
    wiring: Wiring,
    cases: Batches,
    taught: Taught,
    work: Scratch,
    errors: Floats,
    phase: int,
    by_slot: Floats,
    by_observable: Floats,
    margins: Floats,
) -> None:
    """Sum error times (slot AND observable) in a phase, for every slot and observable.

    Against a group's first member, that is d(slot) * observable + first's slot * d(observable),
    and few of either differ. The two terms go to `by_slot` and `by_observable`. `margins` gets
    each slot's own sum, the sum of squared error where it differs, and how often it holds.
    """
    slots = work.slots[phase]
    for batch in range(len(errors)):
        erring = differing(load(errors[batch], 0, LANES), 0.0)
        if not (erring and taught.lanes[batch, phase]):
            continue
        _run(wiring, cases, taught, batch, work)
        spread = 0 if taught.lone[batch] else _EACH_MEMBER
        for slot in work.live[phase, : work.counts[phase]]:
            held = np.int64(slots[slot])
            differs = (held ^ (held & _FIRST_MEMBERS) * spread) & erring
            while differs:
                lane = lowest_bit(differs)
                differs &= differs - 1
                error = errors[batch, lane] * (2 * (held >> lane & 1) - 1)
                margins[0, slot] += error
                margins[1, slot] += error * error
                _add_held(by_slot[slot], slots, 1 << lane, error)
                if spread and slot < len(by_observable):
                    _add_held(by_observable[slot], slots, 1 << lane % GROUPS, error)
        if batch % 8 == 0 or len(errors) < 256:
            for slot in range(margins.shape[1]):
                margins[2, slot] += count_bits(np.int64(slots[slot]))
