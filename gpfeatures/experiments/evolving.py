"""`evolve`: one run, from its settings to its folder."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from deap import tools

from gpfeatures.errors import InputError
from gpfeatures.experiments import folder as folders
from gpfeatures.experiments.evolution import Evolution, State, sized, warm_up
from gpfeatures.experiments.progress import Reporter, reporting
from gpfeatures.experiments.settings import Setup, prepare, recorded
from gpfeatures.files import TABLE_SUFFIXES, PathLike
from gpfeatures.model.model import Model
from gpfeatures.parallel import Map, worker_map

_CHECKPOINT_SECONDS = 5.0
_CHECKPOINT_SHARE = 0.02  # of the time, at most, however large the model


@dataclass(frozen=True)
class Evolved:
    """A finished run. `equity` is from fresh games against `opponent`, with its 95% interval."""

    out: str
    games: int
    features: int
    opponent: str
    equity: float
    low: float
    high: float
    model: Model = field(repr=False)

    @property
    def logbook(self) -> tools.Logbook:
        return folders.load_logbook(self.out)


@contextmanager
def workers_for(workers: int | None, hosts: PathLike | None, map: Map | None) -> Iterator[Map]:
    """The caller's own map, or SCOOP workers that start to load while this process compiles."""
    if map is None:
        with worker_map(workers, hosts, preload=["gpfeatures.experiments.preload"]) as pool:
            yield pool
    elif workers or hosts:
        raise InputError("Your own `map` brings its own workers. Leave out `workers` and `hosts`.")
    else:
        yield map


@contextmanager
def resumable(folder: Path) -> Iterator[None]:
    """Say how to go on after whatever stops a run, unless the input was at fault."""
    try:
        yield
    except BaseException as error:
        if not isinstance(error, InputError):
            error.add_note(f"Go on from the last checkpoint with: gpfeatures resume {folder}")
        raise


def evolve(
    problem: PathLike,
    *,
    out: PathLike | None = None,
    workers: int | None = None,
    hosts: PathLike | None = None,
    map: Map | None = None,
    progress: bool = True,
    **settings: Any,
) -> Evolved:
    """Evolve features for a problem, and write a run folder. See docs/settings.md."""
    folders.refuse_used(out)
    if str(problem).lower().endswith(TABLE_SUFFIXES):
        raise InputError(f"{problem} is a table, not a game. Use: gpfeatures fit {problem}")
    with workers_for(workers, hosts, map) as pool, reporting(progress) as reporter:
        setup = prepare({"problem": problem, **settings})
        rate = warm_up(setup)
        setup = sized(setup, rate)
        with folders.new_folder(out, f"{setup.game.name}-{setup.method.label}") as folder:
            folders.save_settings(folder, recorded(setup.settings))
            return carry_on(folder, setup, State(setup.first_model(), rate=rate), pool, reporter)


def run_to_end(folder: Path, evolution: Evolution, state: State, reporter: Reporter) -> State:
    """Take a run from any state to its end, with progress and checkpoints."""
    stages, told, due = sum(map(len, evolution.settings.legs)), len(state.log), 0.0
    try:
        for state in evolution.run(state):  # noqa: B020
            reporter.reached(state.stages_done / stages, f"{state.games:,} games")
            for record in state.log[told:]:
                if record["kind"] == "curve":
                    reporter.say(_curve_line(state, record))
            told = len(state.log)
            if (now := time.monotonic()) > due:
                folders.save_state(folder, state)
                due = now + max(_CHECKPOINT_SECONDS, (time.monotonic() - now) / _CHECKPOINT_SHARE)
    except BaseException:
        with suppress(OSError):  # on a full disk, the last checkpoint stands
            folders.save_state(folder, state)
        raise
    return state


def carry_on(folder: Path, setup: Setup, state: State, map: Map, reporter: Reporter) -> Evolved:
    with resumable(folder):
        reporter.say(f"Evolving {setup.game.name} by {setup.method.label} in {folder}")
        state = run_to_end(folder, Evolution(setup, map), state, reporter)
        folders.save_result(folder, setup.settings, state)
        from gpfeatures.experiments.reports.run import write_run_report  # matplotlib loads slowly

        write_run_report(folder, setup, state)
    final, match = state.final, state.final["match"]
    return Evolved(
        str(folder),
        state.games,
        final["features"],
        final["opponent"],
        match["equity"],
        match["low"],
        match["high"],
        state.model,
    )


def _curve_line(state: State, record: Any) -> str:
    match, verdicts = record["match"], [r["accepted"] for r in state.log if "accepted" in r]
    margin = (match["high"] - match["low"]) / 2
    return (
        f"{record['games']:>11,} games {record['features']:>6,} features  "
        f"{match['equity']:+.2f} ± {margin:.2f} against {record['opponent']}"
        + (f"  ({sum(verdicts)} of {len(verdicts)} generations accepted)" if verdicts else "")
    )
