"""Playing and training other people's programs, for the benchmarks. It needs the `bench` extra."""

import os
import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import bgbot_cpp
import gnubg_nn
import numpy as np
import pyspiel

from gpfeatures.compiling import Array
from gpfeatures.engine.buffers import workspace
from gpfeatures.experiments.listing import written
from gpfeatures.experiments.statistics import interval_text, mean_interval
from gpfeatures.problem.game import Game, load_game
from gpfeatures.tasks.players import PlayerLike, find_player


@contextmanager
def _silenced() -> Iterator[None]:
    """bgsage prints from C++."""
    sys.stdout.flush()
    saved = os.dup(1)
    with tempfile.TemporaryFile() as sink:
        os.dup2(sink.fileno(), 1)
        try:
            yield
        finally:
            os.dup2(saved, 1)
            os.close(saved)


@contextmanager
def bgsage_training(*legs: tuple[int, float]) -> Iterator[Callable[[int], float]]:
    """Train its net for so many games at each step size. Yields a match against pubeval."""
    with tempfile.TemporaryDirectory() as folder:
        weights = f"{folder}/net.weights"
        for number, (games, alpha) in enumerate(legs):
            with _silenced():
                bgbot_cpp.td_train(
                    games,
                    alpha=alpha,
                    n_hidden=40,
                    benchmark_interval=games,
                    model_name="net",
                    models_dir=folder,
                    resume_from=weights if number else "",
                )
        yield lambda games: bgbot_cpp.play_games_nn_vs_pubeval(
            weights, 40, games, 1, n_threads=1
        ).avg_ppg()


def _chooser(game: Game, player: PlayerLike, depth: int) -> Callable[[Array, Array], Array]:
    ready = find_player(game, player, depth).player()
    work, value_moves = workspace(game, ready), game.loops("engine.playing").value_moves

    def choose(position: Array, options: Array) -> Array:
        values = np.empty(len(options))
        value_moves(ready, work, position, options, values)
        return np.asarray(options[values.argmax()])

    choose(game.problem.start, game.successors(game.problem.start))
    return choose


def against_gnubg(player: PlayerLike, games: int) -> str:
    game = load_game("backgammon")
    choose, names, points = _chooser(game, player, 1), list(game.problem.rolls), []
    assert game.problem.parse
    for number in range(games):
        dice, position, ours, ply = random.Random(number // 2), game.problem.start, number % 2, 0
        while (result := game.result(position)) is None:
            roll = int(dice.choice(game.roll_table(ply).tolist()))
            options = game.successors(position, roll)
            if ours or len(options) == 1:
                position = choose(position, options)
            else:
                board = list(gnubg_nn.board_from_position_id(written(game, position)))
                key = gnubg_nn.best_move(board, *map(int, names[roll]), n=0, b=1)[1]
                after = list(map(list, gnubg_nn.board_from_position_key(key)))
                position = game.problem.parse(gnubg_nn.position_id(after))
                assert (options == position).all(axis=1).any()
            ours, ply = 1 - ours, ply + 1
        points.append(result if ours else -result)
    estimate = mean_interval(np.reshape(points, (-1, 2)).mean(axis=1).tolist())
    return f"{interval_text(*estimate)} against gnubg-nn, {np.mean(np.sign(points) > 0):.1%} wins"


def _checkers_position(game: Game, state: Any, white: bool) -> Array:
    pieces: dict[bool, list[str]] = {True: [], False: []}
    for row, line in enumerate(reversed(str(state).splitlines()[:8])):
        for column, mark in enumerate(line[1:]):
            if mark != ".":
                pieces[mark in "+*"].append("K" * (mark in "8*") + str(4 * row + 4 - column // 2))
    assert game.problem.parse
    return game.problem.parse(f"{'BW'[white]}:W{','.join(pieces[True])}:B{','.join(pieces[False])}")


def _whole_turns(state: Any) -> Iterator[Any]:
    """OpenSpiel splits a multiple jump into several actions."""
    for action in state.legal_actions():
        after = state.child(action)
        yield from (
            _whole_turns(after) if after.current_player() == state.current_player() else [after]
        )


def against_mcts(player: PlayerLike, depth: int, games: int) -> str:
    """Under OpenSpiel's own rules for a draw."""
    game, theirs = load_game("checkers"), pyspiel.load_game("checkers")
    choose, scores = _chooser(game, player, depth), []
    times: dict[bool, list[float]] = {True: [], False: []}
    for seed in range(games):
        evaluator = pyspiel.RandomRolloutEvaluator(1, seed)
        bot = pyspiel.MCTSBot(theirs, evaluator, 2**0.5, 1000, 1000, True, seed, False)
        state = theirs.new_initial_state()
        while not state.is_terminal():
            white, began = bool(state.current_player()), time.process_time()
            if ours := white == seed % 2:
                turns = list(_whole_turns(state))
                options = np.array([_checkers_position(game, each, not white) for each in turns])
                best = choose(_checkers_position(game, state, white), options)
                state = turns[int((options == best).all(axis=1).argmax())]
            else:
                state.apply_action(bot.step(state))
            times[ours].append(time.process_time() - began)
        scores.append((1 + state.returns()[seed % 2]) / 2)
    return (
        f"depth {depth}: {interval_text(*mean_interval(scores))} against MCTS; "
        f"{1e3 * np.mean(times[True]):.1f} ms a move against {1e3 * np.mean(times[False]):.0f}"
    )
