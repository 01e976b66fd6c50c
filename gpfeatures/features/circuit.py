"""Compiling a model's trees into one circuit for each phase, with shared gates."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gpfeatures.compiling import Array, Floats, Ints
from gpfeatures.features.arithmetic import CONSTANT, GT, KINDS, NUM
from gpfeatures.features.lanes import (
    AND,
    LANES,
    XOR,
    Batches,
    Circuit,
    collect_bits,
    collect_sums,
    input_slot,
    transpose_all,
)
from gpfeatures.features.operators import NEGATIONS, Operator
from gpfeatures.features.trees import Feature, fold
from gpfeatures.problem.vocabulary import Observed, Vocabulary

_ALL_LANES = 0xFFFFFFFF
Literal = int  # 2 * node, plus 1 if negated
_Gate = tuple[int, Literal, Literal]  # after its kind


class Taps(NamedTuple):
    """Where a model's columns (bias, observables, features) lie among the circuit's slots.

    A feature with mirror images has a tap for each, and its value is the share that hold.
    Numeric slots are counted on from the phase's Boolean ones.
    """

    phase: Ints
    column: Ints
    slot: Ints
    share: Floats


class _Builder:
    """Collects gates. The first nodes are the observables."""

    def __init__(self, observables: int) -> None:
        self.gates: dict[int, _Gate] = {}
        self.numeric: dict[int, _Gate] = {}  # with the comparisons
        self.levels = [0] * observables
        self.known: dict[_Gate, int] = {}
        self.polarity: dict[int, int] = {}  # of the gates that are some column's slot
        self.weighted: dict[int, None] = {}  # the numeric gates that are

    def add(self, gate: _Gate) -> int:
        kind, left, right = gate
        (self.gates if kind <= XOR else self.numeric)[len(self.levels)] = gate
        below = 0 if kind == CONSTANT else max(self.levels[left >> 1], self.levels[right >> 1])
        self.levels.append(1 + below)
        return len(self.levels) - 1

    def shared(self, kind: int, left: Literal, right: Literal) -> Literal:
        gate = (kind, right, left) if kind <= XOR and right < left else (kind, left, right)
        if gate not in self.known:
            self.known[gate] = self.add(gate)
        return 2 * self.known[gate]

    def constant(self, value: float) -> Literal:
        return self.shared(CONSTANT, int(np.float32(value).view(np.uint32)), 0)

    def applied(self, operator: Operator, *operands: Literal) -> Literal:
        if operator.body:
            return fold(
                operator.body, lambda name: operands[int(name[1:])], self.applied, self.constant
            )
        name = NEGATIONS.get(operator.name, operator.name)
        left, right, flip = operands[0], operands[-1], name != operator.name
        if name == "AND":
            return self.shared(AND, left, right) ^ flip
        if name == "NOT":
            return left ^ 1
        if name == "OR":
            return self.shared(AND, left ^ 1, right ^ 1) ^ 1 ^ flip
        if name == "XOR":
            return self.shared(XOR, left & ~1, right & ~1) ^ (left ^ right) & 1 ^ flip
        return self.shared(KINDS[name], left, right)

    def output(self, literal: Literal) -> int:
        """A Boolean node that holds this literal's value and serves no other column."""
        node = literal >> 1
        if node in self.polarity or node not in self.gates:
            node, literal = self.add((AND, literal, literal)), 0
        self.polarity[node] = literal & 1
        return node

    def numeric_output(self, literal: Literal) -> int:
        node = literal >> 1
        if node in self.weighted or node not in self.numeric:
            node = self.add((KINDS["MAX"], literal, literal))
        self.weighted[node] = None
        return node

    def flip(self, literal: Literal) -> int:
        return (literal & 1) ^ self.polarity.get(literal >> 1, 0)

    def placed(self, node: int) -> tuple[tuple[int, ...], tuple[int, int]]:
        """A Boolean gate's run (level, kind and three negations) and its operands' nodes."""
        kind, a, b = self.gates[node]
        (flip_left, left), (flip_right, right) = sorted(
            [(self.flip(a), a >> 1), (self.flip(b), b >> 1)]
        )
        flip = self.polarity.get(node, 0)
        flips = (
            (flip_left, flip_right, flip) if kind == AND else (0, 0, flip_left ^ flip_right ^ flip)
        )
        return (self.levels[node], kind, *flips), (left, right)

    def numeric_run(self, node: int, slots: dict[int, int]) -> tuple[int, ...]:
        kind, left, right = self.numeric[node]
        if kind == NUM:
            left, right = slots[left >> 1], self.flip(left) * _ALL_LANES
        elif kind != CONSTANT:
            left, right = slots[left >> 1], slots[right >> 1]
        return kind, slots[node], left, right, 0, 0


class _Phase(NamedTuple):
    runs: list[tuple[int, ...]]
    operands: list[tuple[int, int]]
    sizes: tuple[int, int, int, int]
    taps: list[tuple[int, int, float]]


def compile_circuit(
    vocabulary: Vocabulary, inputs: Sequence[int], features: Sequence[Feature]
) -> tuple[Circuit, Taps]:
    phases = [
        _compile_phase(vocabulary, inputs, features, phase)
        for phase in range(len(vocabulary.phases))
    ]
    sizes = np.array([phase.sizes for phase in phases], np.int64)
    runs = np.zeros((len(phases), sizes[:, 0].max(), 6), np.uint32)
    operands = np.zeros((len(phases), sizes[:, 1].max(), 2), np.uint32)
    for i, phase in enumerate(phases):
        runs[i, : len(phase.runs)] = phase.runs
        operands[i, vocabulary.row_bits :][: len(phase.operands)] = phase.operands
    taps = np.array([(i, *tap) for i, phase in enumerate(phases) for tap in phase.taps]).T
    tap_phase, column, slot = taps[:3].astype(np.int64)
    return Circuit(runs, operands, sizes), Taps(tap_phase, column, slot, taps[3].copy())


