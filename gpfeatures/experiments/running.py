"""`run` and `resume`: starting from a recipe, and going on from a folder."""

from pathlib import Path
from typing import Any

from gpfeatures.errors import InputError
from gpfeatures.experiments import folder as folders
from gpfeatures.experiments.comparing import carry_on_comparing, compare, warm_up_all
from gpfeatures.experiments.comparison import Comparison
from gpfeatures.experiments.design import Plan, design_comparison, is_comparison, is_table, variants
from gpfeatures.experiments.evolution import State, warm_up
from gpfeatures.experiments.evolving import Evolved, carry_on, evolve, workers_for
from gpfeatures.experiments.progress import reporting
from gpfeatures.experiments.recipes import find_recipe, merged, read_recipe
from gpfeatures.experiments.settings import (
    BUDGETS,
    Leg,
    Settings,
    plain_settings,
    prepare,
    recorded,
)
from gpfeatures.experiments.tables.results import Fitted, TableComparison
from gpfeatures.files import PathLike
from gpfeatures.model.storage import save_model
from gpfeatures.parallel import Map

_ARGUMENTS = {"out", "workers", "hosts", "map", "progress"}


def run(recipe: PathLike, **changes: Any) -> Evolved | Comparison | Fitted | TableComparison:
    """Run a recipe file, or a shipped recipe by name. It takes what `evolve` and `compare` take."""
    path = find_recipe(recipe)
    written = read_recipe(path)
    for key in written.keys() & _ARGUMENTS:
        raise InputError(f"`{key}` does not belong in a recipe. Give --{key} to the command.")
    arguments = {key: changes.pop(key) for key in changes.keys() & _ARGUMENTS}
    settings = merged(written, plain_settings(changes))
    if "target" in settings and "problem" not in settings:
        raise InputError("This recipe names no table. Add --set problem=FILE.")
    if "tables" in settings and not is_table(settings.get("problem")):
        raise InputError("This recipe needs a folder of tables. Add --set problem=FOLDER.")
    if is_comparison(settings):
        own: dict[str, Any] = {
            key: settings[key] for key in ("methods", "sweep") if key in settings
        }
        variants(own, Plan)[0].refuse_overridden(plain_settings(changes))
        if "problem" not in settings:
            design_comparison(settings)
        return compare(**settings, **arguments)
    settings.pop("about", None)
    if is_table(settings.get("problem")):
        from gpfeatures.experiments.tables.commands import fit

        return fit(settings.pop("problem"), **settings, **arguments)
    if "problem" not in settings or settings.keys() - Settings.model_fields.keys():
        design_comparison(settings)  # names a misspelt key, be it a comparison's
    return evolve(**settings, **arguments)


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
        if is_table(written.get("problem")) or "target" in written:
            raise InputError(
                f"Work on a table has no checkpoints. Repeat it: gpfeatures run {path}"
            )
        if is_comparison(written):
            design = design_comparison(_extended(written, legs))
            rates = warm_up_all(design)
            folders.save_settings(path, design.recorded())
            return carry_on_comparing(path, design, rates, pool, reporter)
        setup = prepare(_extended(written, legs))
        rate = warm_up(setup)
        state = folders.load_state(path, setup)
        if state and legs and state.finished(prepare(written).settings):
            save_model(state.model, path / f"model-{state.games}.json")  # more is not always better
        folders.save_settings(path, recorded(setup.settings))
        return carry_on(path, setup, state or State(setup.first_model(), rate=rate), pool, reporter)


def _extended(written: dict[str, Any], more: list[dict[str, Any]]) -> dict[str, Any]:
    if not more:
        return written
    if is_comparison(written):
        design = design_comparison(written)
        design.plan.refuse_overridden(BUDGETS[:1])
        legs = next(iter(design.setups.values())).settings.legs
    else:
        legs = prepare(written).settings.legs
    return merged(written, {"plan": [leg.model_dump(exclude_defaults=True) for leg in legs] + more})
