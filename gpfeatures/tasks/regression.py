"""Fitting a model to lessons, and measuring its errors on them."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg.blas import ssyrk

from gpfeatures.compiling import Floats, Ints
from gpfeatures.engine import contrasts
from gpfeatures.engine.contrasts import GROUPS, MEMBERS, Scratch, Wiring
from gpfeatures.features.arithmetic import LARGEST
from gpfeatures.features.lanes import LANES, WIDTH
from gpfeatures.model.model import Model, Structure
from gpfeatures.tasks.evidence import Crossed, Quadratic, Sample

if TYPE_CHECKING:
    from gpfeatures.tasks.lessons import Lessons

_STEP = 0.4
_FEWEST_STEPS, _MOST_PASSES = 30_000, 4  # of descent, where the lessons are few
_RARITY = 0.65  # a weight's rate goes as how often its column changes, to minus this power
_THINNING = 1.5  # times the mean error
_CHUNK = 63  # batches whose values are spelt out at a time
_PRIOR = 10  # lessons' worth of belief that a weight should stay as it is
_DOUBT = 1.02  # swells the diagonal, as a sample makes columns seem more alike than they are
_RARE = 20  # lessons' worth of noise that damps the promise of what hardly ever occurs


class Regression:
    """A structure on some lessons. Mirror images have a slot each, but one weight."""

    def __init__(self, structure: Structure, lessons: "Lessons") -> None:
        circuit, taps = structure.compiled
        self.structure, self.lessons, self.taps = structure, lessons, taps
        cells = taps.phase * len(structure.families) + structure.families[taps.column]
        self.cells, self.weight_of_tap = np.unique(cells, return_inverse=True)
        phases, (_, size, weighted, rows) = len(circuit.sizes), circuit.sizes.max(axis=0)
        ties, shares = (np.zeros((phases, size + weighted), kind) for kind in ("u4", "f4"))
        ties[taps.phase, taps.slot], shares[taps.phase, taps.slot] = self.weight_of_tap, taps.share
        work = Scratch(
            np.zeros((phases, size), np.uint32),
            np.zeros((phases, rows, LANES), np.float32),
            np.zeros((phases, size + weighted + WIDTH), np.uint32),
            np.zeros(phases, np.int64),
            np.zeros(LANES, np.float32),
            np.zeros(len(self.cells), np.float32),
        )
        self.wiring = Wiring(circuit, ties, shares)
        self.data = self.wiring, lessons.cases, lessons.taught, work

    def by_column(self, values: Floats) -> Floats:
        """A value for each weight, laid out as a model's weights are."""
        families = self.structure.families
        table = np.zeros((len(self.structure.vocabulary.phases), len(families)), np.float32)
        table.ravel()[self.cells] = values
        return np.ascontiguousarray(table[:, families])

    def _descend(self, weights: Floats, order: Ints, rates: Floats) -> tuple[Floats, Floats]:
        errors, bends = np.zeros((2, len(self.lessons), LANES), np.float32)
        contrasts.descend(*self.data, order, weights, rates.astype(np.float32), errors, bends)
        return errors, bends

    def residuals(self, model: Model) -> tuple[Floats, Floats]:
        """For each lane: minus the slope of the loss in its score, and the curvature."""
        weights = model.weights.ravel()[self.cells]
        return self._descend(weights, np.arange(len(self.lessons)), np.zeros(0))

    def moments(self, errors: Floats, bends: Floats) -> tuple[Floats, Floats]:
        """The same for each weight. The curvature takes mirror images to be independent."""
        sums, taps = np.zeros((2, *self.wiring.ties.shape)), self.taps
        contrasts.moments(*self.data, errors, bends, sums[0], sums[1])
        slopes, curvatures = sums[:, taps.phase, taps.slot] * [taps.share, taps.share**2]
        return self._by_weight(slopes), self._by_weight(curvatures.clip(0))

    def _by_weight(self, by_tap: Floats) -> Floats:
        return np.asarray(np.bincount(self.weight_of_tap, by_tap), float)

    @property
    def sizes(self) -> Floats:
        """The square of each weight's column, summed over mirror images, where it holds."""
        return self._by_weight(self.taps.share**2)

    def descended(self, model: Model, step: float) -> Floats:
        """The weights after stochastic gradient descent, with longer steps for rarer columns."""
        count = len(self.lessons)
        sample = Regression(self.structure, self.lessons[self.lessons.some(1500)])
        errors, bends = sample.residuals(model)
        curvature = sample.moments(errors, bends)[1]
        size = self.sizes
        changes = curvature / size + _PRIOR * bends.mean()
        rates = 1 / (
            size * changes**_RARITY * np.maximum(1, changes / bends.sum()) ** (1 - _RARITY)
        )
        rates *= _STEP * step * len(sample.lessons) * GROUPS / (rates @ curvature + 1e-30)
        weights, rng = model.weights.ravel()[self.cells], np.random.default_rng(count)
        passes = min(_MOST_PASSES, -(-_FEWEST_STEPS // count))
        self._descend(
            weights, np.concatenate([rng.permutation(count) for _ in range(passes)]), rates
        )
        return self.by_column(weights)


def _marks(slopes: Floats) -> Floats:
    """Numbers that are equal for equal columns, and next to never for others."""
    return np.abs(slopes).astype(np.float32)


class LessonErrors:
    """See `evidence.Errors`."""

    def __init__(self, model: Model, lessons: "Lessons") -> None:
        self.model, self.lessons = model, lessons
        regression = Regression(model.structure, lessons)
        self.errors, self.bends = regression.residuals(model)
        self.noise = float(np.square(self.errors, dtype=float).sum() / self.bends.sum(dtype=float))
        slopes, curvatures = regression.moments(self.errors, self.bends)
        self.marks = _marks(slopes)
        worth = (model.weights**2 * regression.by_column(curvatures)).sum(axis=0)
        self.worth = worth[model.structure.first_feature :]

    def crossed(self, parents: Structure, phase: int) -> Crossed:
        """With both operands in the model, a pair's four corners span the same functions. The
        rarest is taken, as it says the most with the fewest cases."""
        regression, booleans = Regression(parents, self.lessons), len(parents.vocabulary.booleans)
        bias, *others = regression.taps.slot[regression.taps.phase == phase]
        slots, row = np.array(others), self.lessons.cases.slots.shape[1]
        size = parents.compiled[0].sizes[phase, 1]
        by_slot, by_observable = np.zeros((size, row), "f4"), np.zeros((row, size), "f4")
        margins, errors = np.zeros((3, size)), self._thinned()
        contrasts.cross_errors(*regression.data, errors, phase, by_slot, by_observable, margins)
        own, moved, held = margins[:, slots].astype(np.float32)
        held = held / np.float32(max(margins[2, bias], 1))
        negated = (held > 0.5) & (np.arange(len(slots)) < booleans)
        rare = np.where(negated, 1 - held, held)
        both = (by_slot + by_observable.T)[np.ix_(slots, slots[:booleans])]
        both = np.where(negated[:, None], own[:booleans] - both, both)
        both = np.where(negated[:booleans], np.where(negated, -own, own)[:, None] - both, both)
        spread = np.outer(moved, rare[:booleans]) + np.outer(rare, moved[:booleans])
        promise = both**2 / (spread + _RARE * np.mean(np.square(errors)) + 1e-30)
        return Crossed(promise, *np.broadcast_arrays(negated[:, None], negated[:booleans]))

    def _thinned(self) -> Floats:
        """Errors with the same expected sums, where most small ones are zero and cost nothing."""
        sizes = np.abs(self.errors)
        floor = np.float32(sizes.mean() * _THINNING)
        kept = np.random.default_rng(0).random(sizes.shape, np.float32) * floor < sizes
        return np.copysign(np.maximum(sizes, floor), self.errors) * kept

    def _values(self, structure: Structure, phase: int, batches: Ints) -> Floats:
        lessons = self.lessons[batches]
        values = structure.values(lessons.cases, phase)
        lanes = lessons.taught.lanes[:, phase].copy().view(np.uint8)
        if structure.compiled[0].sizes[phase, 2]:
            values[~(np.abs(values) < LARGEST)] = 0
        if not (lanes == 0xFF).all():
            values *= np.unpackbits(lanes, bitorder="little")
        return values

    def _centred(self, values: Floats, batches: Ints) -> Floats:
        """Each value less its group's mean, weighted by curvature."""
        bends = self.bends[batches].reshape(-1, MEMBERS, GROUPS)
        shares = bends / (bends.sum(axis=1, keepdims=True) + np.float32(1e-30))
        shares[self.lessons.taught.lone[batches]] = 0
        grouped = values.reshape(len(values), *bends.shape)
        means = np.einsum("cbmg,bmg->cbg", grouped, shares)
        centred: Floats = (grouped - means[:, :, None]).reshape(values.shape)
        return centred

    def _in_phase(self, phase: int, count: int) -> Ints:
        batches = np.flatnonzero(self.lessons.taught.lanes[:, phase])
        count = min(count, len(batches))
        return batches[np.arange(count) * len(batches) // max(1, count)]

    def sample(self, structure: Structure, phase: int) -> Sample:
        batches = self._in_phase(phase, 1_500)
        values = self._values(structure, phase, batches)[1:]
        return Sample(values, self._centred(values, batches), self.errors[batches].reshape(-1, 1))

    def quadratic(self, structure: Structure) -> Quadratic:
        """Slopes come from all the lessons, and the columns' likeness from a sample. Phases are
        taken to be independent."""
        regression = Regression(structure, self.lessons)
        slopes, curvatures = regression.moments(self.errors, self.bends)
        phases, columns = np.divmod(regression.cells, len(structure.families))
        hessian = np.zeros((len(columns), len(columns)), np.float32)
        for phase in np.unique(phases):
            own = np.flatnonzero(phases == phase)
            block = self._gram(structure, phase, len(own))
            seen, exact = block.diagonal().copy(), curvatures[own]
            if structure.vocabulary.images:  # they may change together
                exact = np.maximum(exact, seen)
            stretch = np.sqrt(exact / np.where(seen > 0, seen, np.inf)).astype(np.float32)
            block *= np.outer(stretch, stretch)
            block[np.diag_indices(len(own))] = exact * _DOUBT
            hessian[np.ix_(own, own)] = block
        hessian[np.diag_indices(len(columns))] += _PRIOR * self.bends.mean() * regression.sizes
        repeats = np.ones(len(columns), bool)
        repeats[np.unique(_marks(slopes), return_index=True)[1]] = False
        repeats |= np.isin(_marks(slopes), self.marks)
        return Quadratic(phases, columns, slopes[:, None], hessian, repeats)

    def _gram(self, structure: Structure, phase: int, width: int) -> Floats:
        gram = np.zeros((width, width), np.float32, order="F")
        enough = min(500, width // 3) * 2 // (3 if structure.vocabulary.images else 2)
        batches = self._in_phase(phase, 30 + enough)
        for first in range(0, len(batches), _CHUNK):
            chunk = batches[first : first + _CHUNK]
            rows = self._centred(self._values(structure, phase, chunk), chunk)
            rows *= np.sqrt(self.bends[chunk].ravel())
            gram = ssyrk(1.0, rows.T, 1.0, gram, trans=1, overwrite_c=True)
        whole = np.count_nonzero(self.lessons.taught.lanes[:, phase]) / max(1, len(batches))
        return (gram + np.triu(gram, 1).T) * np.float32(whole)
