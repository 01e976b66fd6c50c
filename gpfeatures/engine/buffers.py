"""The data that compiled loops work on, and its translation to and from a model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpfeatures.compiling import Array, Floats, Ints
from gpfeatures.features.lanes import LANES, WIDTH, Circuit
from gpfeatures.model.model import Model
from gpfeatures.problem.game import SPARE_MOVES, Game

RANDOM, MODEL = -2, -1  # kinds of player; a problem's baselines are numbered from 0
MAX_DEPTH = 20
SEATS = 24  # games that advance together; more are no quicker, and play by older weights
_TRACE_BYTES = 1 << 28  # fewer do, if their longest traces could take more than this
_MOVES_FOR_EACH = 64  # rows that each seat adds to the room for gathered moves
_PRIOR_POSITIONS = 500  # how many sampled positions a model's old activity counts for
_FRAME = np.dtype(
    [(name, np.int64) for name in ("roll", "tried", "count")]
    + [(name, np.float64) for name in ("alpha", "beta", "best", "expected")]
)

_GAME = np.dtype(  # `first` and `count` place its moves among the gathered ones
    [
        (name, np.int64)
        for name in ("running", "number", "ply", "identity", "roll", "first", "count")
    ]
    + [("points", np.float64)]  # of whoever moved first
)
_DEAL = np.dtype(
    [(name, np.int64) for name in ("oldest", "next", "first_alone", "end")]  # games' numbers
    + [(name, np.int64) for name in ("seed", "alike", "opening", "sides")]
    + [("random", np.int64, 2)]  # whether each side is
)


class Player(NamedTuple):
    kind: int
    depth: int
    logistic: bool
    scale: float
    circuit: Circuit
    weights: Floats  # phase by slot
    hidden: Floats  # phase by slot by unit; most players have no units


class Learner(NamedTuple):
    step: float
    td_lambda: float
    normalised: bool
    rates: Floats  # each slot's share of a step; zero where it has no weight
    squares: Floats  # of each slot's value, summed over sampled positions
    sampled: Ints  # for each phase


class Work(NamedTuple):
    """Scratch space."""

    moves: Array  # for each level of search
    frames: Array  # likewise
    scores: Floats
    slots: Ints
    rows: Ints  # the same memory as the observables' slots, before it is transposed
    numbers: Floats  # of one position
    values: Floats  # the numeric observables and gates, by lane
    live: Ints
    unit_sums: Floats
    ends: Ints  # of each roll's moves, among the gathered ones


class Arena(NamedTuple):
    """Games that advance together, so that their moves fill the lanes. One has each seat."""

    deal: Array  # one record, of what all games share
    explore: Floats  # the chance of a random move; games take the entries in turn
    games: Array
    traces: Array  # ply by seat, so that the memory of plies that no game reaches is never touched
    bypassed: Floats  # likewise: for an exploring move, the best move's value; else NaN
    trace: Array  # room for one game's positions
    seeds: Ints  # the state of the dice, and of other choices


class Labels(NamedTuple):
    """Positions with a teacher's values, for their side to move. The first axis is the game."""

    groups: Array  # for each labelled turn, siblings or cousins
    counts: Ints
    values: Floats
    visited: Array
    returns: Floats


def fixed_player(kind: int, depth: int = 1) -> Player:
    gates = np.zeros((0, 0, 0), np.uint32)
    circuit = Circuit(gates, gates, np.zeros((0, 4), np.int64))
    return Player(kind, depth, False, 1.0, circuit, _floats(0, 0), _floats(0, 0, 0))


def model_player(model: Model, depth: int = 1) -> Player:
    circuit, taps = model.structure.compiled
    weights = _by_slot(model, model.weights[taps.phase, taps.column] * taps.share)
    hidden = _floats(0, 0, 0)
    if model.hidden is not None:
        hidden = _floats(*model.hidden.shape)
        hidden[:] = model.hidden
    logistic = model.link == "logistic"
    return Player(MODEL, depth, logistic, float(model.scale), circuit, weights, hidden)


