"""A layer of rectified hidden units beside the linear model, for a net that teaches it.

Units come in blocks of 32, which add to the score and subtract from it in turn. With the output
weights so fixed, the net learns by the same normalised step as the linear model does.
"""

import numpy as np

from gpfeatures.compiling import Floats, Ints, inlined, kernel
from gpfeatures.features.lanes import LANES
from gpfeatures.features.vectors import differing, filled, load, positive, store, total
from gpfeatures.problem.bits import count_bits, lowest_bit

PAIR = 2 * LANES  # a block that adds and a block that subtracts
HIDDEN_RATE = 0.5  # of a unit's step, beside the linear weights' own


@inlined
def _list_held(slots: Ints, size: int, lanes: int, live: Ints) -> int:
    count = 0
    for at in range(0, size, PAIR):
        held = differing(load(slots, at, LANES) & lanes, 0)
        if at + LANES < size:
            held |= differing(load(slots, at + LANES, LANES) & lanes, 0) << LANES
        while held:
            live[np.uint64(count)] = at + lowest_bit(held)
            held &= held - 1
            count += 1
    return count


@kernel
def add_hidden_scores(
    slots: Ints, layer: Floats, lanes: int, live: Ints, sums: Floats, scores: Floats
) -> int:
    """Add the layer's output to the scores of `lanes`. Returns how many slots it lists in `live`.

    The last row of `sums` is left with what all those lanes feed the units; the others stay zero.
    """
    count, units, half = (
        _list_held(slots, len(layer), lanes, live),
        layer.shape[1],
        count_bits(lanes) // 2,
    )
    for unit in range(0, units, PAIR):
        # A slot that holds in most lanes is added for all, and taken back from the few others.
        common = filled(0.0, PAIR)
        for i in range(count):
            slot = live[np.uint64(i)]
            held, row = np.int64(slots[slot]) & lanes, load(layer, slot * units + unit, PAIR)
            if held == lanes:
                common = common + row
                continue
            if count_bits(held) > half:
                common, held, row = common + row, held ^ lanes, row * -1.0
            while held:
                at = lowest_bit(held) * units + unit
                held &= held - 1
                store(sums, at, load(sums, at, PAIR) + row)
        store(sums, LANES * units + unit, common)
        remaining = lanes
        while remaining:
            lane = lowest_bit(remaining)
            remaining &= remaining - 1
            at, shared = lane * units + unit, LANES * units + unit
            adding = load(sums, at, LANES) + load(sums, shared, LANES)
            taking = load(sums, at + LANES, LANES) + load(sums, shared + LANES, LANES)
            scores[lane] += total(positive(adding, adding) - positive(taking, taking))
            store(sums, at, filled(0.0, PAIR))
    return count


@inlined
def active_units(sums: Floats) -> float:
    """After `add_hidden_scores` of one lane: how many of its units are on."""
    active = filled(0.0, LANES)
    for unit in range(0, sums.shape[1], LANES):
        active = active + positive(load(sums[LANES], unit, LANES), 1.0)
    return float(total(active))


@inlined
def adjust_hidden(layer: Floats, live: Ints, sums: Floats, rates: Floats, by: float) -> None:
    """After `add_hidden_scores` of one lane: move the units that are on, for the `live` slots."""
    units = layer.shape[1]
    for unit in range(0, units, LANES):
        change = positive(load(sums[LANES], unit, LANES), -by if unit & LANES else by)
        for slot in live:
            at = slot * units + unit
            store(layer, at, load(layer, at, LANES) + change * rates[slot])
