"""`compare`: several methods, several seeds each, at one budget."""

import itertools
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from gpfeatures.experiments import folder as folders
from gpfeatures.experiments.comparison import (
    Comparison,
    cross_results,
    method_results,
    pair_results,
)
from gpfeatures.experiments.design import Design, design_comparison, is_table
from gpfeatures.experiments.evolution import Evolution, State, load_loops, sized, warm_up
from gpfeatures.experiments.evolving import resumable, run_to_end, workers_for
from gpfeatures.experiments.progress import Reporter, reporting
from gpfeatures.experiments.settings import SIZES, Setup
from gpfeatures.experiments.tables.results import TableComparison
from gpfeatures.files import PathLike
from gpfeatures.parallel import Map
from gpfeatures.problem.game import Game
from gpfeatures.strategies.ia import IncrementalAddition
from gpfeatures.tasks.effects import effects_on_play
from gpfeatures.tasks.matches import Contestant, play_match
from gpfeatures.tasks.task import Match, derive_seed

_SLICE_SECONDS = 90.0


@dataclass
class _Run:
    name: str
    seed: int
    place: Path
    setup: Setup
    state: State

    @property
    def saved(self) -> bool:
        return self.state.finished(self.setup.settings) and (self.place / "settings.toml").exists()


def compare(
    problem: PathLike,
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    hosts: PathLike | None = None,
    map: Map | None = None,
    progress: bool = True,
    **settings: Any,
) -> Comparison | TableComparison:
    """Compare `methods` over `seeds`, each run having the same `games` or CPU `seconds`."""
    folders.refuse_used(out)
    if is_table(problem):
        from gpfeatures.experiments.tables.commands import compare_tables

        return compare_tables(
            problem, out=out, workers=workers, hosts=hosts, map=map, progress=progress, **settings
        )
    with workers_for(workers, hosts, map) as pool, reporting(progress) as reporter:
        design = design_comparison({"problem": problem, **settings})
        rates = warm_up_all(design)
        game = next(iter(design.setups.values())).game
        with folders.new_folder(out, f"{game.name}-compare") as folder:
            folders.save_settings(folder, design.recorded())
            return carry_on_comparing(folder, design, rates, pool, reporter)


def warm_up_all(design: Design) -> dict[str, float]:
    """Compile all that whole runs call, so that no worker does. Returns each method's rate."""
    rates = {name: warm_up(setup) for name, setup in design.setups.items()}
    setup = next(iter(design.setups.values()))
    effects_on_play(setup.game, setup.first_model())
    return rates


def carry_on_comparing(
    folder: Path, design: Design, rates: dict[str, float], map: Map, reporter: Reporter
) -> Comparison:
    """Finish the runs that the folder lacks, then measure and report."""
    with resumable(folder):
        states = _finished_runs(folder, design, rates, map, reporter)
        reporter.say("Playing the methods against each other")
        matches = _cross_play(design, states, map)
        equities = {
            name: [s.final["match"]["equity"] for s in runs] for name, runs in states.items()
        }
        comparison = Comparison(
            out=str(folder),
            opponent=next(iter(states.values()))[0].final["opponent"],
            seeds=design.plan.seeds,
            methods=method_results(equities),
            pairs=pair_results(equities),
            cross_play=cross_results(matches),
            caveats=list(_caveats(design, states)),
        )
        from gpfeatures.experiments.reports.comparison import write_comparison_report

        write_comparison_report(folder, design, comparison, states, matches)
    return comparison


def _finished_runs(
    folder: Path, design: Design, rates: dict[str, float], map: Map, reporter: Reporter
) -> dict[str, list[State]]:
    runs = []
    numbered = list(enumerate(design.setups.items(), 1))
    for seed, (number, (name, setup)) in itertools.product(range(design.plan.seeds), numbered):
        place = folder / f"{number}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:60]}" / f"seed-{seed}"
        setup = _with(setup, seed=derive_seed(setup.settings.seed, name, seed))
        if state := folders.load_state(place, setup):
            setup = _with(setup, **{key: state.origin[key] for key in SIZES})
        else:
            setup, state = sized(setup, rates[name]), State(setup.first_model(), rate=rates[name])
        runs.append(_Run(name, seed, place, setup, state))

    done = sum(run.saved for run in runs)
    reporter.say(f"{len(runs) - done} runs to go, in {folder}")
    while pending := [run for run in runs if not run.saved]:
        # A lone seed cannot fill the workers by itself, so its steps go to them instead.
        states: Iterable[State] = (
            (
                run_to_end(
                    run.place, Evolution(run.setup, map, by_cpu_time=True), run.state, reporter
                )
                for run in pending
            )
            if design.plan.seeds == 1
            else map(_advance, pending)
        )
        for run, state in zip(pending, states, strict=True):
            if not state.finished(run.setup.settings):
                run.state = state
                folders.save_state(run.place, state)
                reporter.say(f"{run.name}, seed {run.seed}: {state.games:,} games so far")
                continue
            folders.save_result(run.place, run.setup.settings, state)
            run.state = replace(state, memory={})
            reporter.reached((done := done + 1) / len(runs))
            equity = state.final["match"]["equity"]
            reporter.say(f"{done}/{len(runs)}  {run.name}, seed {run.seed}: {equity:+.3f}")
    return {name: [run.state for run in runs if run.name == name] for name in design.setups}


def _caveats(design: Design, states: dict[str, list[State]]) -> Iterator[str]:
    for name, setup in design.setups.items():
        used = states[name][0].origin
        shrunk = used["duel_games"] < setup.settings.duel_games
        if shrunk and issubclass(setup.method.parts()[0], IncrementalAddition):
            yield (
                f"To fit this small budget, each child of {name} had only {used['child_games']} "
                f"games of training and {used['duel_games']} against its parent."
            )


def _with(setup: Setup, **changes: Any) -> Setup:
    return replace(setup, settings=setup.settings.model_copy(update=changes))


def _advance(run: _Run) -> State:
    """Go on with a run until it ends, or until it is time to send back a checkpoint."""
    setup, state = run.setup, run.state
    load_loops(setup)
    due = time.monotonic() + _SLICE_SECONDS
    states = Evolution(setup, map, by_cpu_time=True).run(state)
    for later in states:
        state = later
        if time.monotonic() > due:
            break
    return state


def _cross_play(
    design: Design, states: dict[str, list[State]], map: Map
) -> dict[tuple[str, str], list[Match]]:
    def player(name: str, seed: int) -> Contestant:
        return Contestant(name, states[name][seed].model, design.setups[name].settings.depth)

    pairs, seeds = list(itertools.combinations(states, 2)), range(design.plan.seeds)
    first = next(iter(design.setups.values()))
    results = iter(
        map(
            _duel,
            [
                (
                    first.game,
                    player(a, seed),
                    player(b, seed),
                    design.plan.cross_games,
                    derive_seed(first.settings.seed, "cross", a, b, seed),
                )
                for a, b in pairs
                for seed in seeds
            ],
        )
    )
    return {pair: [next(results) for _ in seeds] for pair in pairs}


def _duel(job: tuple[Game, Contestant, Contestant, int, int]) -> Match:
    return play_match(*job)