def _compile_phase(
    vocabulary: Vocabulary, inputs: Sequence[int], features: Sequence[Feature], phase: int
) -> _Phase:
    observables = len(vocabulary.names)
    builder = _Builder(max(1, observables))
    trees = {feature.name: feature.tree for feature in features}
    images = [range(observables), *vocabulary.images]
    wires: dict[tuple[str, int], Literal] = {}

    def wire(name: str, image: int) -> Literal:
        if name[0] == "x":
            return 2 * images[image][int(name[1:])]
        if (name, image) not in wires:
            wires[name, image] = fold(
                trees[name], lambda leaf: wire(leaf, image), builder.applied, builder.constant
            )
        return wires[name, image]

    outputs = [(0, builder.output(builder.shared(XOR, 0, 0) ^ 1), 1.0)]  # the bias
    outputs += [(1 + i, i, 1.0) for i in inputs]
    for column, feature in enumerate(features, 1 + observables):
        if feature.phase in (phase, None):
            output = builder.output if feature.tree[0].ret is bool else builder.numeric_output
            counts = Counter(wire(feature.name, image) for image in range(len(images)))
            outputs += [(column, output(each), n / len(images)) for each, n in counts.items()]
    return _laid_out(builder, vocabulary, outputs)


def _laid_out(
    builder: _Builder, vocabulary: Vocabulary, outputs: list[tuple[int, int, float]]
) -> _Phase:
    """Give each node its slot or its row of values, and put the gates in order of level."""
    placed = sorted((*builder.placed(node), node) for node in builder.gates)
    comparisons = [node for node, gate in builder.numeric.items() if gate[0] == GT]
    numbers = range(len(vocabulary.booleans), len(vocabulary.names))
    weighted = [*numbers, *builder.weighted]
    others = builder.numeric.keys() - {*weighted, *comparisons}
    rows = {node: row for row, node in enumerate([*weighted, *sorted(others)])}
    slots = {0: 0} | rows
    slots |= {i: input_slot(bit, vocabulary.row_bits) for i, bit in enumerate(vocabulary.bits)}
    gates = [*(node for *_, node in placed), *comparisons]
    slots |= {node: slot for slot, node in enumerate(gates, vocabulary.row_bits)}

    runs = [(builder.levels[node], builder.numeric_run(node, slots)) for node in builder.numeric]
    end = vocabulary.row_bits
    for (level, kind, *flips), alike in groupby(placed, key=lambda gate: gate[0]):
        start, end = end, end + len(list(alike))
        runs.append((level, (kind, start, end, *(flip * _ALL_LANES for flip in flips))))
    end += len(comparisons)
    end += -end % LANES
    numeric = bool(builder.numeric) or any(node in rows for _, node, _ in outputs)
    return _Phase(
        [run for _, run in sorted(runs)],
        [(slots[left], slots[right]) for _, (left, right), _ in placed],
        (len(runs), end, len(weighted) * numeric, len(rows) * numeric),
        [(column, slots[node] + end * (node in rows), share) for column, node, share in outputs],
    )


def batched(seen: Observed) -> Batches:
    """The cases in batches; the last is filled up with blanks."""
    padding = ((0, -len(seen.rows) % LANES), (0, 0))
    rows, numbers = np.pad(seen.rows, padding), np.pad(seen.numbers, padding)
    count = len(rows) // LANES
    slots = rows.view(np.uint32).reshape(count, LANES * 2 * rows.shape[1])
    transpose_all(slots)
    by_lane = numbers.reshape(count, LANES, numbers.shape[1]).transpose(0, 2, 1)
    return Batches(slots, np.ascontiguousarray(by_lane, np.float32))


def slot_values(circuit: Circuit, phase: int, cases: Batches, wanted: Ints) -> Array:
    """A row for each `wanted` slot and a column for each case: Booleans, if all of them are."""
    if (wanted >= circuit.sizes[phase, 1]).any():
        return summed_slots(
            circuit, phase, cases, wanted, np.arange(len(wanted)), np.ones(len(wanted))
        )
    bits = np.empty((len(wanted), len(cases.slots)), np.uint32)
    collect_bits(circuit, phase, cases, *_scratch(circuit, phase), wanted, bits)
    return np.unpackbits(bits.view(np.uint8), axis=1, bitorder="little").view(np.bool_)


def summed_slots(
    circuit: Circuit, phase: int, cases: Batches, wanted: Ints, rows: Ints, shares: Floats
) -> Floats:
    """Likewise, with each slot's share added to the row that it names."""
    # Rows a power of two apart would evict each other from the cache.
    sums = np.zeros((rows.max(initial=-1) + 1, (len(cases.slots) | 1) * LANES), np.float32)
    collect_sums(circuit, phase, cases, *_scratch(circuit, phase), wanted, rows, shares, sums)
    return sums[:, : len(cases.slots) * LANES]


def _scratch(circuit: Circuit, phase: int) -> tuple[Ints, Floats]:
    _, slots, _, rows = circuit.sizes[phase]
    return np.zeros(slots, np.uint32), np.zeros((rows, LANES), np.float32)
