"""The numeric gates of a circuit. Each has a row of `values`, with a float for each lane."""

import math

import numpy as np

from gpfeatures.compiling import Floats, Ints, inlined, kernel
from gpfeatures.features.operators import EXP_BOUND
from gpfeatures.features.vectors import (
    as_floats,
    as_words,
    differing,
    filled,
    greater_of,
    lesser_of,
    load,
    positive,
    store,
    total,
    where_equal,
)

LANES = 32
LANE_BITS = np.uint32(1) << np.arange(LANES, dtype=np.uint32)
ADD, SUB, MUL, DIV, MIN, MAX, EXP, NUM, CONSTANT, GT = range(2, 12)  # after the Boolean kinds
KINDS = {"ADD": ADD, "SUB": SUB, "MUL": MUL, "DIV": DIV, "MIN": MIN, "MAX": MAX, "EXP": EXP}
KINDS |= {"SQUARE": MUL, "NUM": NUM, "GT": GT}
LARGEST = 1e14  # a feature beyond this has overflowed: sums of its square must fit 32 bits
_ROUNDER = 1.5 * 2**23  # adding it leaves the nearest integer in a float's lowest bits
_LOG_2 = math.log(2)


@inlined
def _exp(x: Floats) -> Floats:
    """As 2^n times a short series, which is quick and alike on all machines."""
    x = lesser_of(greater_of(x, -EXP_BOUND), EXP_BOUND)
    rounded = x * (1 / _LOG_2) + _ROUNDER
    rest, series = x - (rounded - _ROUNDER) * _LOG_2, filled(1.0, LANES)
    for term in range(6, 0, -1):
        series = series * rest * (1 / term) + 1.0
    return series * as_floats((as_words(rounded) + 127) << 23)  # type: ignore[no-any-return]


@kernel
def run_numeric(gate: Ints, slots: Ints, values: Floats) -> None:
    """A gate is its kind, its output and two operands. NUM and GT cross to the Boolean slots."""
    kind, out = gate[0], gate[1]
    if kind == CONSTANT:
        result = filled(total(as_floats(load(gate, 2, 1))), LANES)
    elif kind == NUM:
        bits = load(LANE_BITS, 0, LANES)
        result = where_equal(bits & (slots[gate[2]] ^ gate[3]), bits, 1.0)
    else:
        a, b = load(values, gate[2] * LANES, LANES), load(values, gate[3] * LANES, LANES)
        if kind == GT:
            slots[out] = differing(positive(a - b, 1.0), 0.0)
            return
        if kind == MUL:
            result = a * b
        elif kind == ADD:
            result = a + b
        elif kind == SUB:
            result = a - b
        elif kind == DIV:
            result = a / b
        elif kind == MIN:
            result = lesser_of(a, b)
        elif kind == MAX:
            result = greater_of(a, b)
        else:
            result = _exp(a)
    store(values, out * LANES, result)


@inlined
def sound_row(values: Floats, row: int, lanes: int) -> Floats:
    """A row, with zero outside `lanes` and wherever it has overflowed."""
    held, bits = load(values, row * LANES, LANES), load(LANE_BITS, 0, LANES)
    sound = positive(held * held * -1.0 + LARGEST**2, held)
    return where_equal(bits & lanes, bits, sound)  # type: ignore[no-any-return]
