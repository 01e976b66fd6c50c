"""A model: a weighted sum of observables and features, for each phase."""

import pickle
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from gpfeatures.compiling import Array, Floats, Ints
from gpfeatures.errors import InputError
from gpfeatures.features.arithmetic import LARGEST
from gpfeatures.features.circuit import Taps, batched, compile_circuit, slot_values, summed_slots
from gpfeatures.features.formulas import formulas
from gpfeatures.features.lanes import Batches, Circuit
from gpfeatures.features.operators import BOOLEAN, Operator, operator_of
from gpfeatures.features.trees import (
    Feature,
    Tree,
    constant,
    expand,
    is_constant,
    substitute,
    uses_numbers,
)
from gpfeatures.problem.vocabulary import Observed, Vocabulary

Link = Literal["logistic", "linear"]
MAX_FEATURES = 20_000
TABLE = "table"  # the problem of a table's model


@dataclass(frozen=True, eq=False)
class Structure:
    """What a model adds up. Its columns are the bias, every observable, then the features."""

    vocabulary: Vocabulary
    inputs: tuple[int, ...]  # the observables that have weights
    features: tuple[Feature, ...] = ()
    operators: tuple[Operator, ...] = BOOLEAN  # what new features may be made of

    @property
    def first_feature(self) -> int:
        return 1 + len(self.vocabulary.names)

    @cached_property
    def numeric(self) -> bool:
        """Whether its features use numbers, or new ones may."""
        used = any(node.ret is float for feature in self.features for node in feature.tree)
        return used or uses_numbers(self.operators)

    @property
    def reads_numbers(self) -> bool:
        return bool(self.vocabulary.numbers and self.compiled[0].sizes[:, 3].any())

    @property
    def all_operators(self) -> list[Operator]:
        """Its own, and any others that came with its features."""
        used = (operator_of(node) for f in self.features for node in f.tree if node.arity)
        return list({each.name: each for each in (*self.operators, *used)}.values())

    @cached_property
    def compiled(self) -> tuple[Circuit, Taps]:
        return compile_circuit(self.vocabulary, self.inputs, self.features)

    @cached_property
    def expanded(self) -> dict[str, Tree]:
        return expand(self.features)

    @cached_property
    def families(self) -> Ints:
        """For each column, the first column that a symmetry ties it to."""
        first = np.arange(self.first_feature + len(self.features))
        if self.vocabulary.images:
            observables = first[1 : self.first_feature]
            np.minimum(observables, 1 + np.min(self.vocabulary.images, axis=0), out=observables)
        return first

    def values(self, cases: Batches, phase: int = 0) -> Floats:
        """A row for each of a phase's weights, in the order of their columns."""
        circuit, taps = self.compiled
        own = taps.phase == phase
        rows = np.unique(self.families[taps.column[own]], return_inverse=True)[1]
        return summed_slots(circuit, phase, cases, taps.slot[own], rows, taps.share[own])

    @cached_property
    def _packed(self) -> bytes:
        parts = self.vocabulary, self.inputs, self.features, self.operators
        return pickle.dumps((parts, self.compiled))

    def __reduce__(self) -> tuple[Any, ...]:
        # Many tasks carry the same structure; this packs and unpacks its trees only once.
        return _unpacked, (self._packed,)

    def __deepcopy__(self, memo: object) -> "Structure":
        return self


@lru_cache(maxsize=4)
def _unpacked(packed: bytes) -> Structure:
    parts, compiled = pickle.loads(packed)
    structure = Structure(*parts)
    vars(structure).update(compiled=compiled, _packed=packed)
    return structure


