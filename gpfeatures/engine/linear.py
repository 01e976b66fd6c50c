"""Weighted sums of a circuit's slots, and the LMS step that adjusts their weights."""

import numpy as np

from gpfeatures.compiling import Floats, Ints, inlined, kernel
from gpfeatures.features.arithmetic import LANE_BITS, LARGEST
from gpfeatures.features.lanes import LANES, WIDTH
from gpfeatures.features.vectors import (
    add_times_bit,
    differing,
    filled,
    load,
    store,
    total,
    where_equal,
)
from gpfeatures.problem.bits import count_bits

SET_BITS = np.array(  # for each byte, the places of its set bits, then padding
    [sorted(range(WIDTH), key=lambda bit: not byte >> bit & 1) for byte in range(256)], np.uint32
)

_HALF = LANES // 2  # slots at a time; more would not fit the registers
_PER_BIT = (1 / LANE_BITS.view(np.int32)).astype(np.float32)  # undoes `add_times_bit`


@inlined
def logistic(score: float) -> float:
    # A power stands in for exp, whose last digit differs between machines.
    odds = 1.0 + abs(score) / 64
    for _ in range(6):
        odds *= odds
    return 1 - 1 / (1 + odds) if score > 0 else 1 / (1 + odds)


@kernel
def add_scores(
    slots: Ints, size: int, weights: Floats, lanes: int, live: Ints, scores: Floats
) -> None:
    """Add the Boolean slots' weighted sum to the scores of the chosen `lanes`."""
    # Slots that are alike in all lanes, as many are, get added once, eight at a time.
    common, varying = filled(0.0, WIDTH), 0
    for at in range(0, size, WIDTH):
        held, weight = load(slots, at, WIDTH) & lanes, load(weights, at, WIDTH)
        common = common + where_equal(held, lanes, weight)
        mixed = differing(held, 0) & differing(held, lanes) & differing(weight, 0.0)
        store(live, varying, load(SET_BITS, mixed * WIDTH, WIDTH) + at)
        varying += count_bits(mixed)
    bits = load(LANE_BITS, 0, LANES)
    even = odd = filled(0.0, LANES)  # two sums, so that neither waits for the other
    for i in range(1, varying, 2):
        first, second = live[np.uint64(i - 1)], live[np.uint64(i)]
        even = add_times_bit(even, weights[first], bits & slots[first])
        odd = add_times_bit(odd, weights[second], bits & slots[second])
    if varying & 1:
        even = add_times_bit(even, weights[live[varying - 1]], bits & slots[live[varying - 1]])
    sums = (even + odd) * load(_PER_BIT, 0, LANES) + total(common)
    store(scores, 0, load(scores, 0, LANES) + where_equal(bits & lanes, bits, sums))


@kernel
def adjust(
    slots: Ints,
    size: int,
    numbers: Floats,
    weights: Floats,
    rates: Floats,
    lane: int,
    by: float,
    next_lane: int,
) -> tuple[float, float]:
    """The generaliser: w <- w + by * rate * x for a lane, where `by` is the step times the error.

    The same pass gives the next lane's score, and how far adjusting it by one would move that.
    """
    bit, next_bit = LANE_BITS[lane % LANES], LANE_BITS[next_lane % LANES]
    scaled = by * _PER_BIT[lane % LANES]
    sums = reaches = filled(0.0, _HALF)
    for at in range(0, size, _HALF):
        held, rate = load(slots, at, _HALF), load(rates, at, _HALF)
        weight = add_times_bit(load(weights, at, _HALF), rate * scaled, held & bit)
        store(weights, at, weight)
        sums = add_times_bit(sums, weight, held & next_bit)
        reaches = add_times_bit(reaches, rate, held & next_bit)
    unit = float(_PER_BIT[next_lane % LANES])
    score, reach = total(sums) * unit, total(reaches) * unit
    for i in range(len(numbers)):
        if by:  # or an overflowed number would spoil the weight
            weights[size + i] += by * rates[size + i] * numbers[i, lane]
        score += weights[size + i] * numbers[i, next_lane]
        reach += rates[size + i] * numbers[i, next_lane] * numbers[i, next_lane]
    return score, reach


@inlined
def tally(slots: Ints, size: int, lane: int, numbers: Floats, squares: Floats) -> None:
    """Add the square of each of a lane's values, or NaN for one that has overflowed."""
    bit = 1 << lane
    for at in range(0, size, WIDTH):
        held = where_equal(load(slots, at, WIDTH) & bit, bit, 1.0)
        store(squares, at, load(squares, at, WIDTH) + held)
    for i in range(len(numbers)):
        squares[size + i] += numbers[i] * numbers[i] if abs(numbers[i]) < LARGEST else np.nan
