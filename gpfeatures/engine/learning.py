"""TD(λ). Compiled once for each problem.

The loop has the four modules of the textbook's learning system: an experiment generator
(`new_game`), a performance system (`play_game`), a critic (`training_value`) and a generaliser
(`adjust`).
"""

import math

from gpfeatures.compiling import Floats, entry, inlined, kernel
from gpfeatures.engine.buffers import Learner, Player, Work
from gpfeatures.engine.hidden import HIDDEN_RATE, active_units, add_hidden_scores, adjust_hidden
from gpfeatures.engine.linear import adjust, estimate, tally
from gpfeatures.features.arithmetic import LARGEST
from gpfeatures.features.lanes import LANES, run_gates

from ..problem import rules
from .playing import new_game, play_game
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


@kernel
def learn_game(
    player: Player, learner: Learner, work: Work, plies: int, points: float, game: int
) -> None:
    """Update the weights from the game in `work.trace`, which gave its first player `points`.

    It goes backwards and estimates each position afresh: updates from stale estimates diverge.
    """
    value = target = -points if plies & 1 else points
    for end in range(plies, 0, -LANES):
        first, loaded = max(0, end - LANES), -1
        observe_lanes(work, work.trace[first:end])
        for ply in range(end - 1, first - 1, -1):
            phase = rules.phase(work.trace[ply])
            if not 0 <= phase < rules.PHASES:
                phase = rules.PHASES - 1  # as in scoring; `check` names the fault
            if phase != loaded:
                run_gates(player.circuit, phase, work.slots, work.values)
                loaded = phase
            lane, size = ply - first, player.circuit.sizes[phase, 1]
            numbers = work.values[: player.circuit.sizes[phase, 2], lane]
            weights, rates = player.weights[phase], learner.rates[phase]

            target = training_value(learner.td_lambda, value, target, work.bypassed[ply])
            score, reach = estimate(work.slots, size, lane, numbers, weights, rates)
            if _overflowed(numbers):  # the tally shows which feature did, and no weight moves
                tally(work.slots, size, lane, numbers, learner.squares[phase])
                value = target
                continue
            held = 0
            if len(player.hidden):
                layer, sums, out = player.hidden[phase], work.unit_sums, work.scores[0]
                out[lane] = 0
                held = add_hidden_scores(work.slots, layer, 1 << lane, work.live, sums, out)
                score, reach = score + out[lane], reach * (1 + HIDDEN_RATE * active_units(sums))
            change = learner.step * player.scale * (target - points_expected(player, score))
            if learner.normalised:
                change /= reach
            adjust(work.slots, size, lane, numbers, weights, rates, change)
            if held:
                live, by = work.live[:held], change * HIDDEN_RATE
                adjust_hidden(player.hidden[phase], live, work.unit_sums, rates, by)
            value = points_expected(player, score + change * reach)

            if (ply + game) % _TALLY_EVERY == 0:
                tally(work.slots, size, lane, numbers, learner.squares[phase])
                learner.sampled[phase] += 1


@entry
def train(
    player: Player,
    learner: Learner,
    a: Player,
    b: Player,
    work: Work,
    seed: int,
    first_game: int,
    games: int,
    explore: float,
) -> None:
    """Let `player` learn from games between `a` and `b`, either or both of which may be itself."""
    for game in range(first_game, first_game + games):
        new_game(work, seed, game, game)
        first, second = (b, a) if game & 1 else (a, b)
        plies, points, _ = play_game(first, second, work, 0, explore)
        learn_game(player, learner, work, plies, points, game)
