"""TD(λ). Compiled once for each problem.

The loop has the four modules of the textbook's learning system: an experiment generator
(`new_games`), a performance system (`play_round`), a critic (`training_value`) and a generaliser
(`adjust`).
"""

import math

from gpfeatures.compiling import Floats, entry, inlined, kernel
from gpfeatures.engine.buffers import Arena, Learner, Player, Work
from gpfeatures.engine.hidden import HIDDEN_RATE, active_units, add_hidden_scores, adjust_hidden
from gpfeatures.engine.linear import adjust, tally
from gpfeatures.features.arithmetic import LARGEST
from gpfeatures.features.lanes import LANES, run_gates

from ..problem import rules
from .arena import copy_trace, free_oldest, oldest_is_over
from .playing import play_round
from .scoring import observe_lanes, points_expected

_TALLY_EVERY = 5  # odd, so that both sides' positions are counted


@inlined
def training_value(
    td_lambda: float, next_estimate: float, next_target: float, bypassed: float
) -> float:
    """The critic: the λ-return. The next position is the other side's, hence the sign.

    After an exploring move, what followed says nothing; the best move's value stands in.
    """
    if not math.isnan(bypassed):
        return bypassed
    return -((1 - td_lambda) * next_estimate + td_lambda * next_target)


@inlined
def _overflowed(numbers: Floats) -> bool:
    found = False
    for i in range(len(numbers)):
        found |= not abs(numbers[i]) < LARGEST
    return found


@inlined
def _learn_game(player: Player, learner: Learner, work: Work, arena: Arena, seat: int) -> None:
    """It goes backwards and estimates each position afresh: updates from stale ones diverge."""
    game, trace, slots = arena.games[seat], arena.trace, work.slots
    copy_trace(arena, seat, trace)
    value = target = -game.points if game.ply & 1 else game.points
    score = reach = 0.0
    for end in range(game.ply, 0, -LANES):
        first, loaded = max(0, end - LANES), -1
        observe_lanes(work, trace[first:end])
        for ply in range(end - 1, first - 1, -1):
            phase = rules.phase(trace[ply])
            if not 0 <= phase < rules.PHASES:
                phase = rules.PHASES - 1  # as in scoring; `check` names the fault
            lane, size = ply - first, player.circuit.sizes[phase, 1]
            numbers = work.values[: player.circuit.sizes[phase, 2]]
            weights, rates = player.weights[phase], learner.rates[phase]
            if phase != loaded:
                run_gates(player.circuit, phase, slots, work.values)
                score, reach = adjust(slots, size, numbers, weights, rates, lane, 0.0, lane)
                loaded = phase
            target = training_value(learner.td_lambda, value, target, arena.bypassed[ply, seat])
            if _overflowed(numbers[:, lane]):  # the tally shows which did, and no weight moves
                tally(slots, size, lane, numbers[:, lane], learner.squares[phase])
                value, loaded = target, -1
                continue
            held = 0
            if len(player.hidden):
                layer, sums, out = player.hidden[phase], work.unit_sums, work.scores[0]
                out[lane] = 0
                held = add_hidden_scores(slots, layer, 1 << lane, work.live, sums, out)
                score, reach = score + out[lane], reach * (1 + HIDDEN_RATE * active_units(sums))
            change = learner.step * player.scale * (target - points_expected(player, score))
            if learner.normalised:
                change /= reach
            if held:
                live, by = work.live[:held], change * HIDDEN_RATE
                adjust_hidden(player.hidden[phase], live, work.unit_sums, rates, by)
            value, before = points_expected(player, score + change * reach), max(lane - 1, 0)
            score, reach = adjust(slots, size, numbers, weights, rates, lane, change, before)
            if (ply + game.number) % _TALLY_EVERY == 0:
                tally(slots, size, lane, numbers[:, lane], learner.squares[phase])
                learner.sampled[phase] += 1


@kernel
def learn_ended(player: Player, learner: Learner, work: Work, arena: Arena) -> None:
    """Update the weights from each game that has ended."""
    while oldest_is_over(arena):
        _learn_game(player, learner, work, arena, free_oldest(arena))


@entry
def train(player: Player, learner: Learner, a: Player, b: Player, work: Work, arena: Arena) -> None:
    """Let `player` learn from games between `a` and `b`, either or both of which may be itself."""
    while play_round(a, b, work, arena):
        learn_ended(player, learner, work, arena)