@dataclass(frozen=True, eq=False)
class Model:
    """Never changed in place: training and growth return new models."""

    problem: str
    options: Mapping[str, Any]
    structure: Structure
    weights: Floats  # phase by column
    activity: Floats  # each column's mean square in training: how often a Boolean one holds
    link: Link = "logistic"
    scale: float = 1.0  # the model's value of one point
    influences: tuple[str, ...] = ()  # all that it learned from, other than the rules
    notes: Mapping[str, Any] = field(default_factory=dict)
    hidden: Floats | None = None  # phase by slot by unit; only a teacher has one, and no file does

    @property
    def features(self) -> tuple[Feature, ...]:
        return self.structure.features

    @property
    def trees(self) -> list[Tree]:
        """Each feature as a `PrimitiveTree` in observables alone, ready for `gp.compile`."""
        return [Tree(tree) for tree in self.structure.expanded.values()]

    @property
    def formulas(self) -> list[str]:
        return formulas(self.features, self.structure.vocabulary.names)

    @property
    def unit(self) -> float:
        """What a weight of 1 is worth. A table's numeric target is fitted in its own spread."""
        return float(self.options["target"].get("scale", 1)) if self.problem == TABLE else 1.0

    @property
    def next_number(self) -> int:
        """The number in the name of the next feature to be added."""
        return max((int(feature.name[1:]) for feature in self.features), default=0) + 1

    def adding(
        self, trees: Sequence[Tree], phases: Sequence[int | None], activity: Sequence[float]
    ) -> "Model":
        """This model with more features, at weight zero."""
        first = self.next_number
        added = tuple(
            Feature(f"f{first + i}", _plain(tree), phase)
            for i, (tree, phase) in enumerate(zip(trees, phases, strict=True))
        )
        shape = (len(self.weights), len(added))
        return replace(
            self,
            structure=replace(self.structure, features=self.features + added),
            weights=np.hstack([self.weights, np.zeros(shape, np.float32)]),
            activity=np.hstack(
                [self.activity, np.broadcast_to(np.array(activity, np.float32), shape)]
            ),
        )

    def dropping(self, indices: Collection[int]) -> "Model":
        """This model without some features. Others that used them now spell them out."""
        kept: list[Feature] = []
        dropped: dict[str, Tree] = {}
        gone = set(indices)
        for index, feature in enumerate(self.features):
            tree = substitute(feature.tree, dropped)
            if index in gone:
                dropped[feature.name] = tree
            else:
                kept.append(replace(feature, tree=tree))
        columns = [self.structure.first_feature + index for index in gone]
        return replace(
            self,
            structure=replace(self.structure, features=tuple(kept)),
            weights=np.delete(self.weights, columns, axis=1),
            activity=np.delete(self.activity, columns, axis=1),
        )

    def with_activity(self, seen: Observed) -> "Model":
        """This model with its features' activity measured on some positions."""
        circuit, taps = self.structure.compiled
        activity, first = self.activity.copy(), self.structure.first_feature
        for phase in np.unique(seen.phases):
            own = (taps.phase == phase) & (taps.column >= first)
            cases = np.flatnonzero(seen.phases == phase)[:4096]
            values = slot_values(circuit, phase, batched(seen.take(cases)), taps.slot[own])
            values = values[:, : len(cases)]
            sound = (
                np.where(np.abs(values) < LARGEST, values, np.nan)
                if values.dtype != bool
                else values
            )
            activity[phase, first:] = np.bincount(
                taps.column[own] - first,
                (sound * sound).mean(axis=1) * taps.share[own],
                len(self.features),
            )
        return replace(self, activity=activity)

    @property
    def overflowed(self) -> list[int]:
        """The features that were too large, or not a number, when last trained or measured."""
        broken = np.isnan(self.activity[:, self.structure.first_feature :]).any(axis=0)
        return np.flatnonzero(broken).tolist()

    @property
    def overflows(self) -> list[str]:
        """The same in words, for a log."""
        texts = self.formulas if self.overflowed else []
        return [f"{texts[i]} overflowed, or was not a number" for i in self.overflowed]

    def feature_values(self, holds: Array, numbers: Array | None = None) -> Array:
        """Each feature's own tree, for rows of observables: a column a feature."""
        words = self.structure.vocabulary
        vocabulary = Vocabulary(words.booleans, tuple(range(len(words.booleans))), words.numbers)
        everywhere = [replace(feature, phase=0) for feature in self.features]
        circuit, taps = compile_circuit(vocabulary, (), everywhere)
        wanted = len(words.numbers) if circuit.sizes[0, 3] else 0
        given = np.zeros((len(holds), 0)) if numbers is None or not wanted else np.asarray(numbers)
        if given.shape != (len(holds), wanted):
            raise InputError(f"These features need `numbers` too: {wanted} for each row.")
        cases = batched(Observed(vocabulary.pack(holds), given, np.zeros(0, int)))
        return slot_values(circuit, 0, cases, taps.slot[1:])[:, : len(holds)].T


def _plain(tree: Tree) -> Tree:
    """The tree with DEAP's ephemeral constants as plain ones."""
    return Tree(constant(node.value) if is_constant(node) else node for node in tree)


def blank_model(problem: str, options: Mapping[str, Any], structure: Structure) -> Model:
    shape = (len(structure.vocabulary.phases), structure.first_feature + len(structure.features))
    return Model(
        problem, options, structure, np.zeros(shape, np.float32), np.ones(shape, np.float32)
    )


def average(models: Sequence[Model]) -> Model:
    """The mean of models with one structure."""
    names = ("weights", "activity") + ("hidden",) * (models[0].hidden is not None)
    means: dict[str, Any] = {
        name: sum(getattr(model, name) for model in models) / len(models) for name in names
    }
    return replace(models[0], **means)
