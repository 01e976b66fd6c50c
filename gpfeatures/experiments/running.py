"""`run` and `resume`: starting from a recipe, and going on from a folder."""

from pathlib import Path
from typing import Any

from gpfeatures.errors import InputError
from gpfeatures.experiments import folder as folders
from gpfeatures.experiments.comparing import carry_on_comparing, compare
from gpfeatures.experiments.comparison import Comparison
from gpfeatures.experiments.design import design_comparison, is_comparison
from gpfeatures.experiments.evolution import State, warm_up
from gpfeatures.experiments.evolving import Evolved, carry_on, evolve, workers_for
from gpfeatures.experiments.progress import reporting
from gpfeatures.experiments.recipes import BUDGETS, find_recipe, merged, read_recipe
from gpfeatures.experiments.settings import Leg, Settings, plain_settings, prepare, recorded
from gpfeatures.files import PathLike
from gpfeatures.parallel import Map

_ARGUMENTS = {"out", "workers", "hosts", "map", "progress"}


def run(recipe: PathLike, **changes: Any) -> Evolved | Comparison:
    """Run a recipe file, or a shipped recipe by name. It takes what `evolve` and `compare` take."""
    path = find_recipe(recipe)
    written = read_recipe(path)
    for key in written.keys() & _ARGUMENTS:
        raise InputError(f"`{key}` does not belong in a recipe. Give --{key} to the command.")
    arguments = {key: changes.pop(key) for key in changes.keys() & _ARGUMENTS}
    settings = merged(written, plain_settings(changes))
    if "problem" not in settings and not is_comparison(settings):
        Settings.checked(settings)  # names the misspelt key, or the missing one
    if "problem" not in settings:
        design_comparison(settings)
    return (compare if is_comparison(settings) else evolve)(**settings, **arguments)


def resume(
    folder: PathLike,
    *,
    games: int | None = None,
    seconds: float | None = None,
    workers: int | None = None,
    hosts: PathLike | None = None,
    map: Map | None = None,
    progress: bool = True,
) -> Evolved | Comparison:
    """Finish a stopped run or comparison. `games` or `seconds` add to its budget."""
    path = Path(folder)
    if not (path / "settings.toml").is_file():
        raise InputError(f"{path} is not a run folder: it has no settings.toml. Check the path.")
    more = plain_settings({"games": games, "seconds": seconds})
    legs = [Leg.checked(more).model_dump(exclude_defaults=True)] if more else []
    with (
        folders.locked(path),
        workers_for(workers, hosts, map) as pool,
        reporting(progress) as reporter,
    ):
        written = read_recipe(path / "settings.toml")
        if is_comparison(written):
            design = design_comparison(_extended(written, legs))
            rates = {name: warm_up(setup) for name, setup in design.setups.items()}
            folders.save_settings(path, design.recorded())
            return carry_on_comparing(path, design, rates, pool, reporter)
        setup = prepare(_extended(written, legs))
        rate = warm_up(setup)
        state = folders.load_state(path, setup.game) or State(setup.first_model(), rate=rate)
        folders.save_settings(path, recorded(setup.settings))
        return carry_on(path, setup, state, pool, reporter)


def _extended(written: dict[str, Any], more: list[dict[str, Any]]) -> dict[str, Any]:
    if not more:
        return written
    if is_comparison(written):
        setups = design_comparison(written).setups.values()
        if (
            any(
                key in each
                for key in BUDGETS
                for each in [*written["methods"], written.get("sweep", {})]
            )
            or len({str(setup.settings.legs) for setup in setups}) > 1
        ):
            raise InputError("These methods have budgets of their own. Run the recipe afresh.")
        legs = next(iter(setups)).settings.legs
    else:
        legs = prepare(written).settings.legs
    return merged(written, {"plan": [leg.model_dump(exclude_defaults=True) for leg in legs] + more})
