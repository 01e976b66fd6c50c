"""The interface between strategies and a domain."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from scipy.special import stdtrit

from gpfeatures.compiling import Floats, Ints
from gpfeatures.model.model import Model
from gpfeatures.parallel import Map
from gpfeatures.problem.vocabulary import Observed
from gpfeatures.tasks.evidence import Evidence
from gpfeatures.tasks.lessons import Lessons
from gpfeatures.tasks.teaching import Teacher


def derive_seed(*parts: object) -> int:
    """A seed for one purpose, independent of the seed for any other."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:8]) >> 1


def shares(total: int, parts: int) -> list[range]:
    """Consecutive ranges of nearly equal length that cover `range(total)`."""
    cuts = [range(total * i // parts, total * (i + 1) // parts) for i in range(parts)]
    return [cut for cut in cuts if cut]


@dataclass(frozen=True)
class Match:
    """A match from its first player's side. `low` and `high` bound a 95% interval."""

    equity: float
    low: float
    high: float
    wins: int
    draws: int
    losses: int
    games: int
    distinct_pairs: int


@dataclass(frozen=True)
class Duel:
    """Points in games that were played in pairs, with the seats swapped."""

    points: Floats
    identities: Ints  # equal for pairs that went exactly alike

    @property
    def equity(self) -> float:
        return float(self.points.mean(dtype=np.float64))

    @staticmethod
    def joined(parts: Iterable["Duel"]) -> "Duel":
        points, identities = zip(*((part.points, part.identities) for part in parts), strict=True)
        return Duel(np.concatenate(points), np.concatenate(identities))

    @property
    def _pairs(self) -> Floats:
        pairs: Floats = self.points.reshape(-1, 2).mean(axis=1, dtype=np.float64)
        return pairs

    @property
    def lead(self) -> float:
        """The equity in standard errors."""
        return float(
            self.equity * len(self._pairs) / np.sqrt(self._pairs.var() * len(self._pairs) + 1)
        )

    def summary(self, max_points: float) -> Match:
        # A replayed pair is not a new sample.
        distinct = 1 + int(np.count_nonzero(np.diff(np.sort(self.identities))))
        freedom = max(distinct - 1, 1)
        # One imagined pair, a point away, keeps a run of equal results from looking certain.
        variance = (self._pairs.var() * distinct + 1) / freedom
        margin = float(stdtrit(freedom, 0.975) * np.sqrt(variance / distinct))
        wins, losses = int((self.points > 0).sum()), int((self.points < 0).sum())
        games, equity = len(self.points), self.equity
        draws = games - wins - losses
        low, high = (
            float(np.clip(equity + side * margin, -max_points, max_points)) for side in (-1, 1)
        )
        return Match(equity, low, high, wins, draws, losses, games, distinct)


class Task(Protocol):
    """Every method depends on its arguments alone, so it may run on any worker."""

    def train(self, model: Model, games: range, seed: int, progress: float) -> Model:
        """The model after more training. `progress` through the run, 0 to 1, anneals the step."""

    def duel(
        self, child: Model, parent: Model, pairs: range, seed: int, fresh: bool = False
    ) -> Duel:
        """The child's results against the parent; if `fresh`, in cases that chose nothing."""

    def examples(self, model: Model, seed: int) -> Observed:
        """A few thousand cases of the kind that the model meets. A phase of -1 is all of them."""


@runtime_checkable
class Labelled(Task, Protocol):
    """A task whose cases come with their answers."""

    def evidence(self, model: Model, from_net: bool) -> Evidence:
        """The cases with those answers, or with those of a net that has learned them."""


class Played(Task, Protocol):
    """A task whose cases come from play, and whose answers come from a teacher."""

    def teacher(self, model: Model, pupil: int | None = None) -> Teacher:
        """How this model best teaches itself, or else a final model with `pupil` features."""

    def lessons(self, model: Model, teacher: Teacher, seed: int, games: range) -> Lessons:
        """What the teacher says of cases that the model meets."""

    def train_divided(
        self, model: Model, games: int, seed: int, progress: float, parts: int, map: Map
    ) -> Model:
        """Like `train`, with the features divided into parts that go through `map`."""
