"""How a player rates positions without looking ahead. Compiled once for each problem."""

import math

import numpy as np

from gpfeatures.compiling import Array, Floats, inlined, kernel
from gpfeatures.engine.buffers import MODEL, Player, Work
from gpfeatures.engine.hidden import add_hidden_scores
from gpfeatures.engine.linear import add_scores, logistic
from gpfeatures.features.arithmetic import sound_row
from gpfeatures.features.lanes import LANES, run_gates, transpose
from gpfeatures.features.vectors import filled, load, store
from gpfeatures.problem.contract import Position

from ..problem import rules

DECIDED = 2.0**100  # the score of a finished game, for each point
POINT_GAP = 3.0  # in score, between winning one point and winning the next


@inlined
def points_expected(player: Player, score: float) -> float:
    """The output link. A logistic model adds up its chances of 1, 2, ... points either way."""
    if not player.logistic:
        return score / player.scale
    points, score = 0.0, score / player.scale
    for point in range(rules.MAX_POINTS):
        points += logistic(score - point * POINT_GAP) - logistic(-score - point * POINT_GAP)
    return points


@inlined
def worth(player: Player, score: float) -> float:
    """A score as points for search: in the same order, and short of the greatest real result."""
    if abs(score) > DECIDED / 2**20:
        return score / DECIDED
    bound = 0.999 * rules.MAX_POINTS
    return min(max(points_expected(player, score), -bound), bound) + 1e-9 * score / player.scale


@kernel
def observe_lanes(work: Work, positions: Array) -> None:
    """Put the observables of up to 32 positions in their slots."""
    for lane in range(len(positions)):
        for word in range(rules.ROW_WORDS):
            work.rows[lane, word] = 0
        rules.observe(positions[lane], work.rows[lane])
    transpose(work.slots, 2 * rules.ROW_WORDS)
    if len(work.values):
        for lane in range(len(positions)):
            for i in range(len(work.numbers)):
                work.numbers[i] = 0
            rules.measure(positions[lane], work.numbers)
            for i in range(len(work.numbers)):
                work.values[i, lane] = work.numbers[i]


@inlined
def _score_lanes(player: Player, work: Work, positions: Array, scores: Floats) -> None:
    observe_lanes(work, positions)
    store(scores, 0, filled(0.0, LANES))
    remaining = (1 << len(positions)) - 1
    for phase in range(rules.PHASES):
        lanes = remaining
        if phase < rules.PHASES - 1:
            lanes = 0
            for lane in range(len(positions)):
                lanes |= (rules.phase(positions[lane]) == phase) << lane
        if lanes:
            remaining ^= lanes
            size, weights = player.circuit.sizes[phase, 1], player.weights[phase]
            run_gates(player.circuit, phase, work.slots, work.values)
            add_scores(work.slots, size, weights, lanes, work.live, scores)
            if len(player.hidden):
                layer = player.hidden[phase]
                add_hidden_scores(work.slots, layer, lanes, work.live, work.unit_sums, scores)
            for i in range(player.circuit.sizes[phase, 2]):
                term = sound_row(work.values, i, lanes) * weights[size + i]
                store(scores, 0, load(scores, 0, LANES) + term)


@kernel
def score_moves(player: Player, work: Work, before: Position, positions: Array) -> None:
    """Write each position's score for its side to move to `work.scores[0]`.

    Only a baseline looks at `before`, so a model may be given the moves of many turns.
    """
    scores = work.scores[0]
    if player.kind == MODEL:
        for first in range(0, len(positions), LANES):
            _score_lanes(player, work, positions[first : first + LANES], scores[first:])
    else:
        for i in range(len(positions)):
            scores[i] = rules.baseline(player.kind, before, positions[i])
    for i in range(len(positions)):
        result = rules.result(positions[np.uint64(i)])
        if not math.isnan(result):
            scores[np.uint64(i)] = result * DECIDED
