"""Weighted sums of a circuit's slots, and the LMS step that adjusts their weights."""

import numpy as np

from gpfeatures.compiling import Floats, Ints, inlined, kernel
from gpfeatures.features.arithmetic import LANE_BITS, LARGEST
from gpfeatures.features.lanes import LANES, WIDTH
from gpfeatures.features.vectors import differing, filled, load, store, total, where_equal
from gpfeatures.problem.bits import count_bits

SET_BITS = np.array(  # for each byte, the places of its set bits, then padding
    [sorted(range(WIDTH), key=lambda bit: not byte >> bit & 1) for byte in range(256)], np.uint32
)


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
    # Most slots are alike in all of a turn's moves. Those are added once, eight at a time.
    common, varying = filled(0.0, WIDTH), 0
    for at in range(0, size, WIDTH):
        held, weight = load(slots, at, WIDTH) & lanes, load(weights, at, WIDTH)
        common = common + where_equal(held, lanes, weight)
        mixed = differing(held, 0) & differing(held, lanes) & differing(weight, 0.0)
        store(live, varying, load(SET_BITS, mixed * WIDTH, WIDTH) + at)
        varying += count_bits(mixed)
    lane_bits, sums = load(LANE_BITS, 0, LANES), filled(total(common), LANES)
    for i in range(varying):
        slot = live[np.uint64(i)]
        sums = sums + where_equal(lane_bits & slots[slot], lane_bits, weights[slot])
    store(scores, 0, load(scores, 0, LANES) + where_equal(lane_bits & lanes, lane_bits, sums))


@inlined
def estimate(
    slots: Ints, size: int, lane: int, numbers: Floats, weights: Floats, rates: Floats
) -> tuple[float, float]:
    """One lane's score, and how far `adjust` by one unit would move it."""
    sums, reaches, bit = filled(0.0, LANES), filled(0.0, LANES), 1 << lane
    for at in range(0, size, LANES):
        held = load(slots, at, LANES) & bit
        sums = sums + where_equal(held, bit, load(weights, at, LANES))
        reaches = reaches + where_equal(held, bit, load(rates, at, LANES))
    score, reach = total(sums), total(reaches)
    for i in range(len(numbers)):
        score += weights[size + i] * numbers[i]
        reach += rates[size + i] * numbers[i] * numbers[i]
    return score, reach


@inlined
def adjust(
    slots: Ints, size: int, lane: int, numbers: Floats, weights: Floats, rates: Floats, by: float
) -> None:
    """The generaliser: w <- w + by * rate * x, where `by` is the step times the error."""
    bit = 1 << lane
    for at in range(0, size, LANES):
        change = where_equal(load(slots, at, LANES) & bit, bit, load(rates, at, LANES) * by)
        store(weights, at, load(weights, at, LANES) + change)
    for i in range(len(numbers)):
        weights[size + i] += by * rates[size + i] * numbers[i]


@inlined
def tally(slots: Ints, size: int, lane: int, numbers: Floats, squares: Floats) -> None:
    """Add the square of each of a lane's values, or NaN for one that has overflowed."""
    bit = 1 << lane
    for at in range(0, size, WIDTH):
        held = where_equal(load(slots, at, WIDTH) & bit, bit, 1.0)
        store(squares, at, load(squares, at, WIDTH) + held)
    for i in range(len(numbers)):
        squares[size + i] += numbers[i] * numbers[i] if abs(numbers[i]) < LARGEST else np.nan
