"""Lessons: what a model should prefer among related positions, and say of lone ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpfeatures.compiling import Array, Floats, Ints
from gpfeatures.engine.contrasts import GROUPS, MEMBERS, Taught
from gpfeatures.features.circuit import batched
from gpfeatures.features.lanes import LANES, Batches
from gpfeatures.model.model import Model
from gpfeatures.problem.vocabulary import Observed
from gpfeatures.tasks.regression import LessonErrors, Regression


@dataclass(frozen=True)
class Lessons:
    """Evidence from games, in batches of eight groups or of 32 lone positions."""

    cases: Batches
    taught: Taught
    step: float = 1.0  # of descent. A small one keeps more of what earlier lessons taught
    entries: tuple[float, ...] = (2.5**2,)
    shortlist: int = 300

    @staticmethod
    def of(
        seen: Observed, phases: int, scores: Floats, sharpness: Floats, importance: Floats
    ) -> "Lessons":
        """The figures have a row for each group, or one column for lone positions."""
        lone, members = scores.shape[1] == 1, scores.shape[1]
        # Batches that keep to one phase run one circuit.
        rows = np.random.default_rng(len(scores)).permutation(len(scores))
        rows = rows[np.argsort(seen.phases[::members][rows], stable=True)]
        order = np.pad(
            rows[:, None] * members + np.arange(members),
            ((0, -len(rows) % (LANES // members)), (0, 0)),
            constant_values=-1,
        )
        if not lone:
            order = order.reshape(-1, GROUPS, MEMBERS).transpose(0, 2, 1)
        order = order.reshape(-1, LANES)
        order = order[np.random.default_rng(len(scores)).permutation(len(order))]
        within = seen.phases[order][:, None] == np.arange(phases)[:, None]
        figures = (
            np.broadcast_to(each, scores.shape).ravel()[order].astype(np.float32) * (order >= 0)
            for each in (scores, sharpness, importance)
        )
        lanes = np.packbits(within, axis=2, bitorder="little").view(np.uint32)[..., 0].copy()
        taught = Taught(lanes, np.full(len(order), lone), *figures)
        return Lessons(batched(seen.take(order.ravel())), taught)

    @staticmethod
    def of_arrays(arrays: Sequence[Array]) -> "Lessons":
        return Lessons(Batches(*arrays[:2]), Taught(*arrays[2:]))

    @staticmethod
    def joined(parts: Sequence["Lessons"]) -> "Lessons":
        columns = zip(*(part.arrays for part in parts), strict=True)
        return Lessons.of_arrays([np.concatenate(each) for each in columns])

    @property
    def arrays(self) -> list[Array]:
        return [*self.cases, *self.taught]

    def __len__(self) -> int:
        return len(self.cases.slots)

    def __getitem__(self, batches: slice | Ints) -> "Lessons":
        return Lessons.of_arrays([np.ascontiguousarray(each[batches]) for each in self.arrays])

    def some(self, batches: int) -> Ints:
        """About this many batches, from all parts."""
        return np.arange(0, len(self), max(1, len(self) // max(1, batches)))

    @property
    def phases(self) -> list[int | None]:
        counts = np.bitwise_count(self.taught.lanes[self.some(1000)]).sum(axis=0)
        return list(
            np.repeat(
                np.arange(len(counts)), np.ceil(20 * counts / counts.sum()).astype(int)
            ).tolist()
        )

    def fitted(self, model: Model) -> Model:
        regression = Regression(model.structure, self)
        return replace(model, weights=regression.descended(model, self.step))

    def errors(self, model: Model) -> LessonErrors:
        return LessonErrors(model, self)
