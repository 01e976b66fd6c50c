"""How much each feature has to do with the choice of move."""

import numpy as np

from gpfeatures.engine.buffers import workspace
from gpfeatures.features.circuit import batched, summed_slots
from gpfeatures.model.model import Model
from gpfeatures.problem.game import Game
from gpfeatures.tasks.matches import Contestant, play_pairs

_TURNS, _CHUNK = 2_048, 256


def effects_on_play(game: Game, model: Model) -> dict[str, float]:
    """The root mean square of each feature's part in the gap between the two best moves."""
    contestant, rng, pairs = Contestant("model", model), np.random.default_rng(0), []
    positions = play_pairs(game, contestant, contestant, range(50), 0, None, 0.05, 8 * _TURNS)[1]
    player = contestant.player()
    work, value_moves = workspace(game, player), game.loops("engine.playing").value_moves
    for position in rng.permutation(positions)[:_TURNS]:
        options = game.successors(position, int(rng.choice(game.roll_table(1))))
        value_moves(player, work, position, options, values := np.empty(len(options)))
        pairs.append(options[np.argsort(-values, stable=True)[[0, min(1, len(options) - 1)]]])
    (circuit, taps), first = model.structure.compiled, model.structure.first_feature
    squares = np.zeros(len(model.features))
    for at in range(0, len(pairs), _CHUNK):
        seen = game.observe(np.concatenate(pairs[at : at + _CHUNK]))
        cases, parts = batched(seen), np.zeros((len(squares), len(seen.phases)), np.float32)
        for phase in np.unique(seen.phases):
            own = (taps.phase == phase) & (taps.column >= first)
            shares = taps.share[own] * model.weights[phase, taps.column[own]]
            sums = summed_slots(
                circuit, phase, cases, taps.slot[own], taps.column[own] - first, shares
            )
            np.copyto(parts[: len(sums)], sums[:, : len(seen.phases)], where=seen.phases == phase)
        gaps = np.nan_to_num(parts[:, ::2] - parts[:, 1::2], posinf=0, neginf=0)
        squares += np.square(gaps, dtype=float).sum(axis=1)
    effects = np.sqrt(squares / max(1, len(pairs)))
    return {f.name: float(f"{each:.3g}") for f, each in zip(model.features, effects, strict=True)}
