"""Turning a name, a file or a model into a contestant."""

import os
from dataclasses import replace
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path

from gpfeatures.engine.buffers import MAX_DEPTH
from gpfeatures.errors import InputError, unknown
from gpfeatures.files import PathLike
from gpfeatures.model.model import Model
from gpfeatures.model.storage import fit_to_game, load_model, parse_model, read_model
from gpfeatures.problem.checker import quick_check
from gpfeatures.problem.game import Game
from gpfeatures.tasks.game_task import GameTask, Learning
from gpfeatures.tasks.matches import RANDOM_PLAYER, Contestant

PlayerLike = PathLike | Model
FROZEN, SHIPPED = "frozen", "shipped"
_STAGES, _STAGE_GAMES = 10, 1_000  # of training, for players that are made on demand


def find_player(game: Game, player: PlayerLike, depth: int = 1) -> Contestant:
    if not isinstance(depth, int) or not 1 <= depth <= MAX_DEPTH:
        raise InputError(f"depth={depth} will not do: give 1 (no lookahead) to {MAX_DEPTH}.")
    if isinstance(player, Model):
        return Contestant("model", fit_to_game(player, game), depth)
    problem, name = game.problem, os.fspath(player)
    word = name.lower() if isinstance(player, str) else ""
    if word == "random":
        return RANDOM_PLAYER
    for number, (label, baseline) in enumerate(problem.baselines.items()):
        if word == label.lower():
            if depth > 1 and not baseline.in_points:
                raise InputError(
                    f"{label} only ranks the moves of one turn, so it cannot look ahead. "
                    "Give it depth 1; --depth-a and --depth-b set each player's own."
                )
            return Contestant(label, number, depth)
    if word == FROZEN or word in problem.presets:
        return Contestant(word, _trained(game, word), depth)
    if word == SHIPPED and (path := shipped_model(game)):
        return Contestant(word, _stored(game, *read_model(path)), depth)
    if not os.path.exists(name):  # noqa: PTH110 (Path's raises on an overlong name)
        names = built_in_players(game)
        raise unknown(f"{game.name} player", name, names, ", or give a run folder or model file")
    return Contestant(Path(name).name, _stored(game, *read_model(name)), depth)


@lru_cache(maxsize=4)
def _stored(game: Game, text: str, source: str) -> Model:
    """Kept with its circuit, as a program may ask one file about many positions."""
    return fit_to_game(parse_model(text, source), game)


def built_in_players(game: Game) -> list[str]:
    shipped = [SHIPPED] if shipped_model(game) else []
    return ["random", FROZEN, *shipped, *game.problem.baselines, *game.problem.presets]


def shipped_model(game: Game) -> Path | None:
    return _shipped_models().get(game.plugin.name)


def _shipped_models() -> dict[str, Path]:
    found = Path(str(files("gpfeatures.runs"))).glob("shipped-*.json")
    return {path.stem.removeprefix("shipped-"): path for path in sorted(found)}


def find_model(model: PlayerLike) -> Model:
    """A model, a file or folder of one, or the name of a problem whose shipped one is wanted."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise InputError(f"A {type(model).__name__} is no model. Give its `model` or `model_`.")
    if os.path.exists(model):  # noqa: PTH110
        return load_model(model)
    if str(model).lower() == SHIPPED:
        raise InputError(f"For a shipped model, name its problem: {', '.join(_shipped_models())}.")
    return load_model(_shipped_models().get(str(model).lower(), model))


def yardstick(game: Game, opponent: PlayerLike | None, depth: int | None) -> Contestant:
    """The fixed opponent of learning curves and comparisons."""
    if opponent is None:
        opponent, own_depth = game.problem.yardstick or (FROZEN, 2)
        depth = depth or own_depth
    return find_player(game, opponent, depth or 1)


@cache
def _trained(game: Game, name: str) -> Model:
    """A model with no features, after a short and always equal training."""
    quick_check(game)
    preset = game.problem.presets.get(name, {})
    task = GameTask(
        game, Learning.checked({k: v for k, v in preset.items() if k in Learning.model_fields})
    )
    model = task.blank()
    for stage in range(_STAGES):
        model = task.train(model, range(_STAGE_GAMES), stage, stage / _STAGES)
    return replace(model, notes={"method": "none", "games": _STAGES * _STAGE_GAMES})
