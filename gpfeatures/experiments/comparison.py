"""What a comparison found."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gpfeatures.experiments.statistics import difference_interval, mean_interval, seeds_needed
from gpfeatures.tasks.task import Match

_HOPELESS_SEEDS = 1_000


@dataclass(frozen=True)
class MethodResult:
    name: str
    equity: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class PairResult:
    """`difference` is a's equity against the yardstick minus b's."""

    a: str
    b: str
    difference: float
    low: float | None
    high: float | None
    verdict: str


@dataclass(frozen=True)
class CrossResult:
    """The equity of a's models in games against b's."""

    a: str
    b: str
    equity: float
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Comparison:
    out: str
    opponent: str
    seeds: int
    methods: list[MethodResult]
    pairs: list[PairResult]
    cross_play: list[CrossResult]
    caveats: list[str]


def method_results(equities: Mapping[str, Sequence[float]]) -> list[MethodResult]:
    return [
        MethodResult(name, *mean_interval(each, len(equities))) for name, each in equities.items()
    ]


def pair_results(equities: Mapping[str, Sequence[float]]) -> list[PairResult]:
    pairs, results = list(itertools.combinations(equities, 2)), []
    for a, b in pairs:
        estimate = difference_interval(equities[a], equities[b], len(pairs))
        if estimate.clear_of_zero:
            verdict = "{} is better than {}".format(*((a, b) if estimate.mean > 0 else (b, a)))
        elif estimate.low is None:
            verdict = "cannot tell; one seed gives no interval"
        elif (needed := seeds_needed(equities[a], equities[b], len(pairs))) > _HOPELESS_SEEDS:
            verdict = f"cannot tell; a gap this small would take over {_HOPELESS_SEEDS:,} seeds"
        else:
            more = needed - len(equities[a])
            verdict = f"cannot tell; about {more:.0f} more seeds would, if this gap is real"
        results.append(PairResult(a, b, *estimate, verdict))
    return results


def cross_results(matches: Mapping[tuple[str, str], Sequence[Match]]) -> list[CrossResult]:
    return [
        CrossResult(a, b, *mean_interval([match.equity for match in each], len(matches)))
        for (a, b), each in matches.items()
    ]
