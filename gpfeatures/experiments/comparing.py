"""`compare`: several methods, several seeds each, at one budget."""

import itertools
import re
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from gpfeatures.experiments import folder as folders
from gpfeatures.experiments.comparison import (
    Comparison,
    cross_results,
    method_results,
    pair_results,
)
from gpfeatures.experiments.design import Design, design_comparison
from gpfeatures.experiments.evolution import Evolution, State, load_loops, sized, warm_up
from gpfeatures.experiments.evolving import resumable, run_to_end, workers_for
from gpfeatures.experiments.progress import Reporter, reporting
from gpfeatures.experiments.settings import Setup
from gpfeatures.files import PathLike
from gpfeatures.parallel import Map
from gpfeatures.problem.game import Game
from gpfeatures.tasks.matches import Contestant, play_match
from gpfeatures.tasks.task import Match, derive_seed

Job = tuple[Setup, State]


def compare(
    problem: PathLike,
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    hosts: PathLike | None = None,
    map: Map | None = None,
    progress: bool = True,
    **settings: Any,
) -> Comparison:
    """Compare `methods` over `seeds`, each run having the same `games` or CPU `seconds`."""
    folders.refuse_used(out)
    with workers_for(workers, hosts, map) as pool, reporting(progress) as reporter:
        design = design_comparison({"problem": problem, **settings})
        rates = {name: warm_up(setup) for name, setup in design.setups.items()}
        game = next(iter(design.setups.values())).game
        with folders.new_folder(out, f"{game.name}-compare") as folder:
            folders.save_settings(folder, design.recorded())
            return carry_on_comparing(folder, design, rates, pool, reporter)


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
        )
        from gpfeatures.experiments.reports.comparison import write_comparison_report

        write_comparison_report(folder, design, comparison, states, matches)
    return comparison


def _finished_runs(
    folder: Path, design: Design, rates: dict[str, float], map: Map, reporter: Reporter
) -> dict[str, list[State]]:
    states: dict[tuple[str, int], State] = {}
    jobs: dict[tuple[str, int, Path], Job] = {}
    for seed, (number, (name, setup)) in itertools.product(
        range(design.plan.seeds), enumerate(design.setups.items(), 1)
    ):
        place = folder / f"{number}-{re.sub(r'[^A-Za-z0-9]+', '-', name)[:60]}" / f"seed-{seed}"
        own_seed = derive_seed(setup.settings.seed, name, seed)
        setup = replace(setup, settings=setup.settings.model_copy(update={"seed": own_seed}))
        state = folders.load_state(place, setup.game)
        if state and state.finished(setup.settings) and (place / "settings.toml").exists():
            states[name, seed] = state
        else:
            state = state or State(setup.first_model(), rate=rates[name])
            jobs[name, seed, place] = sized(setup, rates[name]), state

    reporter.say(f"{len(jobs)} runs to go, in {folder}")
    # A lone seed cannot fill the workers by itself, so its steps go to them instead.
    results: Iterable[State] = (
        (
            run_to_end(place, Evolution(setup, map, by_cpu_time=True), state, reporter)
            for (_, _, place), (setup, state) in jobs.items()
        )
        if design.plan.seeds == 1
        else map(_finish, jobs.values())
    )
    for done, (((name, seed, place), job), state) in enumerate(
        zip(jobs.items(), results, strict=True), 1
    ):
        folders.save_result(place, job[0].settings, state)
        states[name, seed] = state
        reporter.reached(done / len(jobs))
        reporter.say(
            f"{done}/{len(jobs)}  {name}, seed {seed}: {state.final['match']['equity']:+.3f}"
        )
    return {
        name: [states[name, seed] for seed in range(design.plan.seeds)] for name in design.setups
    }


def _finish(job: Job) -> State:
    setup, state = job
    load_loops(setup, setup.first_model())
    return deque(
        itertools.chain([state], Evolution(setup, map, by_cpu_time=True).run(state)), maxlen=1
    )[0]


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
