"""Every setting of a run, and what they resolve to."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from gpfeatures.engine.buffers import MAX_DEPTH
from gpfeatures.errors import InputError, unknown
from gpfeatures.features.custom import find_operators
from gpfeatures.features.operators import Operator
from gpfeatures.features.trees import uses_numbers
from gpfeatures.model.model import Model
from gpfeatures.options import Games, Options, Pairs, Seed
from gpfeatures.plugins import Plugin
from gpfeatures.problem.game import Game, load_game
from gpfeatures.strategies.ia import generation_games
from gpfeatures.strategies.methods import Method
from gpfeatures.strategies.strategy import Growth
from gpfeatures.tasks.game_task import GameTask, Learning
from gpfeatures.tasks.matches import Contestant
from gpfeatures.tasks.players import built_in_players, find_player, yardstick
from gpfeatures.tasks.task import derive_seed

DEFAULT_GAMES = 200_000
STAGES = 20
START = "start"  # as an opponent: the model that the run began with
PLAYER_KEYS = ("start", "partner", "opponent")
BUDGETS = ("games", "seconds", "generations", "plan")
SIZES = ("base_games", "child_games", "duel_games", "confirm_games", "curve_games", "test_games")
Seconds = Annotated[float, Field(gt=0, le=1e8)]
_FORM = ("inputs", "link", "scale", "symmetry", "spread")  # a starting model brings its own
_FEWEST_GENERATIONS, _FEWEST_TUNED = 8, 2  # that a small budget must pay for; the latter, features


class Leg(Options):
    """A part of the budget, over which the step anneals once."""

    games: Games | None = None
    seconds: Seconds | None = None
    stages: list[Annotated[int, Field(ge=0)]] = Field([], max_length=10_000)
    stops: list[int] = Field([], max_length=10_000)  # where the clock ended each stage

    @model_validator(mode="after")
    def _one_budget(self) -> Self:
        if sum(map(bool, (self.games, self.seconds, self.stages))) != 1:
            raise ValueError("Give a budget of games or of seconds, but not both.")
        if self.stops and len(self.stops) != len(self.stages):
            raise ValueError("`stops` needs a number for each of `stages`.")
        return self

    def __len__(self) -> int:
        return len(self.stages) or STAGES


class Settings(Growth, Learning):
    problem: str
    """A problem's name, or its .py file."""
    options: dict[str, bool | int | float | str] = Field({})
    """The problem's own settings."""
    preset: str | None = None
    """Defaults that the problem offers under this name, such as paper or textbook."""
    method: str = "guided"
    """guided, linearise, rgo, ia, adaptive, tune, none, an installed method, or a .py file."""
    games: Games | None = None
    """The budget: every game of training and selection."""
    seconds: Seconds | None = None
    """Or a budget of time, between compiling and the final measurement."""
    generations: int | None = Field(None, ge=1, le=10**6)
    """Or a budget of as many games as this many generations of IA take."""
    plan: list[Leg] = Field([], max_length=1_000)
    """Or several budgets in turn. A timed or extended run records its work here."""
    seed: Seed = 0
    """Decides all chance."""
    start: str | None = None
    """A model to go on from."""
    partner: str | None = None
    """The opponent or the teacher, if `experience` is one."""
    partner_depth: int = Field(1, ge=1, le=MAX_DEPTH)
    """The partner's lookahead."""
    opponent: str | None = None
    """The yardstick, which is only measured against: a player, or start."""
    opponent_depth: int | None = Field(None, ge=1, le=MAX_DEPTH)
    """The yardstick's lookahead."""
    curve_games: Pairs = 2_000
    """Fresh games for each point of the learning curve."""
    test_games: Pairs = 20_000
    """Fresh games that measure the final model."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.games, self.seconds, self.generations, self.plan))) > 1:
            raise ValueError("Give one budget only: games, seconds, generations or plan.")
        if (self.experience == "self") != (self.partner is None):
            raise ValueError(
                "experience=opponent or experience=teacher goes with partner=PLAYER. "
                "Set both or neither."
            )
        if self.partner and self.method.lower() in ("guided", "linearise"):
            raise ValueError(
                f"{self.method} learns by self-play. With a partner, use rgo, ia or none."
            )
        if self.divide == "features" and (
            self.depth > 1 or self.partner or self.method.lower() == "linearise"
        ):
            raise ValueError(
                "divide=features needs self-play at depth 1, without a net. Leave it out."
            )
        return self

    @property
    def legs(self) -> list[Leg]:
        if self.plan or self.seconds:
            return self.plan or [Leg(seconds=self.seconds)]
        if self.generations:
            return [Leg(games=self.base_games + self.generations * generation_games(self))]
        return [Leg(games=self.games or DEFAULT_GAMES)]

    def with_legs(self, legs: list[Leg]) -> Self:
        return self.model_copy(
            update={"games": None, "seconds": None, "generations": None, "plan": legs}
        )

    def sized_for(self, games: int) -> Self:
        """Shrink the sizes that the user left alone, if they are too large for this many games."""
        measured = games / 3 if self.legs[0].seconds else games  # features will slow it down
        sizes = {"curve_games": max(100, measured / 100), "test_games": max(1_000, measured / 10)}
        if not self.generations:
            sizes["base_games"] = max(2, games / STAGES)
            fewest = (
                _FEWEST_TUNED * self.tunings
                if self.method.lower() == "tune"
                else _FEWEST_GENERATIONS
            )
            share = games / fewest / generation_games(self)
            for name in ("child_games", "duel_games", "confirm_games"):
                sizes[name] = max(2, getattr(self, name) * share)
        smaller = {
            name: int(size) // 2 * 2
            for name, size in sizes.items()
            if name not in self.model_fields_set and size < getattr(self, name)
        }
        return self.model_copy(update=smaller)


@dataclass(frozen=True)
class Setup:
    """Checked settings with all that they name loaded. It can be sent to a worker."""

    settings: Settings
    task: GameTask
    method: Method
    start: Model | None
    opponent: Contestant | None  # None is the first model
    operators: tuple[Operator, ...]

    @property
    def game(self) -> Game:
        return self.task.game

    def first_model(self) -> Model:
        settings = self.settings
        model = self.start or self.task.blank(derive_seed(settings.seed, "first"))
        model = replace(model, structure=replace(model.structure, operators=self.operators))
        outside = [f"start: {_label(settings.start)}"] if self.start else []
        if uses_numbers(self.operators):  # then a named set's hand-made numbers are operands
            named, numbers = self.game.problem.inputs.items(), set(self.game.problem.numbers)
            outside += [f"inputs: {name}" for name, chosen in named if numbers & set(chosen)]
        if self.task.partner:
            outside.append(f"{settings.experience}: {self.task.partner.name}")
        return replace(model, influences=tuple(dict.fromkeys([*model.influences, *outside])))

    def origin(self) -> dict[str, Any]:
        """What a checkpoint must share with the run that takes it up. Files count by content."""
        partner, opponent = (p.brain if p else None for p in (self.task.partner, self.opponent))
        plugins = {
            "problem": self.game.plugin,
            "method": self.method.strategy,
            "proposer": self.method.proposer,
        }
        contents = {
            key: each.source for key, each in plugins.items() if isinstance(each, Plugin)
        } | {
            key: each.weights.tobytes()
            for key, each in zip(PLAYER_KEYS, (self.start, partner, opponent), strict=True)
            if isinstance(each, Model) and Path(getattr(self.settings, key) or "").is_absolute()
        }
        digests = {key: hashlib.sha256(each).hexdigest() for key, each in contents.items() if each}
        digests["operators"] = " ".join(f"{each.name} {each.body}" for each in self.operators)
        plain = self.settings.model_dump(exclude=set(BUDGETS))
        return plain | digests | {"budget": [leg.games for leg in self.settings.legs]}

    def yardstick(self) -> Contestant:
        depth = self.settings.opponent_depth or 1
        return self.opponent or Contestant(START, self.first_model(), depth)


def _label(player: str | None) -> str:
    """A player's name for the model file, which holds no path."""
    return "a saved model" if Path(str(player)).is_absolute() else str(player)


