"""The loop that spends a budget on a strategy's steps.

A budget is cut into stages. Each has a fixed step size and a mark: the number of games that the
run may have played by its end. A timed run sets its marks as it goes, and the same marks replay it.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from gpfeatures.errors import InputError
from gpfeatures.experiments.settings import Leg, Settings, Setup
from gpfeatures.model.model import Model
from gpfeatures.parallel import Map
from gpfeatures.problem.checker import compile_faults, quick_check
from gpfeatures.strategies.strategy import Memory, Turn, seeded
from gpfeatures.tasks.effects import effects_on_play
from gpfeatures.tasks.matches import RANDOM_PLAYER, Contestant, is_brief, play_match
from gpfeatures.tasks.task import Match, derive_seed

Record = Mapping[str, Any]


@dataclass(frozen=True)
class State:
    """All that a run has done so far. It is the checkpoint."""

    model: Model
    memory: Memory = field(default_factory=dict)
    origin: Record = field(default_factory=dict)
    steps: int = 0
    games: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    marks: tuple[int, ...] = ()  # of every stage that has begun
    stops: tuple[int, ...] = ()  # the games played by the end of every stage that is done
    leg_seconds: float = 0.0  # of the budget's clock, since this leg began
    rate: float = 0.0  # games in a second of that clock, lately
    log: tuple[Record, ...] = ()

    @property
    def stages_done(self) -> int:
        return len(self.stops)

    def records(self, kind: str) -> list[Record]:
        return [record for record in self.log if record["kind"] == kind]

    @property
    def final(self) -> Record:
        return self.records("final")[-1]

    def finished(self, settings: Settings) -> bool:
        all_stages = self.stages_done == sum(map(len, settings.legs))
        return all_stages and bool(self.log) and self.log[-1]["kind"] == "final"


def warm_up(setup: Setup) -> float:
    """Check the problem and compile its loops. Returns a first guess at games a second."""
    quick_check(setup.game)
    with compile_faults(setup.game):
        model = load_loops(setup)
    games, began = 1, time.process_time()
    while setup.settings.legs[0].seconds and time.process_time() - began < 0.02:
        setup.task.train(model, range(games, 2 * games), 0, 0.0)
        games *= 2
    return games / max(time.process_time() - began, 0.02)


def load_loops(setup: Setup) -> Model:
    """Compile or load all that the method will call, so that its clock does not count that."""
    model = setup.task.train(setup.first_model(), range(0), 0, 0.0)
    play_match(setup.game, RANDOM_PLAYER, RANDOM_PLAYER, 2, 0)
    setup.method.build(setup.task, setup.settings, map).warm_up(setup.task.unplayed())
    return model


def sized(setup: Setup, rate: float) -> Setup:
    leg = setup.settings.legs[0]
    games = leg.games or (max(leg.stages) if leg.stages else int(rate * (leg.seconds or 0)))
    return replace(setup, settings=setup.settings.sized_for(games))


def completed_work(settings: Settings, state: State) -> Settings:
    """The settings that repeat a finished run, whatever the clock does."""
    if not any(leg.seconds for leg in settings.legs):
        return settings
    legs, first = [], 0
    for leg in settings.legs:
        part = slice(first, first := first + len(leg))
        done = Leg(stages=list(state.marks[part]), stops=list(state.stops[part]))
        legs.append(done if leg.seconds else leg)
    return settings.with_legs(legs)


def _with_cpu_time(function: Callable[[Any], Any], item: Any) -> tuple[Any, int, float]:
    began = time.process_time()
    return function(item), os.getpid(), time.process_time() - began


class Evolution:
    """Yields the state after each step, stage and measurement."""

    def __init__(self, setup: Setup, map: Map, by_cpu_time: bool = False) -> None:
        self.setup, self.settings, self.map = setup, setup.settings, map
        self.by_cpu_time = by_cpu_time
        self.workers_cpu = 0.0
        self.strategy = setup.method.build(setup.task, setup.settings, self._timed_map)
        self.yardstick = setup.yardstick()

    def run(self, state: State) -> Iterator[State]:
        state = replace(state, origin=self.setup.origin())
        if not state.log:
            yield (state := self._measured(state, "curve"))
        first_stage = 0
        for leg in self.settings.legs:
            for stage in range(state.stages_done - first_stage, len(leg)):
                for state in self._stage(state, leg, stage, first_stage):  # noqa: B020
                    yield state
            first_stage += len(leg)
        if not state.finished(self.settings):
            yield self._finished(state)

    def _stage(self, state: State, leg: Leg, stage: int, first_stage: int) -> Iterator[State]:
        share = (stage + 1) / len(leg)
        deadline = leg.seconds * share if leg.seconds else float("inf")
        if len(state.marks) == state.stages_done:
            state = replace(state, leg_seconds=state.leg_seconds if stage else 0.0)
            if leg.games:
                before = state.stops[first_stage - 1] if first_stage else 0
                mark = before + leg.games * (stage + 1) // len(leg)
            elif leg.seconds:
                mark = state.games + max(0, round(state.rate * (deadline - state.leg_seconds)))
            else:
                mark = leg.stages[stage]
            state = replace(state, marks=(*state.marks, mark))
        games_before, seconds_before = state.games, state.leg_seconds
        while (allowed := state.marks[-1] - state.games) > 0:
            if state.leg_seconds >= deadline or (leg.stops and state.games >= leg.stops[stage]):
                break
            seed = derive_seed(self.settings.seed, state.steps)
            progress = (stage + 0.5) / len(leg)
            turn = Turn(state.steps, seed, progress, allowed, share == 1, state.memory)
            if not (stepped := self._step(state, turn)):
                break
            yield (state := stepped)
        if state.games > games_before:
            spent = max(state.leg_seconds - seconds_before, 1e-6)
            state = replace(state, rate=(state.games - games_before) / spent)
        if state.games > state.records("curve")[-1]["games"]:
            began, state = time.perf_counter(), self._measured(state, "curve")
            if not self.by_cpu_time:  # a budget of wall time pays for its curve too
                state = replace(state, leg_seconds=state.leg_seconds + time.perf_counter() - began)
        kept = {
            name: each
            for name, each in state.memory.items()
            if share < 1 or isinstance(each, Model)
        }
        yield replace(state, stops=(*state.stops, state.games), memory=kept)

    def _step(self, state: State, turn: Turn) -> State | None:
        wall, cpu = -time.perf_counter(), -time.process_time() - self.workers_cpu
        with seeded(turn.seed):
            step = self.strategy.step(state.model, turn)
        wall, cpu = wall + time.perf_counter(), cpu + time.process_time() + self.workers_cpu
        if step is None:
            return None
        if not 0 < step.games <= turn.games or len(step.model.features) > self.settings.features:
            raise InputError(
                f"A step of {self.settings.method} must play from 1 to `turn.games` games, and "
                "keep within `settings.features`."
            )
        games, log = state.games + step.games, state.log
        if step.record:
            where = {"games": games, "features": len(step.model.features)}
            log = (*log, {"kind": "generation", **where, **step.record})
        model = step.model
        if model.overflowed:
            log = (*log, {"kind": "dropped", "games": games, "dropped": model.overflows})
            model = model.dropping(model.overflowed)
        return replace(
            state,
            model=model,
            memory={**state.memory, **step.memory},
            steps=state.steps + 1,
            games=games,
            seconds=state.seconds + wall,
            cpu_seconds=state.cpu_seconds + cpu,
            leg_seconds=state.leg_seconds + (cpu if self.by_cpu_time else wall),
            log=log,
        )

    def _timed_map(self, function: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
        for result, process, cpu in self.map(partial(_with_cpu_time, function), items):
            self.workers_cpu += cpu * (process != os.getpid())
            yield result

    def _match(self, state: State, opponent: Contestant, games: int, purpose: str) -> Match:
        player = Contestant("model", state.model, self.settings.depth)
        seed = derive_seed(self.settings.seed, purpose, state.games)
        workers_starting = not state.log and is_brief(games, player.depth, opponent.depth)
        used = map if workers_starting else self.map
        return play_match(self.setup.game, player, opponent, games, seed, used)

    def _measured(self, state: State, kind: str, **extra: Any) -> State:
        games = self.settings.test_games if kind == "final" else self.settings.curve_games
        record = {
            "kind": kind,
            "games": state.games,
            "features": len(state.model.features),
            "seconds": round(state.seconds, 3),
            "cpu_seconds": round(state.cpu_seconds, 3),
            "opponent": self.yardstick.label,
            "match": vars(self._match(state, self.yardstick, games, kind)),
        }
        return replace(state, log=(*state.log, record | extra))

    def _finished(self, state: State) -> State:
        settings, extra = self.settings, {}
        if isinstance(base := state.memory.get("base"), Model):
            rival = Contestant("base", base, settings.depth)
            extra["against_base"] = vars(self._match(state, rival, settings.curve_games, "base"))
        method = self.setup.method.label
        notes: dict[str, Any] = {"method": method, "games": state.games, "seed": settings.seed}
        if state.model.features:
            notes["effects"] = effects_on_play(self.setup.game, state.model)
        return self._measured(
            replace(state, model=replace(state.model, notes=notes)), "final", **extra
        )
