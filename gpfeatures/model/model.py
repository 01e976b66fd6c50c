"""A model: a weighted sum of observables and features, for each phase."""

import pickle
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Literal

import numpy as np

from gpfeatures.compiling import Bools, Floats, Ints
from gpfeatures.features.circuit import Taps, compile_circuit, slot_values
from gpfeatures.features.formulas import formula
from gpfeatures.features.lanes import Circuit
from gpfeatures.features.trees import Feature, Tree, expand, substitute
from gpfeatures.problem.vocabulary import Observed, Vocabulary

Link = Literal["logistic", "linear"]
MAX_FEATURES = 20_000


@dataclass(frozen=True, eq=False)
class Structure:
    """What a model adds up. Its columns are the bias, every observable, then the features."""

    vocabulary: Vocabulary
    inputs: tuple[int, ...]  # the observables that have weights
    features: tuple[Feature, ...] = ()

    @property
    def first_feature(self) -> int:
        return 1 + len(self.vocabulary.names)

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

    @cached_property
    def _packed(self) -> bytes:
        return pickle.dumps((self.vocabulary, self.inputs, self.features, self.compiled))

    def __reduce__(self) -> tuple[Any, ...]:
        # Many tasks carry the same structure; this packs and unpacks its trees only once.
        return _unpacked, (self._packed,)

    def __deepcopy__(self, memo: object) -> "Structure":
        return self


@lru_cache(maxsize=4)
def _unpacked(packed: bytes) -> Structure:
    vocabulary, inputs, features, compiled = pickle.loads(packed)
    structure = Structure(vocabulary, inputs, features)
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
        names = self.structure.vocabulary.names
        return [formula(tree, names) for tree in self.structure.expanded.values()]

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
            Feature(f"f{first + i}", Tree(tree), phase)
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
            rows = seen.rows[seen.phases == phase][:4096]
            held = slot_values(circuit, phase, rows, taps.slot[own]).mean(axis=1)
            activity[phase, first:] = np.bincount(
                taps.column[own] - first, held * taps.share[own], len(self.features)
            )
        return replace(self, activity=activity)

    def feature_values(self, holds: Bools) -> Bools:
        """Each feature's own tree, for rows of Boolean observables: a column a feature."""
        booleans = self.structure.vocabulary.booleans
        vocabulary = Vocabulary(booleans, bits=tuple(range(len(booleans))))
        everywhere = [replace(feature, phase=0) for feature in self.features]
        circuit, taps = compile_circuit(vocabulary, (), everywhere)
        return slot_values(circuit, 0, vocabulary.pack(holds), taps.slot[1:].copy()).T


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