def with_absolute_players(game: Game, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The settings with each player that is a file, or a list of them, as an absolute path."""
    names = {name.lower() for name in (START, *built_in_players(game))}

    def absolute(player: Any) -> Any:
        if isinstance(player, list):
            return list(map(absolute, player))
        is_file = isinstance(player, str) and player.lower() not in names and os.path.exists(player)  # noqa: PTH110
        return str(Path(player).absolute()) if is_file else player

    return {key: absolute(v) if key in PLAYER_KEYS else v for key, v in settings.items()}


def plain_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as a file could hold them: paths as text, and None as not given."""
    return {
        key: os.fspath(value) if isinstance(value, os.PathLike) else value
        for key, value in given.items()
        if value is not None
    }


def prepare(given: Mapping[str, Any]) -> Setup:
    given = plain_settings(given)
    for key in given.keys() - Settings.model_fields.keys():
        if "problem" in given and key in load_game(str(given["problem"])).options:
            raise InputError(
                f"{key} is the problem's own option. Write options.{key}={given[key]}."
            )
    settings = Settings.checked({**given, "experience": "self", "partner": None})
    game = load_game(settings.problem, settings.options)
    preset = {}
    if settings.preset:
        if settings.preset.lower() not in game.problem.presets:
            raise unknown(f"{game.name} preset", settings.preset, game.problem.presets)
        preset = dict(game.problem.presets[settings.preset.lower()])
    settings = Settings.checked({**preset, **with_absolute_players(game, given)})
    game.input_set(settings.inputs)
    method = Method.named(settings.method, settings.proposer)
    if "features" not in settings.model_fields_set:
        settings = settings.model_copy(update={"features": method.parts()[0].default_features})
    partner = opponent = None
    if settings.partner:
        partner = find_player(game, settings.partner, settings.partner_depth)
        if isinstance(partner.brain, Model):
            partner = replace(partner, name=_label(settings.partner))
    if settings.opponent != START:
        opponent = yardstick(game, settings.opponent, settings.opponent_depth)
    start = _starting_model(game, settings, given) if settings.start else None
    return Setup(
        settings,
        GameTask(game, settings, partner),
        method,
        start,
        opponent,
        find_operators(settings.operators),
    )


def _starting_model(game: Game, settings: Settings, given: Mapping[str, Any]) -> Model:
    model = find_player(game, str(settings.start)).brain
    if not isinstance(model, Model):
        raise InputError(f"{settings.start} has no weights to start from. Give a model.")
    for name in _FORM:
        if name in given:
            raise InputError(f"The starting model has its own {name}. Leave that setting out.")
    if len(model.features) > settings.features:
        raise InputError(
            f"The starting model has {len(model.features)} features, and features="
            f"{settings.features}. Allow at least that many."
        )
    return model


def recorded(settings: Settings) -> dict[str, Any]:
    """Every setting that has a value, so that a later change of defaults changes no replay."""
    values = settings.model_dump(exclude_none=True, exclude=set(_FORM) if settings.start else None)
    values["plan"] = [leg.model_dump(exclude_defaults=True) for leg in settings.plan]
    first = ("problem", "method", "features", "games", "seconds", "generations", "seed")
    ordered = {key: values[key] for key in first if key in values} | values
    return {key: value for key, value in ordered.items() if value not in ([], {})}
