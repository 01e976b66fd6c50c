"""Compiling a model's trees into one circuit for each phase, with shared gates."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from gpfeatures.compiling import Bools, Floats, Ints
from gpfeatures.features.lanes import AND, LANES, XOR, Circuit, input_slot, run_rows
from gpfeatures.features.trees import Feature, fold
from gpfeatures.problem.vocabulary import Vocabulary

_ALL_LANES = 0xFFFFFFFF
_Gate = tuple[int, int, int]  # kind and two literals; a literal is 2 * node, plus 1 if negated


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
        self.levels = [0] * observables
        self.known: dict[_Gate, int] = {}
        self.polarity: dict[int, int] = {}  # of the gates that are some column's slot

    def add(self, gate: _Gate) -> int:
        self.gates[len(self.levels)] = gate
        self.levels.append(1 + max(self.levels[gate[1] >> 1], self.levels[gate[2] >> 1]))
        return len(self.levels) - 1

    def shared(self, kind: int, left: int, right: int) -> int:
        gate = (kind, min(left, right), max(left, right))
        if gate not in self.known:
            self.known[gate] = self.add(gate)
        return 2 * self.known[gate]

    def output(self, literal: int) -> int:
        """A node that holds this literal's value and serves no other column."""
        node = literal >> 1
        if node in self.polarity or node not in self.gates:
            node, literal = self.add((AND, literal, literal)), 0
        self.polarity[node] = literal & 1
        return node

    def placed(self, node: int) -> tuple[tuple[int, ...], tuple[int, int]]:
        """A gate's run (level, kind and three negations) and its operands' nodes."""
        kind, *literals = self.gates[node]
        (flip_left, left), (flip_right, right) = sorted(
            ((each & 1) ^ self.polarity.get(each >> 1, 0), each >> 1) for each in literals
        )
        flip = self.polarity.get(node, 0)
        flips = (
            (flip_left, flip_right, flip) if kind == AND else (0, 0, flip_left ^ flip_right ^ flip)
        )
        return (self.levels[node], kind, *flips), (left, right)


@dataclass(slots=True)
class _Wire:
    """Stands in for a value while an operator's function runs, and records what it does."""

    builder: _Builder
    literal: int

    def __invert__(self) -> "_Wire":
        return _Wire(self.builder, self.literal ^ 1)

    def __and__(self, other: "_Wire") -> "_Wire":
        return _Wire(self.builder, self.builder.shared(AND, self.literal, other.literal))

    def __or__(self, other: "_Wire") -> "_Wire":
        return ~(~self & ~other)

    def __xor__(self, other: "_Wire") -> "_Wire":
        plain = self.builder.shared(XOR, self.literal & ~1, other.literal & ~1)
        return _Wire(self.builder, plain | (self.literal ^ other.literal) & 1)


class _Phase(NamedTuple):
    runs: list[tuple[int, ...]]
    operands: list[tuple[int, int]]
    sizes: tuple[int, int, int]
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
    booleans, observables = len(vocabulary.booleans), len(vocabulary.names)
    builder = _Builder(max(1, booleans))
    trees = {feature.name: feature.tree for feature in features}
    images = [range(observables), *vocabulary.images]
    wires: dict[tuple[str, int], _Wire] = {}

    def wire(name: str, image: int) -> _Wire:
        if name[0] == "x":
            return _Wire(builder, 2 * images[image][int(name[1:])])
        if (name, image) not in wires:
            wires[name, image] = fold(trees[name], lambda operand: wire(operand, image))
        return wires[name, image]

    outputs = [(0, builder.output(builder.shared(XOR, 0, 0) ^ 1), 1.0)]  # the bias
    outputs += [(1 + i, i, 1.0) for i in inputs if i < booleans]
    for column, feature in enumerate(features, 1 + observables):
        if feature.phase in (phase, None):
            counts = Counter(wire(feature.name, image).literal for image in range(len(images)))
            outputs += [
                (column, builder.output(literal), count / len(images))
                for literal, count in counts.items()
            ]

    placed = sorted((*builder.placed(node), node) for node in builder.gates)
    slots = {
        i: input_slot(bit, vocabulary.row_bits) for i, bit in enumerate(vocabulary.bits or [0])
    }
    slots |= {node: slot for slot, (*_, node) in enumerate(placed, vocabulary.row_bits)}
    runs, end = [], vocabulary.row_bits
    for (_, kind, *flips), gates in groupby(placed, key=lambda gate: gate[0]):
        start, end = end, end + len(list(gates))
        runs.append((kind, start, end, *(flip * _ALL_LANES for flip in flips)))
    end += -end % LANES
    taps = [(column, slots[node], share) for column, node, share in outputs]
    numeric = [(1 + i, end + i - booleans, 1.0) for i in inputs if i >= booleans]
    return _Phase(
        runs,
        [(slots[left], slots[right]) for _, (left, right), _ in placed],
        (len(runs), end, len(vocabulary.numbers) if numeric else 0),
        taps + numeric,
    )


def slot_values(circuit: Circuit, phase: int, rows: Ints, wanted: Ints) -> Bools:
    """What the `wanted` Boolean slots hold for each packed row: a row of the result a slot."""
    padded = np.pad(rows, ((0, -len(rows) % LANES), (0, 0))).view(np.uint32)
    packed = np.empty((len(wanted), len(padded) // LANES), np.uint32)
    slots = np.zeros(circuit.sizes[phase, 1], np.uint32)
    run_rows(circuit, phase, padded, slots, wanted, packed)
    bits = np.unpackbits(packed.view(np.uint8), axis=1, count=len(rows), bitorder="little")
    return bits.view(np.bool_)
