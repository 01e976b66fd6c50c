"""A loaded problem: its contract, its vocabulary and its own copy of the compiled loops."""

import inspect
import json
import sys
from collections.abc import Callable, Mapping
from functools import cache, cached_property
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np

from gpfeatures.compiling import Array, Ints, inlined, part
from gpfeatures.errors import InputError, ProblemError, unknown
from gpfeatures.plugins import Plugin, blame, find_plugin
from gpfeatures.problem.contract import Position, Problem
from gpfeatures.problem.declarations import check_declarations
from gpfeatures.problem.fingerprint import fingerprint
from gpfeatures.problem.vocabulary import Observed, Vocabulary, all_symmetries

SPARE_MOVES = 4096  # rows past `max_moves`, so that an overflow is reported and harms nothing


class Game:
    def __init__(self, plugin: Plugin, options: Mapping[str, Any], problem: Problem) -> None:
        self.plugin, self.options, self.problem = plugin, dict(options), problem
        self.name = problem.name
        named = {name: bit for bit, name in enumerate(problem.observables) if name is not None}
        self.vocabulary = Vocabulary(
            booleans=tuple(named),
            bits=tuple(named.values()),
            numbers=tuple(problem.numbers),
            phases=tuple(problem.phases),
            images=all_symmetries([*named, *problem.numbers], problem.symmetries),
        )
        default_opening = 0 if problem.rolls else 4
        self.opening = default_opening if problem.opening is None else problem.opening
        self._rules = _compiled_rules(problem, self.vocabulary)
        self.fingerprint = fingerprint(*self._rules.values())

    def __reduce__(self) -> tuple[Any, ...]:
        return _on_worker, (self.plugin, json.dumps(self.options), self.fingerprint)

    def loops(self, module: str) -> Any:
        """This problem's own copy of a module of compiled loops, such as `engine.playing`."""
        root = f"gpfeatures_{self.fingerprint}"
        if root not in sys.modules:
            spec = ModuleSpec(root, None, is_package=True)
            spec.submodule_search_locations = [str(Path(__file__).parents[1])]
            sys.modules[root] = module_from_spec(spec)
            vars(import_module(f"{root}.problem.rules")).update(self._rules)
        return import_module(f"{root}.{module}")

    @cached_property
    def probes(self) -> Any:
        return self.loops("problem.probes")

    @cached_property
    def branching(self) -> float:
        """The mean number of moves in a turn of random play."""
        rng, position, counts = np.random.default_rng(0), self.problem.start, []
        for ply in range(200):
            options = self.successors(position, int(rng.choice(self.roll_table(ply))))
            counts.append(len(options))
            position = options[rng.integers(len(options))]
            position = position if self.result(position) is None else self.problem.start
        return float(np.mean(counts))

    def roll_table(self, ply: int) -> Ints:
        """Each roll's number, as many times as it has ways to occur."""
        return np.asarray(self._rules["ROLL_TABLE" if ply else "FIRST_ROLL_TABLE"])

    def positions(self, *shape: int) -> Array:
        """Room for positions."""
        return np.zeros((*shape, len(self.problem.start)), self.problem.start.dtype)

    def successors(self, position: Position, roll: int = 0) -> Array:
        out = self.positions(self.problem.max_moves + SPARE_MOVES)
        return out[: self.probes.moves(position, roll, out[: self.problem.max_moves])].copy()

    def result(self, position: Position) -> float | None:
        """The points of the side to move, or None while the game goes on."""
        points = np.empty(1)
        self.probes.results(position[np.newaxis], points)
        return None if np.isnan(points[0]) else float(points[0])

    def observe(self, positions: Array) -> Observed:
        count = len(positions)
        observed = Observed(
            np.zeros((count, self.vocabulary.row_bits // 64), np.int64),
            np.zeros((count, len(self.vocabulary.numbers)), np.float32),
            np.zeros(count, np.int64),
        )
        self.probes.observe(np.ascontiguousarray(positions), *observed)
        return observed

    def input_set(self, name: str) -> tuple[int, ...]:
        """The observables that a model with these `inputs` gives weights to."""
        names = self.vocabulary.names
        sets = {"raw": self.vocabulary.booleans or names, "all": names, **self.problem.inputs}
        if name not in sets:
            raise unknown(f"set of inputs for {self.name}", name, sets)
        wanted = set(sets[name])
        return tuple(i for i, each in enumerate(names) if each in wanted)


ProblemLike = str | PathLike[str] | Game


def load_game(problem: ProblemLike, options: Mapping[str, Any] | None = None) -> Game:
    """Load a problem by its name or its file. `options` go to its `problem` function."""
    if isinstance(problem, Game):
        return problem
    plugin = find_plugin("problem", fspath(problem))
    return _load(plugin, json.dumps(options or {}, sort_keys=True))


@cache
def _load(plugin: Plugin, options_json: str) -> Game:
    loaded, options = plugin.load(), json.loads(options_json)
    problem = getattr(loaded, "problem", loaded)
    accepted = inspect.signature(problem).parameters if callable(problem) else {}
    for name in options.keys() - accepted.keys():
        raise InputError(
            f"{Path(plugin.name).name} has no option {name!r}. "
            f"Its options: {', '.join(accepted) or 'none'}."
        )
    options = {name: options.get(name, each.default) for name, each in accepted.items()}
    if callable(problem):
        try:
            problem = problem(**options)
        except Exception as error:
            raise ProblemError(f"Cannot set up {blame(error, plugin.name)}") from error
    if not isinstance(problem, Problem):
        raise ProblemError(
            f"{Path(plugin.name).name} defines no problem. End it with `problem = Problem(...)`."
        )
    check_declarations(problem)
    return Game(plugin, options, problem)


def _on_worker(plugin: Plugin, options_json: str, expected: str) -> Game:
    game = _load(plugin, options_json)
    if game.fingerprint != expected:
        raise ProblemError(
            f"A worker has a different version of {game.name}, or of a file that it reads. "
            "Install the same one everywhere, and do not edit it during a run."
        )
    return game


def _compiled_rules(problem: Problem, vocabulary: Vocabulary) -> dict[str, object]:
    """The contents of `rules.py` for one problem."""
    ways = np.array(list(problem.rolls.values()) or [1])
    first = problem.first_rolls
    first_ways = [first.get(name, 0) for name in problem.rolls] if first else ways
    return {
        "moves": _adopted(problem.moves),
        "result": _adopted(problem.result),
        "observe": _adopted(problem.observe),
        "measure": _adopted(problem.measure or (lambda position, out: None)),
        "phase": _adopted(problem.phase or (lambda position: 0)),
        "baseline": _by_number([_adopted(each.value) for each in problem.baselines.values()]),
        "START": np.ascontiguousarray(problem.start),
        "SIZE": len(problem.start),
        "ROW_WORDS": vocabulary.row_bits // 64,
        "MAX_MOVES": problem.max_moves,
        "MAX_PLIES": problem.max_plies,
        "MAX_POINTS": problem.max_points,
        "PHASES": len(problem.phases),
        "ROLLS": len(ways),
        "ODDS": ways / ways.sum(),
        "ROLL_TABLE": np.repeat(np.arange(len(ways)), ways),
        "FIRST_ROLL_TABLE": np.repeat(np.arange(len(ways)), first_ways),
    }


def _adopted(function: Callable[..., Any]) -> Any:
    """A problem's function, set to be inlined in our loops but still free to allocate."""
    plain, declared = getattr(function, "py_func", function), getattr(function, "locals", {})
    return part(plain, locals=declared, forceinline=True, _nrt=True)


def _by_number(values: list[Any]) -> Callable[[int, Position, Position], float]:
    """One compiled function that calls the baseline with a given number."""
    if not values:
        return inlined(lambda number, before, after: 0.0)
    first, others = values[0], _by_number(values[1:])
    return inlined(
        lambda number, before, after: (
            others(number - 1, before, after) if number else first(before, after)
        )
    )