def new_learner(model: Model, step: float, td_lambda: float, normalised: bool) -> Learner:
    circuit, taps = model.structure.compiled
    activity = model.activity[taps.phase, taps.column].astype(np.float64) + 1e-3
    numeric = taps.slot >= circuit.sizes[taps.phase, 1]
    if normalised:  # rare features take longer steps, and large numbers shorter ones
        rates = 1 / np.where(numeric, np.maximum(activity, np.sqrt(activity)), np.sqrt(activity))
    else:  # the plain rule, as if each numeric feature were scaled down to unit size
        evolved = numeric & (taps.column >= model.structure.first_feature)
        rates = 1 / np.where(evolved, np.maximum(activity, 1), 1)
    by_slot = _by_slot(model, rates)
    sampled = np.zeros(len(by_slot), np.int64)
    return Learner(step, td_lambda, normalised, by_slot, _by_slot(model, 0 * rates), sampled)


def learned(model: Model, player: Player, learner: Learner) -> Model:
    """The model with the weights that its player now has, mirror images tied again."""
    squares = _by_column(model, learner.squares, model.structure.compiled[1].share)
    sampled = learner.sampled[:, np.newaxis]
    activity = (squares + _PRIOR_POSITIONS * model.activity) / (sampled + _PRIOR_POSITIONS)
    weights = _by_column(model, player.weights, 1.0)
    hidden = None if model.hidden is None else player.hidden
    return replace(
        model,
        weights=weights.astype(np.float32),
        activity=activity.astype(np.float32),
        hidden=hidden,
    )


def _by_slot(model: Model, values: Floats) -> Floats:
    circuit, taps = model.structure.compiled
    width = circuit.sizes[:, 1:3].sum(axis=1).max()
    width += -width % LANES
    table = _floats(len(circuit.sizes), width)
    table[taps.phase, taps.slot] = values
    return table


def _by_column(model: Model, table: Floats, share: Floats | float) -> Floats:
    taps, families = model.structure.compiled[1], model.structure.families
    cells = taps.phase * len(families) + families[taps.column]
    sums = np.bincount(cells, table[taps.phase, taps.slot] * share, model.weights.size)
    tied: Floats = sums.reshape(model.weights.shape)[:, families] / np.bincount(families)[families]
    return tied


def workspace(game: Game, *players: Player, seats: int = SEATS) -> Work:
    problem, row_bits = game.problem, game.vocabulary.row_bits
    width = max(row_bits, *(player.weights.shape[1] for player in players))
    room = seats * min(problem.max_moves, _MOVES_FOR_EACH) + problem.max_moves + SPARE_MOVES
    slots = _aligned(width)
    return Work(
        moves=game.positions(max(player.depth for player in players), room),
        frames=np.zeros(MAX_DEPTH, _FRAME),
        scores=np.zeros((2, room), np.float32),
        slots=slots,
        rows=slots[:row_bits].view(np.int64).reshape(LANES, -1),
        numbers=np.zeros(len(game.vocabulary.numbers), np.float32),
        values=_floats(max(p.circuit.sizes[:, 3].max(initial=0) for p in players), LANES),
        live=np.zeros(width + WIDTH, np.uint32),
        unit_sums=_floats(LANES + 1, max(player.hidden.shape[2] for player in players)),
        ends=np.zeros(len(problem.rolls) + 2, np.int64),
    )


def new_arena(
    game: Game,
    players: Sequence[Player],
    games: range,
    seed: int,
    explore: Sequence[float],
    opening: int = 0,
    alike: int = 1,
    alone: int = 0,
    seats: int = SEATS,
) -> Arena:
    """One player takes both sides, or two move first in turn. Each `alike` games share dice.

    The last games are played `alone`, one after another.
    """
    random = players[0].kind == RANDOM, players[-1].kind == RANDOM
    numbers = games.start, games.start, games.stop - alone, games.stop
    deal = *numbers, seed, alike, opening, len(players), random
    trace = game.positions(game.problem.max_plies + 1)
    seats = max(1, min(seats, len(games), _TRACE_BYTES // trace.nbytes))
    return Arena(
        deal=np.array([deal], _DEAL),
        explore=np.array(explore, float),
        games=np.zeros(seats, _GAME),
        traces=np.empty((len(trace), seats, trace.shape[1]), trace.dtype),
        bypassed=np.empty((len(trace), seats)),
        trace=trace,
        seeds=np.zeros((seats, 2), np.uint64),
    )


def _floats(*shape: int) -> Floats:
    return _aligned(math.prod(shape)).view(np.float32).reshape(shape)


def _aligned(size: int) -> Ints:
    """32-bit words that start on a cache line, so that no vector straddles two."""
    words = np.zeros(size + 16, np.uint32)
    return words[-words.ctypes.data % 64 // 4 :][:size]
